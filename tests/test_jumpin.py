"""JumpIN's rules, text, solver and generator, against plain Python and the official figures."""

import csv
import io
import json
import re
from collections import deque
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import dict_baseline as model
import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgx_like
from hopjax import solve
from pgx_like import GameOptions
from pgx_like.core import Env
from pgx_like.errors import InputError
from pgx_like.notation.jumpin import read_moves, rows
from pgx_like.render.jumpin import draw_text
from pgx_like.solvers.jumpin import Solver, count
from pgx_like.solvers.jumpin_search import graph
from pgx_like.solvers.levels import Limits
from pgx_like.solvers.move_orders import ORDERS, preferences

SHIPPED = pgx_like.make("jumpin").game
PUZZLE = ".V...\n.V...\nBM...\n...HH\n....M\n"
SOLVED = "B....\n.....\n.....\n.....\n.....\n"
STUCK = ".B...\n.....\n.....\n.....\n.....\n"
ENDLESS = ".....\n.BM..\n.....\n.....\n.....\n"


def game_of(text, **options):
    return GameOptions(game="jumpin", puzzles=text, **options).build_game()


def as_model(game, position):
    return model.read(rows(game.board, game.puzzle_at(position)))


def naive_search(start, slides):
    depths, queue = {start: 0}, deque([start])
    while queue:
        state = queue.popleft()
        for child in [] if model.is_won(state) else model.successors(state, slides):
            if child not in depths:
                depths[child] = depths[state] + 1
                queue.append(child)
    optimum = min((depth for state, depth in depths.items() if model.is_won(state)), default=None)
    return optimum, np.bincount(list(depths.values())).tolist()


def replay(game, lines):
    """Whether each line wins its puzzle in the environment, at a cost of one a move."""
    env, earned = Env(game), 0
    state, step = jax.vmap(env.state_at)(game.starts), jax.jit(jax.vmap(env.step))
    for turn in range(max(map(len, lines))):
        state = step(state, np.array([line[turn] if turn < len(line) else -1 for line in lines]))
        earned += np.asarray(state.rewards[:, 0])
    return game.is_won(np.asarray(state.position)) & (earned == [-len(line) for line in lines])


def images(drawn):
    across = ["".join(x).translate(str.maketrans("HV", "VH")) for x in zip(*drawn, strict=True)]
    return {
        tuple(r[::a] for r in x[::b]) for x in (drawn, across) for a in (1, -1) for b in (1, -1)
    }


@st.composite
def puzzles(draw, sizes=(5, 7), most=(4, 3, 5)):
    size = draw(st.sampled_from(sizes))
    grid, lines = np.full((size, size), "."), (0, size // 2, size - 1)
    cell = st.tuples(st.integers(0, size - 1), st.integers(0, size - 1))
    grid[draw(cell)] = "B"
    for (r, c), fox in draw(st.lists(st.tuples(cell, st.sampled_from("HV")), max_size=most[1])):
        cells = [(r, c), (r, c + 1) if fox == "H" else (r + 1, c)]
        if all(max(x) < size and grid[x] == "." and not set(x) <= set(lines) for x in cells):
            grid[cells[0]] = grid[cells[1]] = fox
    for symbol, limit in ("B", most[0] - 1), ("M", most[2]):
        for place in draw(st.lists(cell, max_size=limit)):
            grid[place] = symbol if grid[place] == "." else grid[place]
    return "".join("".join(row) + "\n" for row in grid)


@settings(max_examples=150)
@given(puzzles(), st.booleans(), st.randoms())
def test_moves_agree_with_plain_python(text, slides, chance):
    game = game_of(text, slides=slides)
    position = game.start()
    assert as_model(game, position) == model.read(text.split())
    for _ in range(10):
        state, legal = as_model(game, position), np.flatnonzero(game.legal_action_mask(position))
        children = [game.apply(position, action) for action in legal]
        expected = model.successors(state, slides)
        assert len(children) == len(expected)
        assert {as_model(game, child) for child in children} == set(expected)
        assert all((child == game.position_of(game.puzzle_at(child))).all() for child in children)
        assert game.outcome(position).won == model.is_won(state)
        position = chance.choice(children or [position])


@settings(max_examples=80)
@given(puzzles(sizes=(5,), most=(2, 2, 5)), st.booleans(), st.sampled_from(ORDERS))
def test_searches_agree_with_plain_python(text, slides, order):
    game = game_of(text, slides=slides)
    optimum, levels = naive_search(model.read(text.split()), slides)
    assert count(game, game.start())["levels"] == levels
    shortest, deep = (Solver(game, order=x).solve(game.start()) for x in (None, order))
    assert [len(line) for line in shortest.lines] == ([] if optimum is None else [optimum])
    assert deep.solvable == shortest.solvable == (optimum is not None)
    for line in shortest.lines + deep.lines:
        position = game.start()
        for action in line:
            assert game.legal_action_mask(position)[action]
            position = game.apply(position, action)
        assert game.is_won(position)


def test_different_puzzles_share_a_batch_and_one_compilation():
    env, keys = Env(SHIPPED), jax.random.split(jax.random.key(0), 2000)
    state, step = jax.vmap(env.init)(keys), jax.jit(jax.vmap(env.step))
    assert len(np.unique(state.position, axis=0)) == 60
    actions = np.asarray(state.legal_action_mask.argmax(axis=1))
    expected = SHIPPED.apply(np.asarray(state.position), actions)
    np.testing.assert_array_equal(step(state, actions).position, expected)


@pytest.mark.parametrize(
    ("flags", "column"), [("", "optimal_moves"), ("--slides", "optimal_moves_with_slides")]
)
def test_the_official_challenges(data, hopjax, flags, column):
    file = data / "jumpin/official60.txt"
    truth = list(
        csv.DictReader((data / "jumpin/official60.tsv").read_text().splitlines(), delimiter="\t")
    )

    def run(command):
        done = hopjax(command, "jumpin", file, "--json", *flags.split())
        return [json.loads(line) for line in done.stdout.splitlines()]

    answers, game = run("solve"), game_of(str(file), slides=bool(flags))
    assert [len(answer["moves"]) for answer in answers] == [int(row[column]) for row in truth]
    lines = [
        read_moves(game, p, " ".join(a["moves"])) for p, a in zip(game.starts, answers, strict=True)
    ]
    assert replay(game, lines).all()
    if not flags:
        assert [x["total"] for x in run("count")] == [int(row["reachable_states"]) for row in truth]


def test_no_shipped_puzzle_is_an_official_one(data):
    official = game_of(str(data / "jumpin/official60.txt"))
    taken = set().union(*(images(rows(official.board, puzzle)) for puzzle in official.puzzles))
    assert not taken & {tuple(rows(SHIPPED.board, puzzle)) for puzzle in SHIPPED.puzzles}


def test_the_shipped_puzzles_are_graded_and_distinct():
    lines = [answer.lines[0] for answer in Solver(SHIPPED).solve_all(SHIPPED.starts)]
    assert [len(line) for line in lines] == [round(2 + 62 * i / 59) for i in range(60)]
    assert replay(SHIPPED, lines).all()
    assert len({min(images(rows(SHIPPED.board, puzzle))) for puzzle in SHIPPED.puzzles}) == 60


@pytest.mark.parametrize("flags", ["--slides", "--size 7 --bunnies 2 --mushrooms 6", "--bunnies 4"])
def test_generated_puzzles_have_the_length_asked_for(hopjax, flags):
    game = game_of(hopjax("generate", "--length", 6, "--count", 4, *flags.split()).stdout)
    optima = [naive_search(as_model(game, start), "slides" in flags)[0] for start in game.starts]
    assert optima == [6] * 4


def test_an_impossible_length_ends_with_the_longest_seen(hopjax):
    done = hopjax("generate", "--length", 500, "--patience", 50)
    assert (done.returncode, done.stdout) == (1, "")
    assert "the longest seen has" in done.stderr


def test_each_move_order_likes_what_it_should():
    game = game_of("BM...\n...HH\n.....\n.....\n.MMB.\n")
    whole = graph(game, game.start(), Limits())

    def favourites(order):
        liking = preferences(game, whole, order)[whole.start]
        return np.flatnonzero(liking == np.nanmax(liking)).tolist()

    leave, enter, slide = (
        read_moves(game, game.start(), m)[0] for m in ("a1-c1", "d5-a5", "d2-c2")
    )
    assert favourites("fox-first") == [slide]
    assert favourites("bunny-first") == [leave, enter]
    assert favourites("euclid") == favourites("burrowed") == [enter]


def test_a_search_at_its_limit_leaves_the_small_puzzles_answered():
    answers = list(Solver(SHIPPED, Limits(5e-6)).solve_all(SHIPPED.starts[[0, 59]]))
    assert [answer.solvable for answer in answers] == [True, None]


@pytest.mark.parametrize(
    "text",
    [
        PUZZLE.lower(),
        PUZZLE.replace("B", "R"),
        re.sub("[HV]", "F", PUZZLE),
        "\r\n".join(" ".join(row) + " " for row in PUZZLE.split()),
        "\n".join("\t".join(row) for row in PUZZLE.split()),
        f"Challenge one\n\n```\n{PUZZLE}```\n",
        f"Level 3\n{PUZZLE}",
        PUZZLE.replace("\n", "\n\n"),
        draw_text(game_of(PUZZLE), game_of(PUZZLE).start()).plain,
    ],
)
def test_puzzles_as_people_type_them(text):
    assert game_of(text) == game_of(PUZZLE)


@pytest.mark.parametrize(
    ("drawn", "words"),
    [
        ("B.... HH... ..... ..HH. ..HH.", "c5: a fox cannot be on a raised cell"),
        ("B.... .H... ..... ..... .....", "b2: this fox is one cell long"),
        ("B.... .HHH. ..... ..... .....", "d2: this fox is one cell long"),
        ("B.... .H... .H... ..... .....", "b2: this fox is one cell long"),
        ("M.... ..... ..... ..... .....", "no bunny"),
        ("BBBBB B.... ..... ..... .....", "a2: more bunnies than the 5 burrows"),
        ("B.... ..Z.. ..... ..... .....", "c2: unknown symbol 'Z'"),
        ("B.... ...... ..... ..... .....", "row 2 has 6 cells, not 5"),
        ("B.... ..... ..... .....", "4 rows, not 5"),
        ("B.... ..... ..... ..... ..... " * 2, "a blank line parts puzzles"),
        (
            "B...... .FF.... .FF.... ....... ....... ....... .......",
            "b2: this fox could lie either way",
        ),
    ],
)
def test_a_bad_puzzle_is_named_with_its_cell(refusal, drawn, words):
    Path("p.txt").write_text("# Starter 9\n" + drawn.replace(" ", "\n"))
    for command in ("solve", "jumpin", "p.txt"), ("train-qtable", "--puzzles", "p.txt"):
        assert re.search(
            rf"p\.txt, line \d+, column \d \(Starter 9\): .*{words}", refusal(*command)
        )


@settings(max_examples=200)
@given(st.integers(0, 30), st.integers(0, 7), st.text("BMHVF. \n#[],x"))
def test_any_text_gives_puzzles_or_a_clear_error(where, cut, noise):
    with suppress(InputError):
        assert game_of(PUZZLE[:where] + noise + PUZZLE[where + cut :] + "\n").room[0] >= 1


def test_too_few_free_burrows_need_no_search():
    text = "M.B.B..\n.HH..M.\n.BM.V..\n....VB.\n.M.B...\n..HH.M.\n..M....\n"
    answer = solve("jumpin", text, memory_gb=1e-6).answer
    assert (answer.solvable, answer.reason) == (False, "Mushrooms leave 4 burrows for 5 bunnies.")


def test_python_solves_a_puzzle_by_name():
    assert len(solve("jumpin", name="60").moves) == 64


def test_solved_and_unsolvable_puzzles_are_answered_as_such(hopjax):
    Path("p.txt").write_text("\n".join([PUZZLE, SOLVED, STUCK, ENDLESS]))
    done = hopjax("solve", "jumpin", "--puzzles", "p.txt", "--json")
    moves = [json.loads(line)["moves"] for line in done.stdout.splitlines()]
    assert (done.returncode, moves) == (0, [["a3-c3"], [], None, None])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("solve jumpin --board french", "--board is an option of solitaire"),
        ("solve solitaire --slides", "--slides is an option of jumpin"),
        ("solve solitaire --order random", "--order is for jumpin only"),
        ("play jumpin --name 61", "from 1 to 60"),
        ("generate --length 0", "--length"),
        ("generate --max-length 20", "--count"),
        ("train-qtable --episode-limit 3", "at least 64"),
        ("generate --size 6", "--size"),
        (
            "train-dqn --game connect-four --afterstate --no-dueling",
            "train-selfplay values afterstates",
        ),
    ],
)
def test_bad_flags_are_refused(refusal, flags, words):
    assert words in refusal(*flags.split())


def test_play_slides_foxes_explains_and_hints(hopjax, monkeypatch):
    Path("p.txt").write_text(PUZZLE)
    typed = b"e4-c4\nb1-c1\na3-a4\nb3-c3\nmoves\nhint\na3 to c3\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed)))
    replies = hopjax("play", "jumpin", "p.txt").stdout.split("\n> ")
    assert " 4 . H H . .\n" in replies[1]
    assert "After move 2" in replies[1]
    assert "a fox slides along its length" in replies[2]
    assert "a bunny jumps" in replies[3]
    assert "no bunny or fox on b3" in replies[4]
    assert replies[5].split()[3:] == ["a3-c3", "b4-a4", "b4-c4"]
    assert "Hint: a3-c3" in replies[6]
    assert "You win!" in replies[7]


def test_the_animation_ends_with_every_bunny_in_a_burrow():
    text = "\n".join(rows(SHIPPED.board, SHIPPED.puzzles[30]))
    bunnies = ElementTree.fromstring(solve("jumpin", text).to_svg()).findall(".//*[@class='bunny']")
    ends = {
        bunny[-1].get("values", bunny.get("transform")[10:-1]).split(";")[-1] for bunny in bunnies
    }
    assert len(ends) == text.count("B")
    assert ends <= {"60 60", "220 60", "140 140", "60 220", "220 220"}

import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import jax
import pytest

import pgx_like
from hopjax import load, solve

TWO_PEGS = "  ...\n  .O.\n...O...\n.......\n.......\n  ...\n  ...\n"
SOLVED = "  ...\n  ...\n.......\n...O...\n.......\n  ...\n  ...\n"
STUCK = "  O..\n  ...\n.......\n...O...\n.......\n  ...\n  ...\n"
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def typed(monkeypatch):
    return lambda text: monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode()))
    )


@pytest.fixture
def play(hopjax, typed):
    def run(text, *flags):
        typed(text)
        done = hopjax("play", "solitaire", *flags)
        assert done.returncode == 0
        return done.stdout.split("\n> ")

    return run


def test_solve_prints_a_line_of_json_for_each_position(hopjax, typed):
    typed(f"\ufeff# easy\n{TWO_PEGS}\n{SOLVED}\n{STUCK}")
    done = hopjax("solve", "solitaire", "-", "--json")
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert [(a["name"], a["solvable"], a["moves"]) for a in answers] == [
        ("easy", True, ["d2-d4"]),
        ("2", True, []),
        ("3", False, None),
    ]


def test_solve_shows_the_board_as_read_and_each_board_after(hopjax):
    Path("board").write_text("# [bold]mine[/bold]\n" + TWO_PEGS)
    shown = hopjax(
        "solve", "solitaire", "board", "--render", "--finish", "D1", "--solutions", 2
    ).stdout
    assert "# [bold]mine[/bold]: english board, pegs: 2, finish on d1" in shown
    assert " 3 ○ ○ ○ ● ○ ○ ○\n" in shown
    assert "1. d3-d1" in shown
    assert "There are no others." in shown


def test_solve_lists_distinct_solutions(hopjax):
    lines = json.loads(hopjax("solve", "solitaire", "--solutions", 50, "--json").stdout)[
        "solutions"
    ]
    assert len(set(map(tuple, lines))) == 50


def test_parity_is_explained_alike_by_every_command(hopjax, refusal, play):
    flags = "--board", "french", "--start", "d4", "--finish", "d4"
    reason = json.loads(hopjax("solve", "solitaire", *flags, "--json").stdout)["reason"]
    assert re.match(r"Parity rules it out.*c1 e1 d2", reason)
    assert reason in refusal("train-dqn", *flags)
    assert reason in play("", *flags)[0]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("solve solitaire missing", "missing: No such file"),
        ("solve solitaire --board huge", "english, french"),
        ("solve solitaire --start a1", "'a1' is not on this board"),
        ("solve solitaire --solutions 0", "--solutions"),
        ("solve solitaire latin", "latin, line 2: this is not UTF-8"),
        ("solve solitaire two --svg out.svg", "2 positions"),
        ("solve solitaire two --board french", "two, line 2, column 5"),
        ("solve solitaire two --peg OO", "--peg"),
        ("solve solitaire --svg a.PNG", "end its name in .svg"),
        ("solve solitaire --svg s3://bucket/a.svg", "s3://... is an address"),
        ("generate --out puzzles.json", "would hold text"),
        ("solve chess", "solitaire"),
        ("count solitaire --depth -1", "--depth"),
        ("play solitaire two", "2 positions"),
        ("play solitaire -", "save the board in a file"),
    ],
)
def test_bad_input_is_refused(refusal, flags, words):
    Path("latin").write_bytes("\n·o·".encode("latin-1"))
    Path("two").write_text(f"{SOLVED}\n{SOLVED}")
    assert words in refusal(*flags.split())


FROM_BELOW = "  a b c d e f g\n" + "".join(
    f"{7 - i} {' '.join(row)}\n" for i, row in enumerate(TWO_PEGS.splitlines())
)
LETTERED = "  1 2 3 4 5 6 7\n" + "".join(
    f"{'ABCDEFG'[i]} {' '.join(row)}\n" for i, row in enumerate(TWO_PEGS.splitlines())
)


@pytest.mark.parametrize(
    ("drawing", "move", "far_end", "rows"),
    [(FROM_BELOW, "d6-d4", "d5-d7", "7654321"), (LETTERED, "b4-d4", "c4-a4", "abcdefg")],
    ids=["rows from the bottom", "lettered rows"],
)
def test_a_drawing_is_answered_in_its_own_labels(
    hopjax, play, winner, drawing, move, far_end, rows
):
    Path("board").write_text(f"{drawing}\n{TWO_PEGS}")
    flags = "solve", "solitaire", "board", "--peg", "O", "--json"
    own, usual = map(json.loads, hopjax(*flags).stdout.splitlines())
    assert (own["moves"], own["labels"]["rows"]) == ([move], list(rows))
    assert usual["moves"] == ["d2-d4"] and "labels" not in usual
    solution = solve("solitaire", drawing, peg="O", finish=far_end[-2:])
    assert solution.moves == [far_end]
    assert "".join(re.findall(r'x="22" [^>]*>(.)', solution.to_svg())) == rows

    assert load(winner["run_dir"]).best_move(drawing, "O") == move
    flags = "--peg", "O", "--name", 1, "--run", winner["run_dir"]
    replies = play(f"hint\n{move}\n", "board", *flags)
    assert replies[1].endswith(move) and "You win!" in replies[2]
    report = hopjax(
        "evaluate", winner["run_dir"], "--positions", "board", "--peg", "O", "--beam", 2, "--json"
    )
    assert [game["moves"] for game in json.loads(report.stdout)["games"]] == [[move], ["d2-d4"]]


def test_labelled_puzzles_keep_their_labels_and_a_labelled_shape_is_refused(hopjax, refusal):
    Path("p.txt").write_text("5 .....\n4 .....\n3 B....\n2 M....\n1 ....B\n")
    for flags in ["p.txt"], ["--puzzles", "p.txt"]:
        assert json.loads(hopjax("solve", "jumpin", *flags, "--json").stdout)["moves"] == ["a3-a1"]
    Path("shape").write_text("3 OOOO\n2 OO.O\n1 OOOO\n")
    assert "drop its labels" in refusal("solve", "solitaire", "--board", "shape")


def test_a_warning_that_cannot_be_given_is_said_to_be_missing(play):
    flags = "--board", "wiegleb", "--memory-gb", 1e-6, "--warn"
    assert "Cannot tell whether" in play("e3-e5\n", *flags)[1]


def test_count_prints_a_table(hopjax):
    Path("board").write_text(TWO_PEGS)
    table = hopjax("count", "solitaire", "board").stdout
    assert re.search(r"1 +2 +1\nTotal +3 +2\nSolutions: 1\n", table)


def test_a_drawn_board_trains_and_its_run_outlives_the_file(hopjax, play):
    Path("shape.txt").write_text("OOOO\nOOOO\nOOOO\nO.OO\n")
    done = hopjax("train-dqn", "--board", "shape.txt", "--num-envs", 256, "--run-dir", "run")
    assert done.returncode == 0
    Path("shape.txt").unlink()
    assert json.loads(hopjax("evaluate", "run", "--json").stdout)["mean_steps"] == 14
    assert "opens only the English board" in hopjax("export", "run").stderr
    assert "drawn board" in play("hint\n", "--run", "run")[0]


@pytest.mark.parametrize("move", ["d6 to d4", "d6-d4", "D6 D4", "d6d4", "  d6 -> d4\r"])
def test_play_takes_a_move_in_any_spelling(play, move):
    assert " 5 ● ● ● ○ ● ● ●\n 6     ● ○ ●\n" in play(move + "\n")[1]


def test_play_takes_chains_and_undoes_and_restarts(play):
    replies = play("d2-d4 b3-d3 c1-c3\nc4-c2 e1-c1-c3\nundo\nrestart\nundo\nquit\nhint\n")
    assert re.findall(r"pegs: (\d+)", "".join(replies[1:])) == ["29", "26", "27", "32"]
    assert "nothing to undo" in replies[5]
    assert len(replies) == 7


@pytest.mark.parametrize(
    ("move", "words"),
    [
        ("d4-d2", "no peg on d4"),
        ("d1-d3", "d3 is not empty"),
        ("c3-d4", "along rows and columns"),
        ("d2-d4 d1-d3", "no peg on d2 to jump over"),
        ("a1-a3", "not on this board"),
        ("jump!", "from where to where"),
    ],
)
def test_an_illegal_move_says_why_and_changes_nothing(play, move, words):
    replies = play(f"{move}\nmoves\n")
    assert words in replies[1]
    assert replies[2].split()[3:] == ["d2-d4", "b4-d4", "f4-d4", "d6-d4"]


def test_the_solution_shown_in_play_wins_when_typed(play):
    line = re.findall(r"\w\d-\w\d", play("d6-d4\nsolve\n")[2])
    assert "You win!" in play(f"d6-d4\n{' '.join(line)}\n")[2]
    assert "30. " in play("d6-d4\nboards\n")[2]


def test_the_warning_comes_once_at_the_losing_move_and_only_on_request(play):
    moves = "d2-d4\nd5-d3\nb4-d4 d3-d5\nf4-d4\n"  # the fourth jump is the one that loses
    assert "Warning" not in "".join(play(moves))
    replies = play(moves + "hint\n", "--warn")
    assert [number for number, reply in enumerate(replies) if "Warning" in reply] == [3]
    assert "Warning: d3-d5 loses" in replies[3]
    assert "No solution" in replies[5]


def test_a_trained_run_gives_hints(winner, play, refusal):
    first, second = winner["moves"][:2]
    replies = play(f"hint\n{first}\nhint\n", "--run", winner["run_dir"])
    assert replies[1].endswith(first)
    assert replies[3].endswith(second)
    assert "another board" in refusal(
        "play", "solitaire", "--run", winner["run_dir"], "--board", "french"
    )
    lost = play("d2-d4 d5-d3 b4-d4 d3-d5\nhint\n", "--run", winner["run_dir"])[2]
    assert re.search("finds no win from here.\nNo solution", lost)
    policy = load(winner["run_dir"])
    assert policy.best_move(TWO_PEGS) == "d2-d4"
    assert policy.best_move(STUCK) is None


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_no_color_is_honoured(variables, coloured):
    environment = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm", "LC_ALL": "C"} | variables
    command = [sys.executable, "-X", "importtime", "-m", "hopjax", "play", "solitaire"]
    done = subprocess.run(
        command, input=b"hint\n", env=environment, capture_output=True, check=True
    )
    assert (b"\x1b[33m" in done.stdout) == coloured
    assert "●".encode() in done.stdout
    assert not re.search(rb"\| +jax\n", done.stderr)


def test_the_animation_ends_with_one_peg_on_the_finish(hopjax):
    assert hopjax("solve", "solitaire", "--svg", "line.svg").returncode == 0
    ends = []
    for peg in ElementTree.parse("line.svg").findall(f"{SVG}g[@class='peg']"):
        last = {"opacity": "1", "transform": peg.get("transform")[10:-1]}
        for animation in peg[1:]:
            times, values = (animation.get(name).split(";") for name in ("keyTimes", "values"))
            assert len(times) == len(values)
            assert times == sorted(times)
            last[animation.get("attributeName")] = values[-1]
        ends.append((last["opacity"], last["transform"]))
    assert len(ends) == 32
    assert [place for opacity, place in ends if opacity == "1"] == ["180 180"]
    assert (
        "--force" in hopjax("solve", "solitaire", "--board", "french", "--svg", "line.svg").stderr
    )


def test_notebooks_get_pictures_and_names_stay_text():
    name = "</title><script>alert(1)</script>"
    picture = ElementTree.fromstring(solve("solitaire", f"# {name}\n{TWO_PEGS}")._repr_svg_())
    assert picture.find(f"{SVG}title").text == name
    batch = jax.vmap(pgx_like.make("solitaire").init)(jax.random.split(jax.random.key(0)))
    assert batch._repr_svg_().count('class="peg"') == 32


def test_a_dqn_wins_the_triangle_and_its_file_keeps_the_rules(hopjax):
    flags = "--board", "triangle", "--finish", "a5,e5", "--json"
    result = json.loads(hopjax("train-dqn", *flags, "--run-dir", "run").stdout)
    assert result["won"] and len(result["moves"]) == 12
    hopjax("export", "run", "--out", "a.pt")
    assert json.loads(hopjax("evaluate", "a.pt", "--json").stdout)["games"] == result["games"]


@pytest.mark.parametrize("game", ["solitaire --board triangle", "solitaire --diagonal", "jumpin"])
def test_play_gives_the_goal_once_and_an_example_that_is_legal(hopjax, monkeypatch, game):
    def play(typed):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return hopjax("play", *game.split()).stdout

    example = re.search(r"such as (\S+)", play(""))[1]
    shown = play(f"help\n{example}\n")
    assert "After move 1" in shown and shown.count("Goal:") == 1

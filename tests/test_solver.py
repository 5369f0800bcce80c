"""The solver, against published counts and a naive search on sets of cells."""

import json
import math
from functools import cache

import jax
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from solitaire_truth import REACHABLE, SOLUTIONS, WINNING, hard_losses, replay

import hopjax
from pgx_like import GameOptions
from pgx_like.core import Env
from pgx_like.errors import InputError
from pgx_like.geometry.pegboard import NAMED, Pegboard
from pgx_like.problems import Problem
from pgx_like.solitaire import Solitaire
from pgx_like.solution import Solution
from pgx_like.solvers import levels
from pgx_like.solvers.levels import Limits
from pgx_like.solvers.peg_invariants import Census, parity_objection
from pgx_like.solvers.peg_keys import to_bits
from pgx_like.solvers.peg_search import PegSearch
from pgx_like.solvers.solitaire import Solver, count
from pgx_like.solvers.tables import Table

ENGLISH = Solitaire()
LATTICES = ["square", "triangular", "diagonal"]


class Naive:
    """Positions are frozensets of cells."""

    def __init__(self, holes, finish, lattice):
        self.holes, self.finish, self.lattice = set(holes), finish, lattice
        self.lines, self.fewest = cache(self.lines), cache(self.fewest)
        self.steps = [(0, 1), (1, 0), (1, 1), (1, -1)][: LATTICES.index(lattice) + 2]

    def children(self, pegs):
        return [child for child, _, _ in self.jumps(pegs)]

    def jumps(self, pegs):
        for r, c in pegs if len(pegs) > len(self.finish or "1") else ():
            for dr, dc in self.steps + [(-dr, -dc) for dr, dc in self.steps]:
                over, to = (r + dr, c + dc), (r + 2 * dr, c + 2 * dc)
                if over in pegs and to in self.holes - pegs:
                    yield pegs ^ {(r, c), over, to}, (r, c), to

    def lines(self, pegs):
        if pegs == self.finish or (len(pegs) == 1 and not self.finish):
            return 1
        return sum(self.lines(child) for child in self.children(pegs))

    def fewest(self, pegs, landed=None):
        onward = (x for x in self.jumps(pegs) if self.lines(x[0]))
        return min(((a != landed) + self.fewest(child, b) for child, a, b in onward), default=0)

    def count(self, start):
        def image(cells, turns, mirrored):
            for _ in range(turns):  # by a sixth or by a quarter
                cells = [(r - c, r) if self.lattice == "triangular" else (-c, r) for r, c in cells]
            return np.array(list(cells), int).reshape(-1, 2)[:, :: -1 if mirrored else 1]

        def placed(cells, *how):
            shift = np.min(list(self.holes), axis=0) - image(self.holes, *how).min(axis=0)
            return frozenset(map(tuple, (image(cells, *how) + shift).tolist()))

        ways = [{x: min(placed({x}, *how)) for x in self.holes} for how in np.ndindex(6, 2)]
        maps = [lambda cells, way=way: frozenset(map(way.get, cells)) for way in ways]
        fixed = [self.holes, start, self.finish or set()]
        maps = [image for image in maps if all(image(cells) == cells for cells in fixed)]
        level, reachable, winning = {start}, [], []
        while level:
            orbits = {frozenset(image(pegs) for image in maps): pegs for pegs in level}
            reachable.append(len(orbits))
            winning.append(sum(self.lines(pegs) > 0 for pegs in orbits.values()))
            level = {child for pegs in level for child in self.children(pegs)}
        return reachable, [size for size in winning if size]


@st.composite
def small_problems(draw):
    rows, columns = draw(st.sampled_from([(1, 6), (3, 3), (3, 4), (4, 4), (3, 5)]))
    lattice = draw(st.sampled_from(LATTICES[: 3 if rows * columns <= 12 else 2]))
    cells = [
        (r, c) for r, c in np.ndindex(rows, columns) if lattice == "square" or rows < 4 or c <= r
    ]
    holes = sorted(set(cells) - draw(st.sets(st.sampled_from(cells[1:-1]), max_size=2)))
    board, anywhere = Pegboard(tuple(holes), lattice), st.integers(0, len(holes) - 1)
    assume(len(board.jumps))
    vacancy = draw(anywhere)
    several = st.sets(anywhere, min_size=2, max_size=3).map(sorted).map(tuple)
    game = Solitaire(board, vacancy, draw(st.none() | st.just(vacancy) | anywhere | several))
    empty = draw(st.just({vacancy}) | st.sets(anywhere, max_size=len(holes) - 1))
    return game, game.pack(~np.isin(np.arange(len(holes)), list(empty)))


def naive(game, position):
    holes = game.board.holes
    pegs = frozenset(cell for cell, peg in zip(holes, game.unpack(position), strict=True) if peg)
    finish = None if game.finish is None else {holes[i] for i in np.ravel(game.finish)}
    return Naive(holes, finish, game.board.lattice), pegs


@settings(max_examples=250)
@given(small_problems())
def test_small_boards_agree_with_a_naive_search(problem):
    game, position = problem
    model, pegs = naive(game, position)
    reachable, winning = model.count(pegs)
    counts = count(game, position)
    assert (counts["levels"], counts["winning_levels"]) == (reachable, winning)
    assert count(game, position, only="winning")["winning_levels"] == winning
    assert counts["solutions"] == model.lines(pegs)

    answer = Solver(game, solutions=20).solve(position)
    assert answer.solvable == bool(winning)
    assert len(set(map(tuple, answer.lines))) == len(answer.lines) == min(20, model.lines(pegs))
    fewest = Solver(game, fewest_moves=True).solve(position)
    assert Solution(Problem("", game, position), fewest).fewest_moves == (
        model.fewest(pegs) if winning else None
    )
    for line in answer.lines + fewest.lines:
        end = position
        for action in line:
            assert game.legal_action_mask(end)[action]
            end = game.apply(end, action)
        assert game.outcome(end).won
    if winning:
        assert Census(game).allows(to_bits(position[None]))[0]


@pytest.mark.parametrize(
    "drawing", ["OOOO\nOOOO\nOOOO\nO.OO\nOOOO\n", "OO.O\n", " OO\nOO.O\nOOOO\n OOO\n"]
)
def test_the_half_depth_shortcut_agrees_with_the_whole_search(drawing):
    for start in GameOptions(board=drawing).build_game().board.names[:6]:
        game = GameOptions(board=drawing, start=start, finish=start).build_game()
        whole = count(game, game.start())["winning_levels"]
        assert count(game, game.start(), only="winning")["winning_levels"] == whole


def test_the_english_counts_match_oeis():
    assert count(ENGLISH, ENGLISH.start(), only="winning")["winning_levels"] == WINNING
    assert count(ENGLISH, ENGLISH.start(), depth=11)["levels"] == REACHABLE[:12]


def test_the_count_command_gives_every_published_english_figure(hopjax):
    assert json.loads(hopjax("count", "solitaire", "--json").stdout) == {
        "name": "1",
        "levels": REACHABLE,
        "total": 23_475_688,
        "winning_levels": WINNING,
        "winning_total": 1_679_072,
        "solutions": str(SOLUTIONS),
    }


def test_counts_of_lines_do_not_overflow():
    """21 separate strips `OO.` make 21 jumps, in any order."""
    game = Solitaire(Pegboard(tuple((2 * strip, i) for strip in range(21) for i in range(3))))
    search = PegSearch(game, game.symmetries[:1], Limits())
    reached = search.forward(int(to_bits(game.pack(np.arange(63) % 3 != 2))))
    assert search.count_lines(reached, 42) == math.factorial(21) > 2**64


@pytest.mark.parametrize("board", NAMED)
def test_each_named_board_has_its_size_and_a_default_that_is_solved(board):
    solution = hopjax.solve("solitaire", board=board)
    game = solution.problem.game
    assert (
        len(game.board.holes)
        == {"english": 33, "french": 37, "wiegleb": 45, "diamond": 41, "triangle": 15}[board]
    )
    assert replay(game, game.start()[None], solution.answer.lines).all()


@pytest.mark.parametrize(
    ("board", "start"), [("french", "d2"), ("french", "d3"), ("diamond", "e3"), ("english", "c1")]
)
def test_other_published_starts_are_solved(board, start):
    problem, answer = vars(
        hopjax.solve("solitaire", board=board, start=start, finish="any")
    ).values()
    assert replay(problem.game, problem.position[None], answer.lines).all()


def test_a_board_of_64_holes_uses_its_top_bit():
    solution = hopjax.solve("solitaire", board="OOOOOOOO\n" * 8, start="c1")
    _, game, position = solution.problem
    assert replay(game, position[None], solution.answer.lines).all()


def test_a_last_english_peg_can_be_on_five_holes_only():
    solvable = {n for n in ENGLISH.board.names if hopjax.solve("solitaire", finish=n).solvable}
    assert solvable == {"d4", "d1", "a4", "g4", "d7"}


def test_parity_allows_the_published_french_starts_and_names_them():
    board = NAMED["french"]
    images = board.symmetries[:, [board.names.index(name) for name in ("c1", "d2", "d3")]]
    games = [Solitaire(board, vacancy, None) for vacancy in range(37)]
    allowed = [game.vacancy for game in games if parity_objection(game, game.start()) is None]
    assert allowed == np.unique(images).tolist()
    reason = hopjax.solve("solitaire", board="french", start="d4", finish="d4").answer.reason
    assert reason.endswith(" ".join(board.names[hole] for hole in allowed) + ".")


def test_hard_english_losses_are_proved_by_the_table_and_by_a_plain_search():
    positions = hard_losses(per_peg_count=2)
    assert set(ENGLISH.count_pegs(positions)) == set(range(20, 29))
    solver, search = Solver(ENGLISH), PegSearch(ENGLISH, ENGLISH.symmetries, Limits())
    for position in positions:
        assert parity_objection(ENGLISH, position) is None
        assert solver.solve(position).solvable is False
        assert solver.hint(position).solvable is False
        assert not len(search.winning(int(to_bits(position)))[0])


def test_the_table_agrees_with_a_naive_search_on_boards_that_no_game_reaches():
    solver, generator, wins = Solver(ENGLISH), np.random.default_rng(0), 0
    solver.table[0]
    for _ in range(1500):
        position = ENGLISH.pack(np.isin(np.arange(33), generator.normal(16, 6, 8).astype(int)))
        model, pegs = naive(ENGLISH, position)
        assert solver.solve(position).solvable == (model.lines(pegs) > 0)
        wins += model.lines(pegs) > 0
    assert wins >= 10


@pytest.mark.parametrize("board", ["english", "french"])
def test_following_hints_wins(board):
    game = GameOptions(board=board).build_game()
    solver, env = Solver(game), Env(game)
    state, step = env.init(jax.random.key(0)), jax.jit(env.step)
    while not state.terminated:
        state = step(state, solver.hint(np.asarray(state.position)).lines[0][0])
    assert state.rewards[0] == 100


def test_every_shared_solvable_position_is_solved(data):
    text = (data / "solitaire/solvable_positions.txt").read_text()
    positions = np.array([problem.position for problem in GameOptions().problems(text)])
    solver = Solver(ENGLISH)
    lines = [solver.solve(position).lines[0] for position in positions]
    assert replay(ENGLISH, positions, lines).sum() == 2400


def test_a_search_stops_at_its_memory_limit(hopjax):
    flags = "--board", "french", "--memory-gb", 0.00001
    done = hopjax("solve", "solitaire", *flags, "--json")
    assert (done.returncode, json.loads(done.stdout)["solvable"]) == (1, None)
    done = hopjax("count", "solitaire", *flags)
    assert done.returncode == 1
    assert "limit of 1e-05 GB" in done.stderr
    with pytest.raises(InputError, match="`memory_gb`"):
        Limits(float("nan"))


def test_a_level_is_the_same_in_many_waves_as_in_one():
    level = np.arange(300_000, dtype=np.uint64)
    found = levels.next_level(level, lambda keys: np.repeat(keys // 3, 2), Limits(0.1))
    np.testing.assert_array_equal(found, np.arange(100_000))


@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b[:-1] + b"\7", lambda b: b""])
def test_a_damaged_table_is_rebuilt(monkeypatch, tmp_path, damage):
    monkeypatch.setattr("pgx_like.solvers.tables.user_cache_path", lambda name: tmp_path)
    builds = []

    def read():
        def build():
            builds.append(1)
            return [np.uint32([1]), np.uint32([2, 3, 5])]

        return Table("small", build)[1].tolist()

    assert (read(), read(), len(builds)) == ([2, 3, 5], [2, 3, 5], 1)
    file = tmp_path / "tables/small/1"
    file.write_bytes(damage(file.read_bytes()))
    assert (read(), read(), len(builds)) == ([2, 3, 5], [2, 3, 5], 2)


def test_a_cache_that_cannot_be_written_costs_only_time(monkeypatch, tmp_path):
    (tmp_path / "tables").write_text("in the way")
    monkeypatch.setattr("pgx_like.solvers.tables.user_cache_path", lambda name: tmp_path)
    assert Table("small", lambda: [np.uint32([4])])[0].tolist() == [4]


def test_the_triangle_has_its_published_solutions_and_fewest_moves(hopjax):
    flags = "solitaire", "--board", "triangle", "--json"
    assert json.loads(hopjax("count", *flags).stdout)["solutions"] == 29_760
    answer = json.loads(hopjax("solve", *flags, "--start", "c5", "--fewest-moves").stdout)
    assert (
        answer["fewest_moves"] == len(answer["moves"]) == 9
    )  # George Bell's, the least of any start


def test_fewest_moves_past_the_memory_limit_gives_a_line_and_claims_nothing(hopjax):
    done = hopjax("solve", "solitaire", "--fewest-moves", "--memory-gb", 0.005, "--json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["solvable"], answer["fewest_moves"]) == (1, True, None)


def test_a_finish_of_several_pegs_may_be_named_or_drawn():
    drawn = "...\n...\n.......\nO.....O\n.......\n...\n...\n"
    games = {GameOptions(finish=finish).build_game() for finish in ("g4,a4", "A4 G4", drawn)}
    assert games == {Solitaire(finish=(13, 19))}
    for finish, words in ("a4,a4", "each once"), ("a4,z9", "'z9' is not"), ("left", "neither"):
        with pytest.raises(InputError, match=words):
            GameOptions(finish=finish).build_game()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"board": "french", "start": "d4"}, "along rows and columns"),
        ({"board": ".OO\nOOO\nOOO\n"}, "along rows and columns"),
        ({"board": ".OO\nOOO\nOOO\n", "diagonal": True}, "along rows, columns and diagonals"),
        ({"board": "triangle", "finish": "b3"}, "along the triangle's three directions"),
    ],
)
def test_no_solution_names_the_jumps(options, words):
    solution = hopjax.solve("solitaire", **options)
    assert solution.solvable is False and words in solution.answer.reason

"""Any puzzle from its rules: its text, exact search, and learning from scrambles."""

import json
import shutil
from collections import deque
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import ROOT

import hopjax as api
from examples.cube import Cube, Pocket
from examples.fifteen import Fifteen
from pgx_like import conformance, rng
from pgx_like.core import Env, start_all
from pgx_like.errors import InputError
from pgx_like.game import Game, Outcome, pack_words, unpack_words
from pgx_like.registry import problems_for
from pgx_like.solvers import puzzles
from pgx_like.solvers.breadth_first import undoes_in_one
from pgx_like.solvers.levels import Limits
from train import dqn
from train.configs import methods
from train.networks import precision
from train.search import beam
from train.search.solver import BeamSolver

FIFTEEN, CUBE = (f"{ROOT}/examples/{x}" for x in ("fifteen.py:Fifteen", "cube.py:Cube"))
PANCAKES = f"{__file__}:Pancakes"


@dataclass(frozen=True)
class Pancakes(Game):
    """Action i turns over the top i + 2."""

    size: int = 6
    time_limit = 20
    is_reversible = only_costs = True
    num_actions = property(lambda self: self.size - 1)
    observation_shape = property(lambda self: (self.size, self.size))

    def goal(self):
        return np.arange(self.size, dtype=np.int8)

    def legal_action_mask(self, position):
        return jnp.ones(self.num_actions, bool)

    def apply(self, position, action, key):
        places = np.arange(self.size)
        return position[jnp.where(places < action + 2, action + 1 - places, places)]

    def observe(self, position):
        return position[:, None] == np.arange(self.size)

    def outcome(self, position):
        won = (position == self.goal()).all()
        return Outcome(jnp.float32([-1]), won, won)

    def from_text(self, text):
        return [int(word) for word in text.split()] * np.ones(1, np.int8)


@dataclass(frozen=True)
class OneWay(Pancakes):
    """The top three go round one way, so only two more turns undo one."""

    num_actions = 2

    def apply(self, position, action, key=None):
        return jnp.where(action, jnp.roll(position, 1), position[np.r_[1, 2, 0, 3 : self.size]])


@dataclass(frozen=True)
class Unreached(Pancakes):
    def goal(self):
        return np.zeros(6, np.int8)

    def outcome(self, position):
        return Outcome(jnp.float32([-1]), position[0] == 9, position[0] == 9)


def flips_to_sort(size):
    """By a plain breadth-first search."""
    found, waiting = {tuple(range(size)): 0}, deque([tuple(range(size))])
    while waiting:
        stack = waiting.popleft()
        for after in (stack[:n][::-1] + stack[n:] for n in range(2, size + 1)):
            if after not in found:
                found[after] = found[stack] + 1
                waiting.append(after)
    return found


def is_solved(game, position, moves):
    for move in moves:
        action = list(game.action_names).index(move)
        assert game.legal_action_mask(position)[action]
        position = game.apply(jnp.asarray(position), action, None)
    return bool(game.outcome(position).won)


def answers(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


# Rules and text


@pytest.mark.parametrize("game", [Fifteen(), Pocket()])
def test_the_examples_keep_the_rules_that_training_rests_on(game):
    for check in conformance.RULE_CHECKS:
        check(Env(game))
    assert undoes_in_one(game)


@pytest.mark.parametrize(
    ("moves", "order"), [("R U", 105), ("R U R' U'", 6), ("R U'", 63), ("R U2 D' B D'", 1260)]
)
def test_the_cubes_moves_have_their_known_orders(moves, order):
    cube = Cube()
    assert (cube.from_text(f"{moves} " * order) == cube.goal()).all()
    for part in (part for part in (2, 3, 5, 7) if order % part == 0):
        assert (cube.from_text(f"{moves} " * (order // part)) != cube.goal()).any()


def test_r_lifts_the_fronts_right_column_to_the_top():
    assert Cube().to_text(Cube().from_text("r")).splitlines()[0].split() == ["U", "U", "F"]


def test_scrambles_are_never_solved_and_have_both_parities():
    starts = np.asarray(start_all(Pancakes(2), np.uint32(0), 64))
    assert (starts == [1, 0]).all()
    blanks = np.asarray(start_all(Fifteen(), np.uint32(0), 256)).argmin(axis=1)
    assert len(set(blanks)) == 16


def test_a_goal_that_is_not_won_is_refused_with_its_line(refusal):
    assert "goal must be a position whose outcome is won" in refusal(
        "train", "--game", f"{__file__}:Unreached"
    )


ONE, TWO = "1 2 3 4 5 6 7 8 9 10 11 12 13 14 0 15", "1 2 3 4 5 6 7 8 9 10 11 0 13 14 15 12"
GRID = " 1  2  3  4\n 5  6  7  8\n 9 10 11 12\n13 14  . 15"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (f"{ONE}\n{TWO}\n", ["1", "2"]),
        (f"\ufeff\r\n{ONE}\r\n\r\n\r\n{TWO.replace(' ', ',')}", ["1", "2"]),
        (f"# near\n{GRID}\n# also\n\n{TWO}", ["near", "also"]),
        (f"## a #1\n{ONE}\n# b\n{TWO}", ["a #1", "b"]),
        (f"My boards\n\n, name , board \n,a,{ONE}\n,b,{TWO}\n", ["a", "b"]),
        (f"# set\n{ONE}\n{TWO}", ["set 1", "set 2"]),
        (f"```\n{GRID}\n```\n{TWO}", ["1", "2"]),
        (f"board\toptimum\n{ONE}\t1\n{TWO}\t1\n", ["1", "2"]),
        (f"Name,Board\na,{ONE}\n\nb,{TWO}\n", ["a", "b"]),
    ],
)
def test_positions_are_read_as_people_list_them(text, names):
    found = problems_for(Fifteen(), text, "file")
    assert [problem.name for problem in found] == names
    assert [" ".join(map(str, problem.position.tolist())) for problem in found] == [ONE, TWO]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{ONE}\n{ONE} 3\n{TWO}", "line 2: a board has each number"),
        (f"{ONE}\n\n# b\n{GRID[:-3]}", "line 4: a board has"),
        (f"My boards\n{ONE}", "line 1: .* If this line is a title"),
        (f"board\tn\n{ONE}\t1\n1 2\t1", "line 3"),
        ("\n# none\n", "holds no position"),
    ],
)
def test_an_unreadable_position_names_its_line(text, message):
    with pytest.raises(InputError, match=message):
        problems_for(Fifteen(), text, "file")


def test_a_key_gives_its_position_back():
    class Parts(NamedTuple):
        flags: object
        count: object
        grid: object

    parts = Parts(np.arange(11) % 3 == 0, np.int16(-300), np.float32([[1.5, -2], [3, 4]]))
    jax.tree.map(np.testing.assert_array_equal, unpack_words(parts, pack_words(parts)), parts)


# Exact search


def test_lines_are_as_short_as_a_plain_search_finds():
    game, truth = Pancakes(), flips_to_sort(6)
    stacks = np.int8(list(permutations(range(6))))
    assert puzzles.Solver(game).optima(stacks) == [truth[tuple(x)] for x in stacks.tolist()]
    for stack in stacks[::90]:  # alone, a search stops early
        [line] = puzzles.Solver(game).solve(stack).lines
        assert len(line) == truth[tuple(stack)] and is_solved(game, stack, map(str, line))


def test_solve_and_count_serve_a_users_puzzle(hopjax):
    Path("stacks.txt").write_text("1 0 2 3 4 5\n0 1 2 3 4 5\n0 0 1 2 3 4\n")
    done = hopjax("solve", PANCAKES, "stacks.txt", "--json")
    found = [(x["solvable"], x["moves"]) for x in answers(done)]
    assert done.returncode == 0 and found == [(True, ["0"]), (True, []), (False, None)]
    [counts] = answers(hopjax("count", PANCAKES, "--json"))
    assert counts["levels"] == [1, 5, 20, 79, 199, 281, 133, 2]  # OEIS A092113
    [counts] = answers(hopjax("count", CUBE, "--depth", 4, "--json"))
    assert counts["levels"] == [1, 12, 114, 1068, 10011]  # OEIS A080602


def test_moves_that_go_one_way_are_searched_forwards():
    start = OneWay().apply(jnp.asarray(OneWay().goal()), 0)
    assert api.solve(OneWay(), " ".join(map(str, start.tolist()))).moves == ["0", "0"]
    assert not undoes_in_one(OneWay())
    assert methods.for_game("x:OneWay", OneWay(11)).settings["practice"]


def test_a_large_puzzle_is_solved_near_its_goal_and_refused_far_from_it(refusal):
    assert api.solve(Cube(), "R U2").moves in (["U", "U", "R'"], ["U'", "U'", "R'"])
    message = refusal("solve", FIFTEEN)
    assert "hopjax train" in message and "--run" in message
    with pytest.raises(puzzles.TooLarge):
        puzzles.count(Pancakes(8), Pancakes(8).goal(), Limits(memory_gb=1e-3), None)


def test_train_gives_a_small_puzzle_a_table_that_is_optimal_everywhere(hopjax):
    done = hopjax("train", "--game", PANCAKES, "--run-dir", "run")
    assert done.returncode == 0 and "720 positions" in done.stderr
    stacks, flips = zip(*flips_to_sort(6).items(), strict=True)
    games = api.load("run", game=Pancakes()).play(np.int8(stacks))
    assert games.metrics["mean_steps"].tolist() == list(flips)
    report = json.loads(hopjax("evaluate", "run", "--game", PANCAKES, "--score", "--json").stdout)
    assert (report["mean_excess"], report["optimal_rate"]) == (0, 1)


@dataclass(frozen=True)
class Cliff(Pancakes):
    """The largest on top of a stack that ends in the smallest loses."""

    def outcome(self, position):
        won = (position == self.goal()).all()
        return Outcome(jnp.float32([-1]), won | (position[0] == 5) & (position[5] == 0), won)


def test_a_table_does_not_take_a_quick_loss_for_a_long_win(hopjax):
    game = f"{__file__}:Cliff"
    assert hopjax("train", "--game", game, "--run-dir", "run").returncode == 0
    report = json.loads(hopjax("evaluate", "run", "--game", game, "--score", "--json").stdout)
    assert report["optimal_rate"] == 1


@pytest.mark.slow
def test_easy_positions_of_a_large_puzzle_are_solved_though_not_all_fit_one_search():
    cube = Cube()
    starts = [cube.from_text(f"R U F {a} {b}") for a in "LDB" for b in ("R", "U'", "F")]
    starts += [cube.from_text("R U F L D B")]
    assert [len(x.lines[0]) for x in puzzles.Solver(cube).solve_all(starts)] == [5] * 9 + [6]


def test_a_wide_turn_is_not_read_as_a_face_turn():
    with pytest.raises(ValueError, match="r is no turn"):
        Cube().from_text("U r")


# Learning from scrambles


@dataclass(frozen=True)
class Nine(Pancakes):
    size: int = 9


NINE = f"{__file__}:Nine"
SHORT = {
    "scrambles": True, "optimizer": "muon", "learning_rate": 0.03, "hidden_sizes": (96, 48),
    "num_envs": 128, "round_moves": 2048, "updates_per_round": 2, "rounds_per_chunk": 50,
    "schedule_steps": 2048 * 150,
}  # fmt: skip


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nine") / "run"
    dqn.train(dqn.DQNConfig(**SHORT), folder, game=Nine())
    return folder


def test_train_learns_a_large_reversible_puzzle_from_scrambles():
    method = methods.for_game(CUBE, Cube())
    assert method.settings["scrambles"] and "beam" in method.learning


def test_the_network_guides_a_narrow_beam_to_nearly_the_shortest_lines(run):
    policy = api.load(run, game=Nine())
    starts = jax.device_get(start_all(Nine(), np.uint32(5), 40))
    optima = puzzles.Solver(Nine()).optima(starts)
    alone = policy.guide._replace(near_goal=None)  # which would hold much of this puzzle
    blind = alone._replace(scores=lambda x: np.zeros((len(x), 8), np.float32))
    lines = beam.search(Nine(), alone, starts, 32)
    assert all(line.wins for line in lines)
    assert np.mean([len(line.actions) for line in lines]) < np.mean(optima) + 0.5
    assert sum(line.wins for line in beam.search(Nine(), blind, starts, 32)) < 10


def test_solve_streams_whole_lines_and_never_says_that_there_is_none(hopjax, run):
    stacks = ["8 6 4 2 0 1 3 5 7", "0 0 1 2 3 4 5 6 7", "0 1 2 3 4 5 6 7 8"]
    Path("stacks.txt").write_text("\n".join(stacks))
    done = hopjax("solve", NINE, "stacks.txt", "--run", run, "--json", "--beam", 8, "--seconds", 2)
    found, lost, solved = answers(done)
    assert is_solved(Nine(), Nine().from_text(stacks[0]), found["moves"]) and solved["moves"] == []
    assert done.returncode == 1 and lost["solvable"] is None and "none found" in lost["reason"]


def test_a_beam_that_fails_widens_until_it_wins():
    blind = beam.Guide(lambda x: np.zeros((len(x), 5), np.float32))
    start = np.int8([3, 5, 1, 4, 0, 2])
    assert not beam.search(Pancakes(), blind, start[None], 1)[0].wins
    [line] = BeamSolver(Pancakes(), blind, 1).solve(start).lines
    assert is_solved(Pancakes(), start, map(str, line))


def test_best_moves_lead_to_the_goal(run):
    policy, stack = api.load(run, game=Nine()), Nine().from_text("3 8 1 6 4 0 7 2 5")
    for _ in range(11):  # no stack of nine needs more than ten
        if (move := policy.best_move(" ".join(map(str, stack.tolist())), search=64)) is None:
            break
        stack = Nine().apply(stack, int(move), None)
    assert Nine().outcome(stack).won


def test_evaluate_gives_the_excess_over_the_optimum_of_a_files_positions(hopjax, run):
    Path("stacks.txt").write_text("# a\n2 1 0 3 4 5 6 7 8\n# b\n1 2 0 3 4 5 6 7 8")
    flags = "--game", NINE, "--positions", "stacks.txt", "--score", "--beam", 4, "--json"
    report = json.loads(hopjax("evaluate", run, *flags).stdout)
    assert [game["optimal"] for game in report["games"]] == [1, 2] and report["mean_excess"] == 0


def test_play_reads_a_position_and_solves_it(hopjax, run, monkeypatch):
    Path("stack.txt").write_text("1 2 0 3 4 5 6 7 8")
    typed = iter(["hint", "solve", "0 1", "quit"])
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    shown = hopjax("play", NINE, "stack.txt", "--run", run).stdout
    assert "trained policy: 0" in shown and "Solution:\n  0 1" in shown and "You win!" in shown


def test_a_run_on_scrambles_resumes_exactly(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    longer = dqn.DQNConfig(**SHORT, total_steps=2048 * 200)
    dqn.train(longer, copy, game=Nine(), resume=True)
    dqn.train(longer, tmp_path / "whole", game=Nine())
    params = (api.load(x, "latest", game=Nine()).params for x in (copy, tmp_path / "whole"))
    jax.tree.map(np.testing.assert_array_equal, *params)


def test_rounded_products_and_their_gradients_are_close_to_exact_ones():
    x, y = (rng.uniform(seed, shape) - 0.5 for seed, shape in enumerate([(3, 7, 20), (20, 5)]))

    def gradients():
        loss = jax.grad(lambda x, y: (precision.dot(x, y) ** 2).sum(), (0, 1))
        return jax.jit(jax.vmap(loss, (0, None)))(x, y)  # as in a sweep

    with jax.default_matmul_precision("bfloat16"):
        rounded = gradients()
    for found, exact in zip(rounded, gradients(), strict=True):
        assert 0 < np.abs(found - exact).max() < 0.02 * np.abs(exact).max()

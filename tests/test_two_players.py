"""How good a player of any game of two is: exact answers, and Elo."""

import csv
import io
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import ROOT
from odd_games import FourLoses
from tic_tac_toe import TicTacToe

import hopjax as api
from pgx_like.errors import InputError
from pgx_like.game import Game, Outcome
from pgx_like.opponent import RandomPlayer, Versus
from pgx_like.solvers import two_players
from train import match, selfplay
from train.mcts import MCTS
from train.scoring import elo

NOUGHTS = f"{ROOT}/examples/tic_tac_toe.py:TicTacToe"
PLACES = 24


@dataclass(frozen=True)
class Web(Game):
    """A random graph of places, with extra turns, cycles and ends of each kind."""

    seed: int = 0
    num_players, num_actions, observation_shape, time_limit = 2, 3, (PLACES,), 500

    @property
    def tables(self):
        luck = np.random.default_rng(self.seed)
        legal = (luck.random((PLACES, 3)) < 0.7) | (np.arange(3) == 0)
        onward = luck.integers(PLACES, size=(PLACES, 3), dtype=np.int32)
        return onward, legal, luck.integers(2, size=PLACES, dtype=np.int32)

    def start(self, key=None):
        return jnp.int32(PLACES - 1)

    def current_player(self, position):
        return jnp.asarray(self.tables[2])[position]

    def legal_action_mask(self, position):
        return jnp.asarray(self.tables[1])[position]

    def apply(self, position, action, key=None):
        return jnp.asarray(self.tables[0])[position, action]

    def observe(self, position):
        return position == np.arange(PLACES)

    def outcome(self, position):
        result = jnp.where(position < 6, position % 3 - 1, 0).astype(jnp.float32)
        return Outcome(jnp.stack([result, -result]), position < 6)


@pytest.mark.parametrize("seed", range(4))
def test_values_and_best_moves_are_those_of_a_naive_minimax(seed):
    game = Web(seed)
    onward, legal, mover = game.tables

    @cache
    def value(place, depth):
        """For player 0. No win needs more moves than there are places."""
        if place < 6 or not depth:
            return place % 3 - 1 if place < 6 else 0
        return (max, min)[mover[place]](value(x, depth - 1) for x in onward[place][legal[place]])

    solved = two_players.Solved(game, np.arange(PLACES, dtype=np.int32), two_players.Limits(), 60)
    scores = solved.move_scores(np.arange(6, PLACES, dtype=np.int32))
    truth = [[value(x, PLACES) * (1 - 2 * mover[p]) for x in onward[p]] for p in range(6, PLACES)]
    assert (np.sign(scores) == truth)[legal[6:]].all() and (scores[~legal[6:]] < -(2**24)).all()


@dataclass(frozen=True)
class Coins(Game):
    """Each takes a coin from either end of the row, and is paid it at once."""

    num_players, num_actions, observation_shape, time_limit = 2, 2, (2,), 6
    action_names = "left", "right"

    def start(self, key=None):
        return jnp.int32([0, 5])

    def current_player(self, position):
        return (position[0] + 5 - position[1]) % 2

    def legal_action_mask(self, position):
        return jnp.ones(2, bool)

    def apply(self, position, action, key=None):
        return position + jnp.stack([1 - action, -action])

    def rewards(self, position, action, after):
        coin = jnp.float32([3, 9, 1, 2, 1, 2])[position[action]]
        return coin * (self.current_player(position) == np.arange(2))

    def observe(self, position):
        return position / 6

    def outcome(self, position):
        return Outcome(jnp.zeros(2), position[0] > position[1])


def test_a_game_that_pays_along_the_way_is_won_by_the_higher_return():
    solution = api.solve(Coins())
    assert (solution.value, solution.best) == (1, ["right"])  # left would give the 9 away
    with pytest.raises(InputError, match="who leads"):
        two_players.Solver(Coins()).solve(jnp.int32([1, 5]))


def test_solve_and_count_serve_tic_tac_toe(hopjax):
    found = json.loads(hopjax("solve", NOUGHTS, "--json").stdout)
    assert (found["value"], len(found["best"]), len(found["moves"])) == (0, 9, 9)
    assert json.loads(hopjax("count", NOUGHTS, "--json").stdout)["total"] == 5478


def test_a_game_that_is_too_large_is_told_so(hopjax):
    done = hopjax("solve", "pgx:connect_four", "--seconds", 0.5, "--json")
    assert done.returncode == 1 and "too large" in json.loads(done.stdout)["reason"]


def test_a_variant_is_solved_by_its_own_rules():
    game = FourLoses(rows=2, columns=4)

    def negamax(position):
        rewards, is_over, _ = game.outcome(position)
        if is_over:
            return int(rewards[game.current_player(position)])
        legal = np.flatnonzero(game.legal_action_mask(position))
        return max(-negamax(game.apply(position, action)) for action in legal)

    assert api.solve(game).value == negamax(game.start()) == -1  # the stock game is drawn


def test_the_perfect_player_never_loses_also_inside_a_compiled_game():
    game, perfect = TicTacToe(), two_players.perfect_player(TicTacToe())
    assert match.play(game, RandomPlayer(), perfect, 200).rates(1)["loss_rate"] == 0
    corner = jnp.zeros((4, 9), jnp.int8)
    step = jax.jit(jax.vmap(Versus(game, perfect, 0, None).apply))
    after = step(corner, np.int32([0, 2, 6, 8]), jax.random.split(jax.random.key(0), 4))
    assert (after[:, 4] == -1).all()  # only the centre holds the draw


@dataclass(frozen=True)
class InTurns(TicTacToe):
    alternates = True


def test_a_learner_trains_against_the_perfect_player_and_never_wins(hopjax):
    flags = "--opponent", "perfect", "--num-envs", 32, "--total-steps", 2000, "--json"
    done = hopjax("train-qtable", "--game", f"{__file__}:InTurns", *flags)
    assert json.loads(done.stdout)["greedy"]["win_rate"] == 0


def test_the_rating_of_an_agent_of_one_seat_is_not_taken_for_an_advantage():
    found = elo.fit(2, [elo.Meeting(0, 1, 0.76, 10**6)])
    assert (round(found.elo[0]), found.advantage) == (200, 0)


def test_a_hint_is_proved_in_a_small_game(hopjax, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\n"))
    assert (
        "Against perfect play, you draw"
        in hopjax("play", NOUGHTS, "--opponent", "perfect", "--seat", "second").stdout
    )


@dataclass(frozen=True)
class Padded(TicTacToe):
    num_actions = 300

    def legal_action_mask(self, position):
        return jnp.pad(position == 0, (291, 0))

    def apply(self, position, action, key=None):
        return super().apply(position, action - 291)


def test_mcts_plays_a_game_of_many_actions():
    rates = match.play(Padded(), MCTS(100), RandomPlayer(), 100).rates(0)
    assert rates["win_rate"] > 0.9 and rates["loss_rate"] < 0.03


def test_elo_recovers_the_ratings_and_the_advantage_that_made_the_scores():
    truth = [0, 200, 500]
    meetings = [
        elo.Meeting(a, b, 1 / (1 + 10 ** ((truth[b] - truth[a] - 50) / 400)), 10**6)
        for a in range(3)
        for b in range(3)
        if a != b
    ]
    found = elo.fit(3, meetings)
    np.testing.assert_allclose([*found.elo, found.advantage], [*truth, 50], atol=0.1)


def test_intervals_hold_the_true_ratings_about_19_times_in_20():
    luck, truth, held = np.random.default_rng(0), np.array([-150, 0, 150]), []
    for _ in range(100):
        meetings = [
            elo.Meeting(
                a, b, luck.binomial(50, 1 / (1 + 10 ** ((truth[b] - truth[a]) / 400))) / 50, 50
            )
            for a, b in ((0, 1), (1, 0), (0, 2), (2, 0), (1, 2), (2, 1))
        ]
        found = elo.fit(3, meetings)
        held += list(abs(found.elo - found.elo.mean() - truth) < found.margin)
    assert 0.91 < np.mean(held) < 0.99


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = selfplay.SelfPlayConfig(num_envs=256, schedule_steps=100_000, score=False)
    return selfplay.train(config, tmp_path_factory.mktemp("run"), game=TicTacToe()).run_dir


def test_rank_orders_players_and_writes_its_files(hopjax, refusal, run):
    command = (
        "rank",
        "random",
        run,
        "perfect",
        "--game",
        NOUGHTS,
        "--csv",
        "a.csv",
        "--plot",
        "a.png",
    )
    players = json.loads(hopjax(*command, "--json").stdout)["players"]
    assert (players[-1]["name"], players[-1]["elo"]) == ("random", 0)
    assert players[1]["interval"][0] > players[-1]["interval"][1]
    [perfect] = [x for x in players if x["name"] == "perfect"]
    assert min(perfect["against"].values()) >= 0.5  # the openings are the same from each side
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert [row["name"] for row in rows] == [x["name"] for x in players]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "already exists" in refusal(*command)
    assert "from 2 to" in refusal("rank", "random", "random")


def test_rank_takes_a_sweep_and_refuses_another_games_player_by_name(hopjax, refusal, run):
    tiny = "--columns", 4, "--opponent", "random", "--episodes", 1, "--num-envs", 8
    hopjax("train-qtable", "--game", "connect-four", *tiny, "--num-seeds", 2, "--run-dir", "sweep")
    assert "same seat" in refusal("rank", "sweep")
    shown = hopjax("rank", "sweep", "random", "--games", 10).stdout
    assert "seed=0" in shown and "seed=1" in shown
    assert str(run) in refusal("rank", "sweep", run)


def test_evaluate_gives_the_mistake_rate_in_any_small_game(hopjax, run):
    flags = "evaluate", run, "--game", NOUGHTS, "--score", "--json"
    greedy, searched = (json.loads(hopjax(*flags, *x).stdout) for x in ((), ("--search", 600)))
    assert greedy["from_move"] == 0 and greedy["positions"] > 300
    assert searched["mistake_rate"] == 0 and greedy["mistake_rate"] < 0.15

"""The higher return wins, however a game pays, and figures say how many games they rest on."""

import io
import json
import re
from functools import cache

import jax
import numpy as np
import odd_games
import pytest
from odd_games import ROW, AsTaken, Blind, Coins
from scipy.stats import binomtest
from tic_tac_toe import TicTacToe

from hopjax import load
from pgx_like import rng
from pgx_like.connect_four import ConnectFour
from pgx_like.core import Env
from pgx_like.errors import InputError
from pgx_like.opponent import Choice, RandomPlayer, Versus
from pgx_like.tally import Tally, tallied
from train import dqn, match, selfplay
from train.evaluate import evaluate
from train.export.json import describe
from train.mcts import MCTS
from train.networks.base import Network
from train.search.policy import Policy

WAYS = "Coins", "WinnerAlone", "ChessPoints", "Purses", "AsTaken", "WithTheLastMove", "OnTheClock"


def lead_after(line):
    coins, lead = ROW.tolist(), 0
    for turn, end in enumerate(line):
        lead += (-1) ** turn * coins.pop(-end)
    return lead


@cache
def value_of(line):
    """For player 0, by minimax."""
    if len(line) == len(ROW):
        return np.sign(lead_after(line))
    return (max, min)[len(line) % 2](value_of((*line, end)) for end in (0, 1))


def keeps_value(lines, seat):
    moves = ((tuple(x[:i]), tuple(x[: i + 1])) for x in lines for i in range(seat, len(ROW), 2))
    return all(value_of(before) == value_of(after) for before, after in moves)


class Constant(Network):
    def __init__(self, score=0.0):
        self.score = score

    def initial_params(self, game, seed):
        return {}

    def scores(self, game, params, positions):
        return jax.numpy.full((len(jax.tree.leaves(positions)[0]), game.num_actions), self.score)


@pytest.mark.parametrize("way", WAYS)
def test_a_match_mcts_and_a_search_all_know_who_is_richer(way):
    game = getattr(odd_games, way)()
    played = match.play(game, RandomPlayer(), MCTS(400), 64)
    assert played.results.tolist() == [np.sign(lead_after(line)) for line in played.lines()]
    assert set(played.results) >= {-1, 1} and keeps_value(played.lines(), seat=1)

    policy = Policy(Versus(game, RandomPlayer(), 1, None), Constant(), {})
    report = evaluate(policy, 64, search=70)
    lines = [list(map(int, one["moves"])) for one in report["games"]]
    assert report["win_rate"] == np.mean([lead_after(line) < 0 for line in lines])
    assert keeps_value(lines, seat=1)


@pytest.mark.parametrize("way", ["WinnerAlone", "AsTaken", "OnTheClock"])
def test_a_learner_is_paid_and_scored_for_the_true_result(way):
    env = Env(Versus(getattr(odd_games, way)(), RandomPlayer(), 0))
    state, step = jax.vmap(env.init)(rng.keys(0, 64)), jax.jit(jax.vmap(env.step))
    for turn in range(3):
        state = step(state, rng.legal_action(turn, state.legal_action_mask), rng.keys(turn, 64))
    board = getattr(state.position, "inner_position", state.position)
    result = np.sign(board[:, 2] - board[:, 3])
    assert (
        state.rewards[:, 0] == np.array([-10, 50, -50])[result]
    ).all() and state.terminated.all()
    metrics = jax.vmap(env.game.metrics)(state.position)
    assert (metrics["loss_rate"] == (result < 0)).all() and len(set(result.tolist())) == 3


@pytest.mark.parametrize("way", ["WinnerAlone", "AsTaken", "OnTheClock"])
def test_play_names_the_winner_and_draws_the_start_once(hopjax, monkeypatch, way):
    monkeypatch.setattr("sys.stdin", io.StringIO("0\n1\n1\n0\n"))
    shown = hopjax("play", f"odd_games:{way}", "--opponent", "mcts:400").stdout
    replies = map(int, re.findall(r"O plays action (\d)", shown))
    line = [move for pair in zip((0, 1, 1), replies, strict=True) for move in pair]
    assert lead_after(line) < 0 and "O has won" in shown and "the game is over" in shown
    assert shown.partition("> ")[0].count("X to move") == 1


def test_self_play_learns_a_game_that_pays_move_by_move(tmp_path):
    config = selfplay.SelfPlayConfig(num_envs=64, schedule_steps=60_000, score=False)
    policy = load(selfplay.train(config, tmp_path, game=AsTaken()).run_dir, game=AsTaken())
    assert keeps_value(match.play(AsTaken(), policy, RandomPlayer(), 64).lines(), seat=0)
    assert keeps_value(match.play(AsTaken(), RandomPlayer(), policy, 64).lines(), seat=1)
    start = np.int32([0, 5, 0, 0])
    assert value_of((int(policy.best_move(Tally(start, np.zeros(2), 0), search=0)),)) == value_of(
        ()
    )
    with pytest.raises(InputError, match="who leads"):
        policy.best_move(start)
    with pytest.raises(InputError, match="show the scores in observe"):
        selfplay.train(config, tmp_path / "blind", game=Blind())
    assert tallied(Coins()) == Coins()


def test_a_bare_position_will_do_where_only_the_last_move_pays():
    game = tallied(odd_games.WithTheLastMove())
    policy = Policy(Versus(game, RandomPlayer(), 0, None), Constant(), {})
    assert policy.best_move(np.int32([3, 4, 5, 6])) == "1"  # 6 against 3, and so 11 against 9


def test_a_search_reads_logits_as_logits(tmp_path):
    config = dqn.DQNConfig(
        game="connect-four", opponent="random", reward="win", num_envs=8, round_moves=8,
        updates_per_round=1, schedule_steps=1, hidden_sizes=(4,), augment=False
    )  # fmt: skip
    policy = load(dqn.train(config, tmp_path).run_dir)
    model, board = describe(policy)["model"], ConnectFour().starts
    logits = policy.values_at(board)
    scaled = policy.searched_network.scores(policy.game, policy.params, board)
    for found in (
        scaled,
        (2 * logits - model["win"] - model["loss"]) / (model["win"] - model["loss"]),
    ):
        np.testing.assert_allclose(np.tanh(1.5 * found), 2 / (1 + np.exp(-logits)) - 1, atol=1e-6)


@pytest.mark.parametrize(("way", "draw"), [("Coins", 0), ("ChessPoints", 0.5), ("Purses", 10)])
def test_a_search_reads_returns_in_the_games_own_unit(way, draw):
    game = Versus(getattr(odd_games, way)(), RandomPlayer(), 0, None)
    network = Policy(game, Constant(draw), {}).searched_network
    assert abs(network.scores(game, {}, game.inner.starts)).max() < 0.3


def test_players_without_luck_get_varied_openings_and_keep_their_seats():
    game = TicTacToe()
    lowest = Policy(game, Constant(), {})
    same = match.play(game, lowest, lowest, 200, opening_moves=0).rates(0)
    assert same["distinct_games"] == 1 and same["win_interval"] == pytest.approx([0.025, 1])

    varied = match.play(game, lowest, lowest, 200)
    assert varied.opening_moves == 2
    assert varied.rates(0)["distinct_games"] == len(set(map(tuple, varied.lines()))) > 60
    for line in varied.lines():
        assert line[2:] == sorted({*range(9)} - {*line[:2]})[: len(line) - 2]
    assert not match.play(game, lowest, RandomPlayer(), 200).opening_moves


def test_an_interval_counts_each_of_a_few_starts_once():
    class Lowest:
        def choose(self, game, positions, seeds):
            return Choice((positions == 0).argmax(axis=1), np.zeros(len(seeds)))

    starts = np.tile(np.eye(9, dtype=np.int8) - np.roll(np.eye(9, dtype=np.int8), 1, 0), (40, 1))
    rates = match.play(TicTacToe(), Lowest(), Lowest(), 360, starts=starts).rates(0)
    wins = round(9 * rates["win_rate"])
    assert rates["distinct_games"] == 9 and 0 < wins < 9
    assert rates["win_interval"] == pytest.approx(binomtest(wins, 9).proportion_ci(), abs=1e-7)


def test_match_says_how_many_games_differ(hopjax, refusal):
    flags = "match", "random", "random", "--game", "odd_games:Fist"
    assert "Distinct games, which the intervals count: 4\n" in hopjax(*flags).stdout
    assert json.loads(hopjax(*flags, "--opening-moves", 1, "--json").stdout)["opening_moves"] == 1
    assert "--opening-moves must be from 0 to 1" in refusal(*flags, "--opening-moves", 2)

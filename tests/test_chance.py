"""Games of chance: moves in two parts, rolls, tables, and looking ahead."""

import io
import json
import random
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pig
import pytest
from conftest import ROOT
from more_games import Pig
from twenty48 import Twenty48, packed, unpacked

import hopjax as api
from pgx_like import conformance, fingerprint, grid_symmetries, pgx, random_games, rng
from pgx_like.blocks import at
from pgx_like.core import Env
from pgx_like.errors import InputError
from pgx_like.game import Game, Outcome
from pgx_like.random_games import some_moves
from pgx_like.rolls import rolls_of
from pgx_like.wrappers import Wrapper
from train import selfplay
from train.configs import methods
from train.configs.selfplay import SelfPlayConfig
from train.evaluate import evaluate
from train.export import json as as_json
from train.export import onnx, safetensors
from train.networks import tables
from train.networks.chance import view_of
from train.runner import setup
from train.search.expectimax import Expectimax
from train.search.policy import Policy

OPTIMISED = True  # long games take most of the time
GAME = f"{ROOT}/examples/twenty48.py:Twenty48"


@dataclass(frozen=True)
class Wager(Game):
    """Three times, take 4; or guess a roll, for 9 if it is even or 6 if it is odd. A position is
    the turn, what was last paid, and the roll."""

    sides: int = 2
    deterministic, has_goal, time_limit = False, False, 3
    num_actions, observation_shape = 3, (2,)

    def start(self, key=None):
        return np.zeros(3, np.int32)

    def legal_action_mask(self, position):
        return jnp.ones(3, bool)

    def apply(self, position, action, key=None):
        roll = jax.random.randint(key, (), 0, self.sides, jnp.int32)
        paid = jnp.int32([9 * (roll % 2 == 0), 6 * (roll % 2), 4 - 4 * (position[0] == 1)])
        return jnp.stack([position[0] + 1, paid[action] + (position[0] == 2) * action, roll])

    def observe(self, position):
        return position[::2] / np.float32([3, self.sides])

    def outcome(self, position):
        return Outcome(jnp.float32(position[1:2]), position[0] == 3)


def untrained(game, **settings):
    """With weights that tell every input apart."""
    config = setup.settle(SelfPlayConfig, SelfPlayConfig(**settings), None, game, None)
    learner, luck = setup.build_learner(config, game), np.random.default_rng(0)
    params = jax.tree.map(
        lambda x: np.float32(luck.normal(0, 0.1, x.shape)), learner.initial_params()
    )
    return Policy(learner.game, learner.network, params)


def test_twenty48_has_the_moves_scores_and_new_tiles_of_pgxs():
    ours, theirs = Twenty48(), pgx.make("2048")
    states, actions, _ = random_games.random_games(Env(theirs))
    is_open = ~states.terminated[:-1]
    before, after = (at(states.position, part) for part in (slice(-1), slice(1, None)))
    before, after, actions = at((before, after, actions[:-1]), is_open)
    boards, left = (packed(x._board.reshape(-1, 4, 4)) for x in (before, after))
    slid = jax.vmap(ours.afterstate)(boards, actions)
    new = (unpacked(left) - unpacked(slid)).reshape(-1, 16)
    assert len(new) > 5000 and ((new != 0).sum(axis=1) == 1).all()
    assert not (new * unpacked(slid).reshape(-1, 16)).any()
    assert (jax.vmap(ours.rewards)(boards, actions, left) == after.rewards).all()
    assert (jax.vmap(ours.legal_action_mask)(boards) == before.legal_action_mask).all()
    assert (jax.vmap(ours.outcome)(left).terminated == after.terminated).all()

    board = ours.from_text("2 4 8 . / 16 . 2 2 / 4 4 4 4 / 2 2 2 .".replace("/", "\n"))
    tiles = unpacked(jax.vmap(ours.chance, (None, 0))(board, rng.keys(0, 20_000)) - board)
    assert np.allclose((tiles > 0).mean(axis=0), (unpacked(board) == 0) / 3, atol=0.015)
    assert np.mean(tiles.sum(axis=(1, 2)) == 2) == pytest.approx(0.1, abs=0.01)
    assert (ours.from_text(ours.to_text(board)) == board).all()


class HasItsOwnKey(Twenty48):
    def afterstate(self, position, action):
        return self.chance(super().afterstate(position, action), jax.random.key(position[0]))


class AsksPython(Twenty48):
    def afterstate(self, position, action):
        return super().afterstate(position, (action + random.randrange(1)) % 4)


class DealsTwice(Twenty48):
    def apply(self, position, action, key=None):
        return self.chance(super().apply(position, action, key), jax.random.split(key)[0])


class NeverDeals(Twenty48):
    def chance(self, afterstate, key):
        return super().chance(afterstate, jax.random.key(0))


class DealsInVain(Twenty48):
    def chance(self, afterstate, key):
        return super().chance(afterstate, jax.random.key(0 * jax.random.bits(key)))


@pytest.mark.parametrize(
    ("kind", "problem"),
    [
        (HasItsOwnKey, "afterstate draws random"),
        (AsksPython, "afterstate draws random"),
        (DealsTwice, "not afterstate and then chance"),
        (NeverDeals, "ignores its key"),
        (DealsInVain, "all keys gave one result"),
    ],
)
def test_the_checks_catch_chance_in_the_wrong_part(kind, problem):
    with pytest.raises(conformance.BrokenRule, match=problem):
        conformance.the_rules_give_the_documented_shapes(Env(kind()))
        conformance.a_move_is_its_two_parts(Env(kind()))


def test_a_wrapper_keeps_the_two_parts_or_gives_its_own():
    class NoTiles(Wrapper):
        def chance(self, afterstate, key):
            return afterstate

    game, board = Twenty48(), Twenty48().from_text("2 2 4 ." + " ." * 12)
    assert Wrapper(game).has_afterstates and NoTiles(game).has_afterstates
    assert (Wrapper(game).afterstate(board, 0) == game.afterstate(board, 0)).all()
    assert game.to_text(np.asarray(NoTiles(game).apply(board, 0))).split()[:3] == ["4", "4", "."]


def test_a_die_has_six_rolls_and_a_few_keys_stand_for_many():
    die = rolls_of(Pig(20))
    assert die.is_whole and np.allclose(die.shares, [1 / 6] * 6, atol=0.01)
    many = rolls_of(game := Twenty48())
    keys = jax.vmap(rng.key_of)(np.uint32(many.seeds))
    board = game.from_text("2 4 8 . 16 . 2 2 4 4 4 4 2 2 . .")
    tiles = unpacked(jax.vmap(game.chance, (None, 0))(board, keys) - board)
    assert not many.is_whole
    assert abs((tiles > 0).sum(axis=0) - 8 * (unpacked(board) == 0)).max() <= 2
    assert 2 <= (tiles == 2).sum() <= 4


@pytest.mark.parametrize(
    ("sides", "way"), [pytest.param(2, "mean", marks=pytest.mark.slow), (1000, "pair")]
)
def test_it_takes_the_best_bet_and_never_sees_the_roll(tmp_path, sides, way):
    """The best bets are worth 4.5, 4.5 and 6. With the roll in sight, they would be 23 in all."""
    game, config = Wager(sides), SelfPlayConfig(schedule_steps=100_000, num_envs=64)
    selfplay.train(config, tmp_path / "run", game=game)
    policy = api.load(tmp_path / "run", game=game)
    assert policy.network.way == way
    turns = np.int32([[0, 0, 0], [1, 0, 1], [2, 0, 0]])
    for search in 0, 100:
        assert policy.best_actions(turns, search).tolist() == [0, 0, 2]
    assert policy.values_at(turns)[0, 0] == pytest.approx(15, abs=0.6)
    assert evaluate(policy, 4000, search=100)["mean_return"] == pytest.approx(15, abs=0.35)


@pytest.mark.slow
def test_expectimax_to_the_end_needs_no_network(monkeypatch):
    monkeypatch.setattr("train.search.expectimax.WIDTHS", (3, 3, 3))
    policy, start = untrained(Wager()), np.zeros((1, 3), np.int32)
    values = Expectimax(policy.network, 2000).scores(policy.game, policy.params, start)
    assert np.allclose(values, [[15, 13.5, 14.5]], atol=0.15)


def test_perfect_pig_has_the_published_chance():
    assert pig.solve(100, [None, None])[0][0, 0, 0, 0] == pytest.approx(0.5306, abs=5e-5)


class SplitPig(Pig):
    """The turn's total is -1 less itself while the die is in the air."""

    def afterstate(self, position, action):
        held = Pig.apply(self, position, 1, rng.key_of(0))
        return jnp.where(action == 1, held, jnp.asarray(position).at[2].set(-1 - position[2]))

    def chance(self, afterstate, key):
        rolled = Pig.apply(self, afterstate.at[2].set(-1 - afterstate[2]), 0, key)
        return jnp.where(afterstate[2] < 0, rolled, afterstate)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "way"), [(Pig, "mean"), (Pig, "pair"), (SplitPig, "afterstate")])
def test_self_play_learns_a_short_pig_in_each_way(tmp_path, kind, way):
    game, config = kind(20), SelfPlayConfig(schedule_steps=600_000, num_envs=128, chance=way)
    selfplay.train(config, tmp_path / "run", game=game)
    own, best = pig.against_perfect(api.load(tmp_path / "run", game=game))
    assert best - 0.01 < own <= best + 1e-6


def test_a_grid_with_every_symmetry_has_the_four_published_tables():
    levels = (*range(15),)
    found = tables.Tables((4, 4, 1), (0,), levels, 6, Twenty48.grid_symmetries).tuples
    cells = {"".join(f"{cell:x}" for cell in sorted(images[0])) for images in found}
    assert found.shape == (4, 8, 6) and cells == {"012345", "456789", "012456", "45689a"}
    plain = tables.Tables((4, 4, 1), (0,), levels, 6, ()).tuples
    assert {(*sorted(x),) for x in plain[:, 0]} == {(*sorted(x),) for x in found.reshape(-1, 6)}


@pytest.mark.parametrize(
    "observe",
    [
        lambda tiles: tiles / 17,
        lambda tiles: 2.0**tiles * (tiles > 0) / 2**16,
        lambda tiles: tiles[..., None] == np.arange(31),
        lambda tiles: tiles[..., None] == np.arange(1, 16),
        lambda tiles: np.stack([0 * tiles + tiles[:, :1, :1], tiles], axis=-1),
    ],
)
def test_tables_tell_apart_tiles_that_random_play_never_met(observe):
    met = observe(np.random.default_rng(0).integers(8, size=(100, 4, 4)))
    network = tables.Tables((*met.shape[1:], 1)[:3], *tables.found_in(met), 2, ())
    seen = np.float32(observe(np.arange(15).repeat(16).reshape(15, 4, 4)))[:, None]
    params = {"tables": np.arange(np.prod(network.shape), dtype=np.float32)}
    assert len(np.unique(network.outputs(params, seen, None))) == 15


class NeverDown(Twenty48):
    def rewards(self, position, action, after):
        return super().rewards(position, action, after) + (action == 3)


@pytest.mark.slow
def test_a_symmetry_is_tried_through_chance():
    assert grid_symmetries.confirmed(NeverDown(), ("left-right",)) == ("left-right",)
    with pytest.raises(InputError, match="up-down is no symmetry"):
        grid_symmetries.confirmed(NeverDown(), ("up-down",))


def test_a_far_time_limit_costs_no_rows_and_leaves_the_fingerprint(monkeypatch):
    far = type("Far", (Wager,), {"time_limit": 2000})
    assert len(random_games.random_games(Env(far())).won) < 1000
    stored = fingerprint.fingerprint(far())
    random_games.random_games.cache_clear()
    monkeypatch.setattr(random_games, "BLOCK", 2001)
    assert len(random_games.random_games(Env(far())).won) == 2001
    assert not fingerprint.has_changed(far(), stored)


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (Wager(1000), {}),
        pytest.param(Twenty48(), {"tuple_cells": 3}, marks=pytest.mark.slow),
        pytest.param(Pig(20), {"chance": "pair"}, marks=pytest.mark.slow),
        pytest.param(Pig(20), {}, marks=pytest.mark.slow),
        pytest.param("2048", {"tuple_cells": 3}, marks=pytest.mark.slow),
        pytest.param("backgammon", {}, marks=pytest.mark.slow),
    ],
)
def test_onnx_gives_the_networks_values(game, settings):
    game = pgx.make(game) if isinstance(game, str) else game
    policy, moves = untrained(game, **settings), some_moves(game, 50)[:2]
    after = policy.network.afterstate(game, *moves)
    view = jax.device_get(after.view if after else view_of(game, moves[0]))
    given = {"observation": np.float32(view.observations).reshape(50, -1)}
    given |= {"player": np.int64(view.players).squeeze()} if game.num_players == 2 else {}
    [found] = onnxruntime.InferenceSession(onnx.write(policy)).run(None, given)
    assert found.std() > 0.01
    assert np.allclose(found, policy.network.values(game, policy.params, view), atol=1e-3)
    assert json.loads(as_json.write(policy))["model"]["chance"] == policy.network.way
    assert safetensors.write(policy)


@pytest.mark.slow
def test_an_export_that_is_too_large_says_what_would_fit(monkeypatch):
    monkeypatch.setattr(as_json, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match=r"safetensors.*`tuple_cells` 3"):
        as_json.write(untrained(Twenty48(), tuple_cells=4))
    assert as_json.write(untrained(Twenty48(), tuple_cells=3))


@pytest.mark.slow
def test_tables_that_do_not_fit_are_refused_before_a_folder_is_made(hopjax, monkeypatch):
    monkeypatch.setattr("train.runner.devices._free_on_host", lambda: 10**8)
    done = hopjax("train-selfplay", "--game", GAME, "--run-dir", "run")
    assert done.returncode == 2 and "lower --tuple-cells" in done.stderr
    assert not Path("run").exists()


def test_chance_goes_to_self_play_unless_something_is_hidden():
    assert (
        methods.for_game("", Pig()).learner == methods.for_game("", Wager()).learner == "selfplay"
    )
    assert methods.for_game("pgx:minatar-breakout").learner == "dqn"
    hidden = type("Hidden", (Pig,), {"has_perfect_information": False})()
    with pytest.raises(InputError, match="would see what this game hides"):
        untrained(hidden)


@pytest.mark.slow
def test_2048_is_trained_resumed_searched_and_played(hopjax, monkeypatch):
    flags = "--game", GAME, "--tuple-cells", 4, "--num-envs", 256, "--schedule-steps", 1_000_000
    whole = json.loads(hopjax("train-selfplay", *flags, "--run-dir", "whole", "--json").stdout)
    hopjax("train-selfplay", *flags, "--run-dir", "run", "--give-up-steps", 400_000)
    more = "--run-dir", "run", "--resume", "--give-up-steps", 10**7, "--json"
    assert json.loads(hopjax("train", "--game", GAME, *more).stdout)["final"] == whole["final"]
    plain, searched = (
        json.loads(hopjax("evaluate", "run", "--game", GAME, *how, "--json").stdout)["mean_return"]
        for how in (("--episodes", 200), ("--episodes", 100, "--search", 100))
    )
    assert searched > 1.25 * plain and plain > 5000  # random play scores about 1,100
    Path("board.txt").write_text("2 2 . .\n. . . .\n. . . .\n. . . .\n")
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\nleft\n"))
    played = hopjax("play", GAME, "board.txt", "--run", "run", "--search", 8).stdout
    assert "Hint from the trained" in played and "Chance gave" in played and played.count("^") == 1


@pytest.mark.slow
def test_a_dice_game_is_swept_ranked_and_played(hopjax, monkeypatch):
    game = "--game", f"{ROOT}/benchmarks/more_games.py:Pig"
    flags = "--schedule-steps", 200_000, "--num-envs", 128, "--num-seeds", 2, "--run-dir", "runs"
    assert hopjax("train-selfplay", *game, *flags, "--no-score").returncode == 0
    ranked = json.loads(hopjax("rank", "runs", "random", *game, "--search", 20, "--json").stdout)
    assert ranked["players"][2]["name"] == "random"
    monkeypatch.setattr("sys.stdin", io.StringIO("hold\n"))
    played = hopjax("play", game[1], "--opponent", ranked["players"][0]["name"]).stdout
    assert played.count("Chance gave") == played.count("O plays action roll") > 0

import gzip
import inspect
import io
import json
import os
import pickle
import pickletools
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopjax import load
from pgx_like import GameOptions, rng
from pgx_like.blocks import batch_of_one
from pgx_like.connect_four import ConnectFour
from pgx_like.core import Env
from pgx_like.errors import InputError
from pgx_like.game import Game, Outcome
from pgx_like.notation.connect_four import read_positions
from pgx_like.opponent import RandomPlayer, Versus
from pgx_like.solvers.perfect import PerfectPlayer
from pgx_like.wrappers import Wrapper
from train import match, qtable
from train.data import rollout
from train.evaluate import evaluate
from train.export import flat_dict
from train.export import pickle as tables
from train.mcts import MCTS
from train.refinements.qtable import remember_returns
from train.runner.events import read_scalars

GAME = ConnectFour()
QUICK = {"game": "connect-four", "opponent": "random", "num_envs": 256, "table_rows": 2}
EMPTY = "0" * 15


def boards(*lines, copies=1):
    found = [position for *_, position in read_positions("\n".join(lines), "test", GAME)]
    return jax.tree.map(lambda *x: np.repeat(x, copies), *found)


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    return qtable.train(
        qtable.QTableConfig(**QUICK, episodes=40_000), tmp_path_factory.mktemp("c4")
    )


def test_mcts_wins_blocks_and_keeps_out_of_full_columns():
    positions = boards("121212", "12121", "1111222233", "1212121", copies=16)
    tally = np.asarray(
        jax.jit(MCTS(300).search, static_argnums=0)(GAME, positions, rng.bits(0, (64,)))
    )
    visits = (tally >> 16).reshape(4, 16, 5)
    assert (visits[:2].argmax(axis=2) == 0).all()  # the opponent is not taken to help
    assert (tally[:16, 0] & 0xFFFF == 2 * visits[0, :, 0]).all()  # no play goes on after a win
    assert not visits[2, :, :2].any() and not visits[3].any()
    assert (visits[:3].sum(axis=2) == 300).all()


def test_more_playouts_are_stronger_and_perfect_never_loses():
    players = RandomPlayer(), MCTS(10), MCTS(160), PerfectPlayer()
    records = [match.play(GAME, player, MCTS(10), 500) for player in players]
    scores = [record.results.mean() for record in records]
    assert (np.diff(scores[:3]) > 0.2).all() and records[-1].results.min() == 0


@dataclass(frozen=True)
class Nim(Game):
    """Take 1 to 3; who takes the last wins. A position is 2 × stones + the player to move."""

    num_players, time_limit, num_actions, observation_shape = 2, 9, 3, ()
    forfeit = key = None

    def observe(self, position):
        return position > 0

    def start(self, key=None):
        return 18

    def legal_action_mask(self, position):
        return jnp.arange(3) < position // 2

    def apply(self, position, action, key=None):
        return position - 2 * (action + 1) ^ 1

    def current_player(self, position):
        return position & 1

    def outcome(self, position):
        over = position < 2
        return Outcome(over * jnp.where(position == jnp.arange(2), -1.0, 1.0), over, over)


def test_mcts_plays_any_two_player_game():
    choice = MCTS(1000).choose(Nim(), np.int32([10, 13, 14]), rng.bits(0, (3,)))
    assert choice.action.tolist() == [0, 1, 2] and (choice.value > 0.5).all()


@dataclass(frozen=True)
class Race(Game):
    """Each move rolls a die for the mover; the first to 12 wins. A position is [X, O, mover]."""

    num_players, deterministic, time_limit, num_actions, observation_shape = 2, False, 24, 2, (3,)

    def start(self, key=None):
        return np.zeros(3, np.uint32)

    def legal_action_mask(self, position):
        return jnp.ones(2, bool)

    def apply(self, position, action, key=None):
        roll = 1 + (action * jax.random.randint(key, (), 0, 6)).astype(jnp.uint32)
        return position.at[position[2]].add(roll).at[2].set(1 - position[2])

    def current_player(self, position):
        return position[2].astype(np.int32)

    def outcome(self, position):
        over = position[:2].max() >= 12
        return Outcome(over * jnp.where(position[:2] >= 12, 1.0, -1.0), over, over)

    def forfeit(self, position):
        return self.outcome(position)

    def observe(self, position):
        return position / np.float32(17)

    def key(self, position):
        return position


def test_chance_in_the_rules_reaches_both_sides_and_every_player():
    game, keys = Versus(Race(), MCTS(30), seat=0), rng.keys(0, 600)
    after = np.asarray(jax.vmap(game.apply)(jax.vmap(game.start)(keys), np.ones(600, int), keys))
    assert set(after[:, 0]) == set(after[:, 1]) == set(range(1, 7))
    assert abs(np.corrcoef(after[:, 0], after[:, 1])[0, 1]) < 0.15
    assert match.play(Race(), MCTS(30), RandomPlayer(), 200).results.mean() > 0.4


def test_a_users_two_player_game_resumes_with_its_opponent_and_is_evaluated(tmp_path):
    def config(episodes, opponent="random"):
        return qtable.QTableConfig(opponent=opponent, episodes=episodes, num_envs=64, table_rows=2)

    first = qtable.train(config(100), tmp_path, game=Race())
    assert qtable.train(config(5000), tmp_path, resume=True, game=Race()).steps > first.steps
    with pytest.raises(InputError, match="another game, board, puzzles or opponent"):
        qtable.train(config(9000, "mcts:2"), tmp_path, resume=True, game=Race())
    report = evaluate(load(tmp_path, game=Race()))
    assert len(report["games"]) == 2000 and 0 < report["win_rate"] < 1


@pytest.mark.parametrize("name", ["solitaire", "jumpin", "connect-four"])
def test_a_wrapper_that_changes_nothing_does_all_that_its_game_does(name):
    game = GameOptions(game=name).build_game()
    position = game.apply(game.start(), game.legal_action_mask(game.start()).argmax())
    given = {"position": position, "action": game.legal_action_mask(position).argmax()}
    given |= {"key": rng.key_of(0), "level": 1.0, "symmetry": np.int32(1), "player": 0}
    given |= {"count": 3, "seed": 0, "after": position}
    asked_of_the_rules = "rules", "for_practice", "goal", "from_text", "afterstate", "chance"
    for member in (x for x in dir(Game) if x[0] != "_" and x not in asked_of_the_rules):
        found, wanted = getattr(Wrapper(game), member), getattr(game, member)
        if callable(wanted):
            arguments = [given[name] for name in inspect.signature(wanted).parameters]
            found, wanted = found(*arguments), wanted(*arguments)
        np.testing.assert_equal(*jax.device_get((found, wanted)), err_msg=member)


def test_a_wrapper_with_its_own_start_is_judged_from_there():
    class Later(Wrapper):
        def start(self, key=None):
            return self.inner.starts[7]

    game = GameOptions(game="jumpin").build_game()
    assert (Later(game).starts == game.starts[7:8]).all() and Later(game).start_names == ["1"]


@pytest.mark.parametrize("seat", [0, 1])
def test_the_wrapper_pays_the_reference_rewards_in_either_seat(seat):
    env = Env(Versus(GAME, RandomPlayer(), seat))
    state, step = jax.vmap(env.init)(rng.keys(0, 512)), jax.jit(jax.vmap(env.step))
    total, moves = np.zeros(512), np.zeros(512)
    for turn in range(1, 11):
        assert (GAME.current_player(state.position)[~state.terminated] == seat).all()
        moves += ~state.terminated
        state = step(state, rng.legal_action(turn, state.legal_action_mask), rng.keys(turn, 512))
        total += state.rewards[:, 0]
    result = np.asarray(GAME.outcome(state.position).rewards[:, seat], int)
    assert state.terminated.all() and set(result) == {-1, 0, 1}
    assert (total == np.array([-10, 50, -50])[result] - (moves - 1)).all()


def test_the_moving_average_holds_the_last_episodes_in_order():
    returns, seen, generator = np.full(5, np.nan, np.float32), [], np.random.default_rng(0)
    for share in (0.2, 0, 0.2, 0.9, 0.3):
        earned, ended = generator.random((3, 4), np.float32), generator.random((3, 4)) < share
        moves = rollout.Transition(*[None] * 5, ended, None, earned)
        returns, seen = remember_returns(returns, moves), [*seen, *earned[ended]]
        np.testing.assert_array_equal(returns, ([np.nan] * 5 + seen)[-5:])


def test_a_run_learns_logs_and_shares_mirror_images(learnt):
    assert learnt.greedy["win_rate"] > 0.7 > 0.15 > learnt.greedy["loss_rate"]
    tags = {"train/moving_average_return", "play/win_rate", "play/draw_rate", "play/loss_rate"}
    assert tags <= read_scalars(learnt.run_dir).keys()
    values = load(learnt.run_dir).q_values(boards("1", "5", "3"))
    assert values.all() and (values[0] == values[1, ::-1]).all()
    assert (values[2] == values[2, ::-1]).all()


def test_python_evaluates_as_the_command_does(hopjax, learnt):
    report = evaluate(load(learnt.run_dir))
    assert report == json.loads(hopjax("evaluate", learnt.run_dir, "--json").stdout)
    assert (len(report["games"]), report["rows"], report["columns"]) == (2000, 4, 5)


def test_the_table_that_a_run_starts_from_stays_the_best_until_it_is_beaten(hopjax, learnt):
    hopjax("export", learnt.run_dir, "--out", "q.dat")
    flags = "--game connect-four --opponent random --num-envs 64 --episodes 20000 --run-dir run"
    harmful = "--start-from q.dat --alpha 1 --gamma 0.01 --epsilon 1"
    shown = hopjax("train-qtable", *flags.split(), *harmful.split()).stdout
    assert "did not better the policy that it started from" in shown
    began, best, final = (
        evaluate(load(*source), opponent=RandomPlayer())["mean_return"]
        for source in (["q.dat"], ["run"], ["run", "latest"])
    )
    assert best == began > final + 3


def test_a_resumed_run_matches_an_unbroken_one(learnt, tmp_path):
    qtable.train(qtable.QTableConfig(**QUICK, episodes=9000), tmp_path)
    again = qtable.train(qtable.QTableConfig(**QUICK, episodes=40_000), tmp_path, resume=True)
    assert (again.steps, again.greedy) == (learnt.steps, learnt.greedy)
    a, b = (load(run.run_dir, "latest").params.values for run in (learnt, again))
    np.testing.assert_array_equal(a, b)


def test_an_exported_table_is_the_reference_format_and_plays_alike(hopjax, learnt):
    for name, opener in ("q_data.dat", open), ("q_data.dat.gz", gzip.open):
        assert hopjax("export", learnt.run_dir, "--format", "pickle", "--out", name).returncode == 0
        with opener(name, "rb") as file:
            table = pickle.load(file)
    assert table[EMPTY + "10000" + "1"] == load(learnt.run_dir).q_values(boards("1"))[0, 1] != 0
    for key, value in table.items():
        rows = "".join(key[i : i + 5][::-1] for i in range(0, 20, 5))
        assert table[rows + str(4 - int(key[20]))] == value and key[int(key[20])] == "0"
    flags = "--opponent", "random", "--episodes", 300, "--json"
    ours, theirs = (
        json.loads(hopjax("evaluate", x, *flags).stdout) for x in (learnt.run_dir, name)
    )
    assert ours == theirs and 0 < ours["blunder_rate"] < 0.5
    assert ours["distinct_games"] == len({tuple(game["moves"]) for game in ours["games"]})


def test_training_starts_from_a_file_whose_mirror_images_disagree(hopjax, tmp_path):
    left, right = EMPTY + "10000", EMPTY + "00001"
    table = {left + "0": -30.0, right + "4": 0, left + "1": 2.0, right + "3": 5.0, right + "0": 7}
    (tmp_path / "q.dat").write_bytes(pickle.dumps(table))
    written = load("q.dat").q_values(boards("1", "5"))
    assert written.tolist() == [[-30, 2, 0, 0, 0], [7, 0, 0, 5, 0]]
    flags = "--game connect-four --opponent random --num-envs 8 --episodes 1 --run-dir run"
    frozen = "--start-from q.dat --alpha 1e-9 --alpha-boost 0"
    assert hopjax("train-qtable", *flags.split(), *frozen.split()).returncode == 0
    assert (tmp_path / "run/curves.png").read_bytes().startswith(b"\x89PNG")
    merged = load("run").q_values(boards("1", "5"))
    np.testing.assert_allclose(merged, [[-30, 2, 0, 0, 7], [7, 0, 0, 2, -30]], atol=1e-4)
    (tmp_path / "q.dat").unlink()
    assert hopjax("train-qtable", "--run-dir", "run", "--resume").returncode == 0


def test_the_references_own_table_is_read_as_written(data):
    path = data / "connect_four/reference_q_data.dat.gz"
    policy, entries = load(path), tables.read_entries(path, GAME)
    found = policy.values_at(entries.positions)[np.arange(len(entries.columns)), entries.columns]
    assert len(found) == 15_205 and (found == entries.values).all() and policy.game.seat == 1


class Call:
    def __reduce__(self):
        return os.mkdir, ("called",)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (pickle.dumps({"0" * 21: Call()}), "is not opened"),
        (pickle.dumps([1.0]), "is not opened"),
        (pickle.dumps({"0" * 21: 1.0})[:-4], "damaged"),
        (gzip.compress(pickle.dumps({"0" * 21: 1.0}))[:-9], "damaged"),
        (pickle.dumps({"0" * 43: 1.0}), "another board"),
        (pickle.dumps({"0" * 12 + "1000" + "2000" + "1": 1.0}), "another board"),  # 5 rows of 4
        (pickle.dumps({"0" * 21: float("nan")}), "NaN"),
        (pickle.dumps({}), "no table"),
        (gzip.compress(bytes(2_000_000)), "over 1 MB"),
    ],
    ids=range(9),
)
def test_a_bad_table_is_refused(refusal, tmp_path, monkeypatch, content, words):
    monkeypatch.setattr(flat_dict, "MAX_BYTES", 1_000_000)
    (tmp_path / "q.dat").write_bytes(content)
    assert words in refusal("evaluate", "q.dat")
    assert not (tmp_path / "called").exists()


@pytest.mark.parametrize("protocol", range(6))
def test_every_protocol_reads_as_pickle_itself_reads_it(tmp_path, protocol):
    numbers = [0, 7, 300, -70_000, 2**40, -(2**100), 0.1, -1e-9, 10.0]
    table = {f"{i:021}": numbers[i % 9] for i in range(4001)}  # several batches and frames
    (tmp_path / "q.dat").write_bytes(pickle.dumps(table, protocol))
    keys, values = flat_dict.read_dict(tmp_path / "q.dat", 21)
    assert keys.tobytes().decode() == "".join(table) and values.tolist() == list(table.values())


@given(st.integers(0, 5), st.integers(0, 200), st.binary(max_size=3))
def test_a_damaged_table_gives_entries_or_a_message(tmp_path_factory, protocol, place, noise):
    whole = pickle.dumps({EMPTY + "10000" + str(i): i * 0.5 or 0 for i in range(5)}, protocol)
    path = tmp_path_factory.getbasetemp() / "damaged.dat"
    path.write_bytes(whole[:place] + noise + whole[place + len(noise) :])
    try:
        keys, values = flat_dict.read_dict(path, 21)
    except (InputError, flat_dict.KeyLengthError):
        assert path.read_bytes() != whole
        return
    # What is read is what the opcodes say, by the standard library's reading of them.
    items = [
        x for op, x, _ in pickletools.genops(path.read_bytes()) if op.stack_after and x is not None
    ]
    assert [key.tobytes().decode() for key in keys] == items[::2]
    np.testing.assert_array_equal(values, np.float64(items[1::2]))


def test_match_shows_one_game_with_its_values(hopjax, refusal, learnt):
    report = json.loads(hopjax("match", "perfect", learnt.run_dir, "--games", 1, "--json").stdout)
    assert report["values"][0] == 0 and len(report["values"]) == len(report["moves"])
    assert GAME.is_over(boards("".join(report["moves"])))
    assert (
        "1. X (perfect) plays column" in hopjax("match", "perfect", "random", "--games", 1).stdout
    )
    assert "Draws   100.00%" in hopjax("match", "perfect", "perfect").stdout
    assert "learnt to move second" in refusal("match", learnt.run_dir, "random")
    assert "4 rows, not 6" in refusal("match", "random", learnt.run_dir, "--rows", 6)
    assert "playouts" in refusal("match", "mcts:0", "random")
    assert "not random, mcts:N" in refusal("match", "randon", "random")


def test_play_replies_warns_and_undoes(hopjax, monkeypatch, tmp_path, learnt):
    (tmp_path / "late.txt").write_text("121212")
    monkeypatch.setattr("sys.stdin", io.StringIO("9\nhint\n5\nundo\n1\n1\n"))
    shown = hopjax(
        "play", "connect-four", "late.txt", "--rows", 4, "--opponent", "perfect", "--warn"
    ).stdout
    expected = "not a column", "Hint: 1.", "O plays column 2", "threw away a win", "X has won"
    places = [shown.index(words) for words in (*expected, "after the end")]
    assert places == sorted(places)
    monkeypatch.setattr("sys.stdin", io.StringIO("3\n"))
    reply = load(learnt.run_dir).choose(GAME, batch_of_one(GAME.apply(GAME.start(), 2)), None)
    shown = hopjax("play", "connect-four", "--opponent", learnt.run_dir).stdout
    assert f"O plays column {reply.action[0] + 1}" in shown


def test_what_a_policy_cannot_know_is_refused(hopjax, refusal, tmp_path, learnt):
    (tmp_path / "u.txt").write_text(".....\n..X..\n.XX..\n.OO..\n")
    assert "no order of moves" in refusal("evaluate", learnt.run_dir, "--positions", "u.txt")
    with pytest.raises(InputError, match="other player's turn"):
        load(learnt.run_dir).best_move("12")
    (tmp_path / "q.dat").write_bytes(pickle.dumps({EMPTY + "100000": 1.0}))
    flags = "--game connect-four --seat first --start-from q.dat"
    assert "change --seat" in refusal("train-qtable", *flags.split())

"""Self-play, and search with an agent."""

import io
import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest
import safetensors.numpy
import torch
from test_answers import Arbitrary, random_positions
from tic_tac_toe import TicTacToe

import hopjax as api
from hopjax import cli, load
from pgx_like.connect_four import ConnectFour
from pgx_like.errors import InputError
from pgx_like.geometry.grids import SYMMETRIES
from pgx_like.opponent import RandomPlayer, Versus
from pgx_like.pgx import make
from pgx_like.solvers.perfect import column_scores
from train import selfplay, sweep
from train.afterstates import backup
from train.afterstates.survey import survey
from train.configs.selfplay import SelfPlayConfig
from train.data import arena
from train.data.rollout import Transition
from train.export import onnx as onnx_export
from train.export import torch as torch_export
from train.networks.dense import MLP
from train.networks.planes import Planes
from train.networks.tuples import TupleNetwork
from train.networks.values import DenseValue
from train.runner import checkpoints, setup
from train.runner.events import read_scalars
from train.search import puct
from train.search.policy import Policy

SMALL, ROOT = ConnectFour(), Path(__file__).parent.parent


def stacked(positions):
    return jax.tree.map(lambda *x: np.array(x), *positions)


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("selfplay")
    flags = "--schedule-steps", "600000", "--ladder", "random", "--run-dir", str(folder)
    assert cli.run(["train-selfplay", *flags]) == 0
    return folder


def test_it_learns_both_seats_and_logs_its_strength(hopjax, learnt):
    curves = read_scalars(learnt)
    mistakes = list(curves["score/mistake_rate"].values())
    ratings = list(curves["score/elo"].values())
    assert ratings[-1] > max(ratings[0], 200)
    assert (
        mistakes[-1] < min(mistakes[0] / 2, 0.2) and [*curves["ladder/random"].values()][-1] > 0.85
    )
    for seat in "first", "second":
        flags = "--opponent", "random", "--seat", seat, "--episodes", 128, "--json"
        report = json.loads(hopjax("evaluate", learnt, *flags).stdout)
        assert report["win_rate"] > 0.7 and report["loss_rate"] < 0.02


def test_the_mistake_rate_is_the_same_by_a_files_answers_and_by_the_solver(hopjax, learnt):
    lines, rows = [a + b + c for a in "123" for b in "12345" for c in "12345"], ["set,moves,best"]
    for line in lines:
        best = api.solve("connect-four", line, rows=4, columns=5).best
        rows.append(f"{line[0]},{line},{''.join(map(str, best))}")
    Path("a.csv").write_text("\n".join(rows))
    Path("b.txt").write_text("\n".join(lines))
    a, b = (
        json.loads(hopjax("evaluate", learnt, "--positions", x, "--json").stdout)
        for x in ("a.csv", "b.txt")
    )
    moves = api.load(learnt).best_moves(lines, search=0)
    wrong = [move not in row.split(",")[2] for move, row in zip(moves, rows[1:], strict=True)]
    assert a["mistake_rate"] == b["mistake_rate"] == np.mean(wrong)
    assert a["mistake_rate_by_set"]["2"] == np.mean(wrong[25:50])


def test_a_footer_changes_no_figure_and_a_row_without_its_best_is_named(hopjax, refusal, learnt):
    def table(footer):
        Path("a.csv").write_text(f"set,moves,best\nA,1,12345\nB,11,12345\n{footer}")
        return "evaluate", learnt, "--positions", "a.csv", "--json"

    clean = json.loads(hopjax(*table("")).stdout)
    assert clean["mistake_rate_by_set"] == {"A": 0, "B": 0}
    for footer in "Total: 2,,", "Total: 2", ",,", "Total,two,":
        assert json.loads(hopjax(*table(footer)).stdout) == clean
    for footer in "Total,2,", "Total,2", "Total,,2":
        assert "line 4" in refusal(*table(footer))


def test_best_move_takes_a_flat_list_and_no_moves(learnt):
    policy = load(learnt)
    flat = [0] * 10 + [2, 2, 2, 0, 0] + [1, 1, 1, 0, 0]
    assert policy.best_move(flat, search=0) == "4"
    assert policy.best_moves([flat, flat], search=0) == ["4", "4"]
    assert (policy.q_values("") == policy.q_values([0] * 20)).all()


@pytest.mark.parametrize(("seat", "words"), [("first", "O plays"), ("second", "X plays")])
def test_it_plays_a_person_from_either_seat(hopjax, monkeypatch, learnt, seat, words):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n"))
    assert (
        words
        in hopjax(
            "play", "connect-four", "--opponent", learnt, "--seat", seat, "--search", 8
        ).stdout
    )


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("train-selfplay --game solitaire", "use train-dqn"),
        ("train-selfplay --game pgx:minatar-breakout", "hides"),
        ("train-selfplay --game pgx:kuhn_poker", "hidden"),
        ("train-selfplay --channels 100000000", "GB of memory"),
        ("train-selfplay --opponent random", "--ladder"),
        ("train-selfplay --symmetries diagonal", "square board"),
        ("train-selfplay --symmetries left-turn", "whatever two of them make"),
        ("train-selfplay --approximator mlp --channels 8", "would do nothing"),
        ("play connect-four --opponent RUN --rows 6 --columns 7", "trained with 4 rows"),
        ("match RUN random --game pgx:tic_tac_toe", "plays connect-four"),
        ("match random random --search 5", "trained player"),
        ("evaluate RUN --search 30001", "30,000"),
    ],
)
def test_what_it_cannot_serve_is_refused(refusal, learnt, command, words):
    assert words in refusal(*(learnt if word == "RUN" else word for word in command.split()))
    assert not Path("logs").exists()


@dataclass(frozen=True)
class Hidden(TicTacToe):
    has_perfect_information = False


def test_a_game_that_hides_something_is_refused(tmp_path):
    with pytest.raises(InputError, match="hides"):
        selfplay.train(run_dir=tmp_path, game=Hidden())


@dataclass(frozen=True)
class Nim(TicTacToe):
    """Take 1 to 3 of 14 sticks, and after taking 2, move again. Whoever takes the last wins."""

    num_actions, observation_shape, time_limit = 3, (15,), 14

    def start(self, key=None):
        return jnp.array([14, 0, 0], jnp.int32)  # sticks, who is to move, who moved last

    def current_player(self, position):
        return position[1]

    def legal_action_mask(self, position):
        return np.arange(3) < position[0]

    def apply(self, position, action, key=None):
        return jnp.stack([position[0] - action - 1, position[1] ^ (action != 1), position[1]])

    def observe(self, position):
        return np.arange(15) == position[0]

    def outcome(self, position):
        result = jnp.where(np.arange(2) == position[2], 1.0, -1.0) * (position[0] == 0)
        return (
            TicTacToe()
            .outcome(jnp.zeros(9, jnp.int8))
            ._replace(rewards=result, terminated=position[0] == 0)
        )


@cache
def nim_wins(sticks, taken):
    left = sticks - taken
    return not left or any(nim_wins(left, n) for n in range(1, min(left, 3) + 1)) == (taken == 2)


@pytest.mark.slow
def test_an_mlp_learns_a_game_with_extra_turns_and_a_resumed_run_is_the_same(tmp_path):
    config = SelfPlayConfig(schedule_steps=200_000, num_envs=128, rounds_per_chunk=25, score=False)
    selfplay.train(config, tmp_path / "whole", game=Nim())
    selfplay.train(replace(config, total_steps=100_000), tmp_path / "parts", game=Nim())
    selfplay.train(
        replace(config, total_steps=200_000), tmp_path / "parts", game=Nim(), resume=True
    )
    whole, parts = (checkpoints.load(tmp_path / name).arrays for name in ("whole", "parts"))
    jax.tree.map(np.testing.assert_array_equal, whole, parts)

    positions = np.array([[n, player, 0] for n in range(3, 15) for player in (0, 1)], np.int32)
    truth = np.array([[nim_wins(n, taken) for taken in (1, 2, 3)] for n, _, _ in positions])
    policy = api.load(tmp_path / "whole", game=Nim())
    assert ((policy.q_values(positions) > 0) == truth).all()
    blank = replace(policy, params=policy.network.initial_params(Nim(), 0))
    found = puct.search(blank, 600, positions)
    assert found.is_proved.all() and (found.value == 2 * truth.any(axis=1) - 1).all()


def test_lambda_returns_follow_the_game_until_they_are_cut():
    best, chosen, onward = np.float32([[0.2, 0.5, 0.1, 1], [0.1, 0.5, -0.6, 1], [-1, 1, 0, 0]])[
        ..., None
    ]
    no = np.zeros((4, 1), bool)
    moves = backup.Move(None, chosen, 0.5 * abs(onward), no - 1.0, best - chosen, onward)
    moved = Transition(None, None, 0 * best, None, no, no, None, None)
    returns = backup.back_up(moved, moves, gamma=1, highest=1).values[:, 0]
    second = 0.5 + 0.5 * (0.1 - 0.5)
    np.testing.assert_allclose(returns, [0.2 + 0.5 * (-second - 0.1), second, 0.1, 1], atol=1e-6)


def test_moves_are_drawn_by_their_softmax_and_never_an_illegal_one():
    logits = np.repeat(np.float32([[-np.inf], [0], [np.log(3)], [-np.inf]]), 20_000, axis=1)
    counts = np.bincount(selfplay.draw(logits, np.uint32(0)), minlength=4)
    assert counts[0] == counts[3] == 0 and abs(counts[1] - 5000) < 250


@pytest.mark.parametrize("agent", ["tuples", "one seat"])
def test_what_the_search_proves_is_true_and_it_acts_on_it(agent):
    positions = stacked(random_positions(SMALL, 300))
    network = TupleNetwork((4, 5), (), "drop", MLP((4, 1))) if agent == "tuples" else Arbitrary()
    game = SMALL if agent == "tuples" else Versus(SMALL, RandomPlayer())
    found = puct.search(Policy(game, network, network.initial_params(SMALL, 0)), 300, positions)
    truth = np.asarray(column_scores(SMALL, positions))
    played, best, proved = (
        truth[range(300), found.action],
        np.sign(truth.max(axis=1)),
        found.is_proved,
    )
    assert 90 < proved.sum() < 300 and set(best[proved]) == {-1, 0, 1}
    assert (found.value == best)[proved].all() and (np.sign(played) == best)[proved].all()
    wins_now = truth.max(axis=1) == 20 - np.bitwise_count(positions.filled)
    assert (played == truth.max(axis=1))[wins_now].all()


@dataclass(frozen=True)
class Mirrored(TicTacToe):
    action_permutations = np.array([range(9), [2, 1, 0, 5, 4, 3, 8, 7, 6]], np.int32)

    def transform(self, position, symmetry):
        return position[jnp.asarray(self.action_permutations)[symmetry]]


def test_tuples_and_symmetries_come_from_the_games_shape_and_declarations():
    assert survey(SMALL)[3:] == (True, "drop", ("left-right",), None, False)
    assert survey(Mirrored())[3:] == (True, "none", ("left-right",), None, True)
    # 69 lines of four and 30 squares, where a mirror pairs all but the centre column's 3 lines.
    tuples = TupleNetwork((6, 7), ("left-right",), "drop", MLP((1, 1))).tuples
    assert len({frozenset(x) for x in tuples.reshape(-1, 4).tolist()}) == 69 + 30
    assert len(tuples) == 52 and int((tuples.ravel() * np.arange(tuples.size)).sum()) == 1_815_266


def test_a_wide_hexagonal_game_gets_rhombi_that_hold_each_bridge_and_learn_together():
    given = SelfPlayConfig(game="pgx:hex", td_lambda=0.6)
    learner = setup.build_learner(setup.settle(SelfPlayConfig, given, None, None, None))
    config, network = learner.config, learner.network
    assert (config.td_lambda, config.width) == (0.6, 4) and config.shared_rate and config.policy
    held = {frozenset(x) for x in network.tuples.reshape(-1, 4).tolist()}
    near = [60 + step for step in (-11, -10, 1, 11, 10, -1)]  # round the centre
    assert all(
        {60, a, b, a + b - 60} in held for a, b in zip(near, near[1:] + near[:1], strict=True)
    )

    params = network.initial_params(learner.game, 0)
    grads = jax.tree.map(np.zeros_like, params)
    grads["tables"][5, 7, 0] = 3
    optimizer = learner.optimizer(config.hyperparams._replace(learning_rate=-1.0))
    steps = jax.jit(lambda: optimizer.update(grads, optimizer.init(params))[0])()
    expected = config.shared_rate * (network.outline_of == network.outline_of[5])
    expected[5] += 1  # RMSProp's first step is 1
    np.testing.assert_allclose(steps["tables"][:, 7, 0], expected * config.table_rate, rtol=1e-4)
    assert np.count_nonzero(steps["tables"]) == np.count_nonzero(expected) < len(expected) / 2


def documented_value():
    text = (ROOT / "docs/export.md").read_text()
    scope = {}
    exec(text[text.index("import torch\n\n\ndef value(") :].partition("```")[0], scope)
    return scope["value"]


@pytest.mark.parametrize("kind", ["drop", "legal", "mlp", "planes"])
def test_exports_give_the_networks_values(kind):
    game = make("tic_tac_toe") if kind == "legal" else SMALL
    if kind == "mlp":
        network = DenseValue(MLP((41, 8, 1), True))
    elif kind == "planes":
        planes = Planes((4, 5, 2), (0, 1), (0, 1, 1, 0, 2, 2, 3, 3), ())
        network = TupleNetwork((4, 5), (), "none", MLP((4, 8, 1)), planes=planes)
    else:
        symmetries = SYMMETRIES if kind == "legal" else ("left-right",)
        network = TupleNetwork(game.observation_shape[:2], symmetries, kind, MLP((4, 8, 1)))
    params = jax.tree.map(lambda x: x * (10 if x.ndim == 3 else 2), network.initial_params(game, 0))
    positions, policy = stacked(random_positions(SMALL, 12)), Policy(game, network, params)
    if kind == "legal":  # as in Othello, where not every empty cell is a move
        positions = arena.play_randomly(game, 12).last
        positions = positions.replace(
            legal_action_mask=positions.legal_action_mask & (np.arange(9) % 2 == 1)
        )
    expected = jax.jit(lambda: network.values(game, params, positions))()
    inputs = {
        "observation": np.float32(game.observe(positions)).reshape(12, -1),
        "mask": np.asarray(game.legal_action_mask(positions)),
        "player": np.int64(game.current_player(positions)),
    }
    (found,) = onnxruntime.InferenceSession(onnx_export.write(policy)).run(None, inputs)
    file = torch.load(io.BytesIO(torch_export.write(policy)), weights_only=True)
    by_torch = documented_value()(file, *map(torch.tensor, inputs.values()))
    assert np.std(expected) > 0.01
    np.testing.assert_allclose([found, by_torch], [expected] * 2, atol=1e-5)


def test_the_export_command_writes_the_same_tensors_in_each_format(hopjax, refusal, learnt):
    for name in "a.pt", "a.safetensors":
        assert hopjax("export", learnt, "--out", name).returncode == 0
    tensors = torch.load("a.pt", weights_only=True)["value_network"]
    jax.tree.map(
        np.testing.assert_array_equal, dict(tensors), safetensors.numpy.load_file("a.safetensors")
    )
    assert "run's folder" in refusal("evaluate", "a.pt")


def test_a_sweeps_member_resumes_with_the_ladder_that_was_fitted_to_it(learnt):
    resumed = sweep._alone(SelfPlayConfig(num_seeds=2), {"seed": 0}, learnt, None, None)
    assert resumed.ladder == ("random",) and resumed.width is None


def test_among_many_actions_the_legal_ones_get_the_same_values(monkeypatch):
    network = DenseValue(MLP((19, 8, 1)))
    game, boards = TicTacToe(), np.int8([[1, -1, 0, 0, 1, 0, 0, -1, 0], [0] * 9])
    params = network.initial_params(game, 0)
    expected = network.scores(game, params, boards)
    monkeypatch.setattr("train.networks.values.MANY_ACTIONS", 4)
    found = network.scores(game, params, boards)
    np.testing.assert_allclose(found[boards == 0], expected[boards == 0], atol=1e-6)


def test_a_chunk_has_no_loop_of_unknown_length_so_a_gpu_waits_for_nothing():
    learner = setup.build_learner(setup.settle(SelfPlayConfig, None, None, None, None))
    program = str(jax.make_jaxpr(learner.chunk)(learner.init()))
    assert "scan[" in program and "while[" not in program and "cond[" not in program

"""The DQN from many starts and on every game, and what is scored against the solver."""

import json
from dataclasses import replace
from functools import cache

import jax
import numpy as np
import pytest
from flax import linen as nn

from hopjax import load
from pgx_like import GameOptions, rng
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.notation.solitaire import read_moves
from pgx_like.solitaire import Solitaire
from pgx_like.solvers import peg_scoring
from pgx_like.solvers.solitaire import Solver
from train import dqn, presets
from train.dqn import DQNConfig
from train.networks.dense import MLP
from train.networks.values import DenseValue
from train.runner.events import read_scalars
from train.runner.setup import build_learner
from train.search import beam
from train.search.policy import Policy

SMALL = {"board": "OOOO\nOOOO\n.OOO\nOOOO\n", "finish": "any"}
GAME = GameOptions(**SMALL).build_game()
QUICK = {"hidden_sizes": (64,), "num_envs": 256, "updates_per_round": 8, "learning_rate": 1e-2}


def children(game, position):
    legal = np.flatnonzero(game.legal_action_mask(position)).tolist()
    return {action: game.apply(position, action) for action in legal}


@cache
def can_win(word):
    position = np.uint32([word])
    following = children(GAME, position).values()
    return bool(GAME.outcome(position).won) or any(can_win(int(p[0])) for p in following)


@pytest.fixture(scope="module")
def general(tmp_path_factory):
    config = presets.dqn("general", **SMALL, **QUICK, schedule_steps=300_000, score=True)
    return dqn.train(config, tmp_path_factory.mktemp("general"))


@pytest.mark.parametrize(
    ("options", "more"),
    [
        ({"board": "OOOO\nOOOO\nO.OO\n", "finish": "any"}, {}),
        (
            {"game": "jumpin", "puzzles": ".B.M.\n....M\n....B\n....M\n....B\n"},
            {"episode_limit": 16, "value_unit": 2.0, "dueling": True, "priority_exponent": 0.5},
        ),
    ],
)
@pytest.mark.slow
def test_the_learner_converges_to_the_true_q_values_across_a_time_limit_too(options, more):
    game = GameOptions(**options).build_game()
    settings = {"epsilon_start": 1, "epsilon_end": 1, "gamma": 0.9, "learning_rate": 5e-3}
    sizes = {"num_envs": 256, "batch_size": 128, "updates_per_round": 32, "hidden_sizes": (64, 64)}
    length = {"schedule_steps": 4096 * 200, "rounds_per_chunk": 200}
    learner = build_learner(
        DQNConfig(elite_episodes=0, **settings, **sizes, **length, **more), game
    )
    state, _ = jax.jit(learner.chunk)(learner.init())

    edges, waiting = {}, [game.start()]
    while waiting:
        position = waiting.pop()
        if bytes(position) not in edges:
            found = {} if game.outcome(position).terminated else children(game, position)
            edges[bytes(position)] = {
                a: (bytes(p), game.outcome(p).rewards[0]) for a, p in found.items()
            }
            waiting += found.values()
    q = {key: {} for key in edges}
    for _ in range(100):  # value iteration
        q = {
            key: {a: r + 0.9 * max(q[to].values(), default=0) for a, (to, r) in moves.items()}
            for key, moves in edges.items()
        }

    moves = jax.device_get(state.replay.transitions)
    checked = (
        moves.done & ~moves.terminated if more else moves.episode_length > 0
    )  # just the cut ones
    positions, actions = moves.position[checked][::5], moves.action[checked][::5]
    truth = np.array([q[bytes(p)][a] for p, a in zip(positions, actions, strict=True)])
    learnt = learner.q_value(state.weights.params, positions, actions)
    assert len(truth) > 100 and np.abs(learnt - truth).mean() < 0.02 * np.ptp(truth)


def test_practice_starts_can_be_won_and_grow_with_the_level():
    make = jax.jit(jax.vmap(GAME.practice_start, (0, None)))
    easy, hard = (np.asarray(make(rng.keys(0, 300), level)) for level in (0.1, 1.0))
    assert set(GAME.count_pegs(easy)) == {2, 3} and GAME.count_pegs(hard).max() > 9
    assert all(can_win(word) for word in hard[:, 0].tolist())
    on_lines = peg_scoring.solvable_positions(GAME, 5)
    assert all(can_win(word) for word in GAME.restart(on_lines)[:, 0].tolist())


def test_tied_weights_value_all_images_alike_and_every_legal_move_is_valued():
    game, network = Solitaire(), DenseValue(MLP((49, 16, 8, 1)), 1, tied=True)
    params = jax.tree.map(lambda x: 3 * x, network.initial_params(game, 0))
    positions = peg_scoring.solvable_positions(game, 10)
    legal = game.legal_action_mask(positions)
    values = Policy(game, network, params).q_values(positions)
    boards, actions = np.nonzero(legal)
    after = game.observe(game.apply(positions[boards], actions))
    expected = network.mlp.apply(network.untie(game, params), after)[:, 0]
    np.testing.assert_allclose(values[legal], expected, atol=1e-5)
    assert np.std(expected) > 0.01
    for symmetry, permutation in enumerate(game.action_permutations):
        images = Policy(game, network, params).q_values(game.transform(positions, symmetry))
        np.testing.assert_allclose(images[:, permutation], values, atol=1e-5)


def test_scoring_agrees_with_a_plain_search():
    generator, lines, kept = np.random.default_rng(0), [], []
    starts = np.vstack([peg_scoring.solvable_positions(GAME, 4), np.uint32([[0b1001]])])
    for position in starts:
        lines.append([])
        while options := children(GAME, position):
            lines[-1].append(int(generator.choice(list(options))))
            before, position = position, options[lines[-1][-1]]
            kept += [can_win(int(position[0]))] * can_win(int(before[0]))
    report = peg_scoring.score(GAME, starts, lines)
    assert report["solvable"] == len(starts) - 1 and report["win_rate_by_pegs"]["2"] == 1
    assert report["blunder_rate"] == pytest.approx(1 - np.mean(kept))
    assert report["solvable_win_rate"] == pytest.approx(1 - kept.count(False) / (len(starts) - 1))


def test_scoring_by_search_agrees_with_plain_search_on_the_english_board(monkeypatch):
    game, generator = Solitaire(), np.random.default_rng(0)
    monkeypatch.setattr(peg_scoring._solver(game).table.__class__, "is_built", False)

    def wins(position):
        return bool(game.outcome(position).won) or any(map(wins, children(game, position).values()))

    starts, lines, kept = [], [], []
    for holes in "d5 d6", "d2 d3 c3 e3 d4 d5", "d2 c3 d3 e3 b4 c4 d4 e4 f4", "a3 g5":
        starts.append(position := game.pack(np.isin(game.board.names, holes.split())))
        lines.append([])
        while options := children(game, position):
            lines[-1].append(int(generator.choice(list(options))))
            before, position = position, options[lines[-1][-1]]
            kept += [wins(position)] * wins(before)
    report = peg_scoring.score(game, np.array(starts), lines)
    assert report["solvable"] == sum(map(wins, starts)) > 0
    assert report["blunder_rate"] == pytest.approx(1 - np.mean(kept)) and not all(kept)


def test_the_general_preset_wins_from_anywhere_and_logs_its_score(hopjax, general):
    curves = read_scalars(general.run_dir)
    scores = list(curves["score/solvable_win_rate"].values())
    assert scores[-1] > 0.8  # an untrained network wins 0.1 to 0.3
    assert {"score/blunder_rate", "win_rate_by_pegs/09"} <= set(curves)
    flags = general.run_dir, "--score", "--checkpoint", "latest", "--json"
    assert json.loads(hopjax("evaluate", *flags).stdout)["win_rate"] == pytest.approx(scores[-1])
    assert json.loads(hopjax("evaluate", *flags, "--beam", 16).stdout)["win_rate"] == 1
    assert "Pegs    Wins" in hopjax("evaluate", general.run_dir, "--score").stdout
    assert not load(general.run_dir).knows_one_line


def test_a_wide_beam_finds_every_win_with_no_guidance_and_a_narrow_one_is_greedy(general):
    starts, policy = peg_scoring.solvable_positions(GAME, 3), load(general.run_dir)
    narrow = beam.search(GAME, policy.guide, starts, 1)
    greedy = policy.play(starts)
    won = np.flatnonzero(greedy.metrics["win_rate"])
    assert len(won) > 20 and all(narrow[i] == (greedy.lines()[i], True) for i in won)
    blind = beam.search(
        GAME, beam.Guide(lambda x: np.zeros((len(x), GAME.num_actions))), starts, 5000
    )
    for position, line in zip(starts, blind, strict=True):
        for action in line.actions:
            position = children(GAME, position)[action]
        assert GAME.outcome(position).won and line.wins


def test_test_starts_can_be_won_and_leave_fewer_winning_moves_than_practice_starts():
    assert all(can_win(word) for word in GAME.test_starts(200, 0)[:, 0].tolist())
    game = Solitaire()
    tests = game.test_starts(512, 0)
    practice = np.asarray(Game.test_starts(game, 2000, 0))
    assert set(game.count_pegs(tests)) >= set(range(2, 30))
    assert not np.array_equal(tests, game.test_starts(512, 1))

    def winning_moves(starts):
        middle = starts[abs(game.count_pegs(starts) - 12) <= 1][:16]
        after = [child for position in middle for child in children(game, position).values()]
        return sum(answer.solvable for answer in Solver(game).solve_all(after)) / len(middle)

    assert winning_moves(tests) < winning_moves(practice) * 2 / 3


def test_a_general_run_reports_its_best_policy_on_new_starts_by_count(hopjax, general):
    policy = load(general.run_dir)
    starts = np.vstack([GAME.starts, GAME.test_starts(2048, seed=1)])
    wins = policy.play(starts).metrics["win_rate"].sum()
    assert (
        f"{wins:,} of 2,049" in hopjax("train-dqn", "--run-dir", general.run_dir, "--resume").stdout
    )


def test_positions_come_from_a_file_and_unsolvable_ones_do_not_count(hopjax, general, tmp_path):
    (tmp_path / "p.txt").write_text(
        "# easy\nOO..\n....\n....\n....\n\n# lost\nO..O\n....\n....\n....\n"
    )
    flags = general.run_dir, "--positions", "p.txt"
    report = json.loads(hopjax("evaluate", *flags, "--json").stdout)
    assert report["games"] == [
        {"name": "easy", "won": True, "moves": ["a1-c1"]},
        {"name": "lost", "won": False, "moves": []},
    ]
    assert (report["win_rate"], report["solvable_win_rate"]) == (0.5, 1)
    assert "1. a1-c1" in hopjax("evaluate", *flags, "--render", "--beam", 2).stdout


def test_sampled_lines_win_and_differ_up_to_symmetry(hopjax, refusal, general, tmp_path):
    (tmp_path / "p.txt").write_text("....\n.OO.\n.OO.\n....\n")
    flags = general.run_dir, "--samples", 3000, "--json"
    report = json.loads(hopjax("evaluate", *flags, "--out", "lines.txt").stdout)
    lines = (tmp_path / "lines.txt").read_text().splitlines()
    assert len(set(lines)) == len(lines) == report["distinct_lines"] > 100
    for line in lines[::20]:
        assert len(read_moves(GAME, GAME.start(), line)) == GAME.horizon
    cold = json.loads(hopjax("evaluate", *flags, "--temperature", 0).stdout)
    assert cold["distinct_lines"] == 1

    def count(position):
        return GAME.outcome(position).won + sum(map(count, children(GAME, position).values()))

    square = json.loads(hopjax("evaluate", *flags, "--positions", "p.txt", "--epsilon", 1).stdout)
    assert square["distinct_lines"] * 8 == count(GAME.pack(np.isin(range(16), [5, 6, 9, 10])))
    assert "--samples" in refusal("evaluate", general.run_dir, "--temperature", 2)


def test_one_network_learns_a_set_of_jumpin_puzzles(hopjax, tmp_path):
    hopjax("generate", "--length", 3, "--max-length", 8, "--count", 6, "--out", "p.txt")
    flags = "--game jumpin --puzzles p.txt --schedule-steps 250000 --hidden-sizes 64 --run-dir run"
    report = json.loads(hopjax("train-dqn", *flags.split(), "--json").stdout)
    assert report["won"] and report["mean_excess"] < 1
    assert "solves 6 of 6" in hopjax("evaluate", "run", "--positions", "p.txt", "--beam", 4).stdout


@pytest.mark.slow
def test_the_same_learner_plays_connect_four_without_raised_targets(hopjax, tmp_path):
    config = DQNConfig(game="connect-four", opponent="random", schedule_steps=400_000, score=True)
    result = dqn.train(config, tmp_path / "run")
    assert not config.elite_episodes and result.greedy["win_rate"] > 0.85
    assert 0 < list(read_scalars(result.run_dir)["score/blunder_rate"].values())[-1] < 0.5
    (tmp_path / "p.txt").write_text("1212123\n")
    report = json.loads(hopjax("evaluate", "run", "--positions", "p.txt", "--json").stdout)
    assert report["loss_rate"] < 0.5 and len(report["games"]) == 2000


class Gated(nn.Module):
    actions: int

    @nn.compact
    def __call__(self, x):
        return 20 * nn.Dense(self.actions)(nn.glu(nn.Dense(64)(nn.LayerNorm()(x))))


def test_a_users_own_module_trains_and_loads(refusal, tmp_path):
    network = Gated(GAME.num_actions)
    result = dqn.train(DQNConfig(**SMALL, num_envs=256), tmp_path / "run", network=network)
    assert result.won and load("run", network=network).play(GAME.starts).lines() == result.lines
    assert "its own network, 'Gated'" in refusal("evaluate", "run")
    with pytest.raises(InputError, match="must give 32 values"):
        dqn.train(DQNConfig(**SMALL), tmp_path / "other", network=Gated(3))


@pytest.mark.parametrize(
    "setting", [{"dueling": True}, {"afterstate": True}, {"hidden_sizes": (8,)}]
)
def test_a_setting_of_the_built_in_network_is_refused_beside_a_users_own(setting, tmp_path):
    config = DQNConfig(**SMALL, **setting, elite_episodes=0)
    with pytest.raises(InputError, match="would do nothing, as the network is your own"):
        dqn.train(config, tmp_path / "run", network=Gated(GAME.num_actions))
    assert not list(tmp_path.iterdir())


def test_a_presets_own_setting_yields_to_a_users_network_and_the_run_resumes(tmp_path):
    config = presets.dqn("general", **SMALL, num_envs=64, rounds_per_chunk=1, total_steps=1)
    config, network = replace(config, seed=1), Gated(GAME.num_actions)
    steps = dqn.train(config, tmp_path, network=network).steps
    assert not json.loads((tmp_path / "config.json").read_text())["config"]["afterstate"]
    assert dqn.train(config, tmp_path, resume=True, network=network).steps == steps
    with pytest.raises(InputError, match="`dueling` would do nothing"):
        dqn.train(DQNConfig(game="connect-four", dueling=True), tmp_path / "other", network=network)


def test_a_policy_of_one_line_says_so(hopjax, winner):
    assert "--preset general" in hopjax("export", winner["run_dir"], "--out", "a.pt").stderr
    assert (
        "--preset general" in hopjax("train-dqn", "--run-dir", winner["run_dir"], "--resume").stdout
    )


def test_a_schedule_has_as_many_updates_with_more_environments():
    for game, moves in ("solitaire", 128), ("jumpin", 1024), ("connect-four", 256):
        configs = [presets.dqn("general", game=game, num_envs=n) for n in (64, 1024, 65_536)]
        assert {round(c.num_envs * c.round_length / c.round_updates) for c in configs} == {moves}


def test_flags_are_checked_against_the_preset_and_not_the_defaults(hopjax, refusal, tmp_path):
    flags = "--preset general --tie-weights --start c3 --finish c3 --hidden-sizes 8 --run-dir run"
    done = hopjax("train-dqn", *flags.split(), "--total-steps", 1, "--rounds-per-chunk", 1)
    assert done.returncode == 0 and "--score" not in done.stdout
    for out in ("a.pt", "a.onnx"):
        assert hopjax("export", "run", "--out", out).returncode == 0
    assert not (tmp_path / "a.onnx").read_bytes().startswith(b"PK")
    assert hopjax("evaluate", "a.pt", "--json").stdout == hopjax("evaluate", "run", "--json").stdout
    assert "other programs" in refusal("evaluate", "a.onnx")

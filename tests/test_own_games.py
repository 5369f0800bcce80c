"""A user's own game, and Pgx's, in every command."""

import io
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pgx
import pytest
from tic_tac_toe import TicTacToe

from hopjax import load
from pgx_like import GameOptions, rng
from pgx_like.core import Env
from pgx_like.game import Game, Outcome
from pgx_like.opponent import RandomPlayer, Versus
from pgx_like.render.observation import draw_observation
from train import dqn, match, qtable
from train.evaluate import evaluate
from train.mcts import MCTS
from train.runner import checkpoints, setup
from train.runner.engine import Engine
from train.runner.setup import build_learner, settle

EXAMPLES = Path(__file__).parent.parent / "examples"
NOUGHTS = "--game", f"{EXAMPLES / 'tic_tac_toe.py'}:TicTacToe"
LIGHTS = "--game", f"{EXAMPLES / 'lights_out.py'}:LightsOut"
TINY = "--num-envs", 64, "--round-moves", 256, "--rounds-per-chunk", 2, "--hidden-sizes", 8


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return qtable.train(run_dir=tmp_path_factory.mktemp("table"), game=TicTacToe()).run_dir


def chance_of_losing(policy):
    """Exactly, as X against random play: every line is followed."""
    game, chances, lost = TicTacToe(), np.ones(1), 0
    positions = np.zeros((1, 9), np.int8)
    for ply in range(9):
        if ply % 2:
            boards, actions = np.nonzero(positions == 0)
            positions, chances = positions[boards], chances[boards] / (9 - ply)
        else:
            actions = np.where(positions == 0, policy.values_at(positions), -np.inf).argmax(axis=1)
        positions[np.arange(len(positions)), actions] = 1 - ply % 2 * 2
        rewards, over, _ = jax.device_get(jax.vmap(game.outcome)(positions))
        lost += chances[rewards[:, 0] < 0].sum()
        positions, chances = positions[~over], chances[~over]
    return lost


@pytest.mark.slow
def test_both_learners_all_but_never_lose_at_tic_tac_toe(hopjax, table):
    done = hopjax("train-dqn", *NOUGHTS, "--schedule-steps", 600_000)
    (run,) = Path("logs").glob("tictactoe-dqn-*")
    assert done.returncode == 0 and "steps (" in done.stderr and "--game " in done.stdout
    for folder in run, table:
        assert chance_of_losing(load(folder, game=TicTacToe())) < 0.02
        assert "solitaire" not in (folder / "config.json").read_text()
    assert hopjax("export", run, *NOUGHTS, "--out", "a.onnx").returncode == 0
    board = np.int8([1, 1, 0, -1, -1, 0, 0, 0, 0])
    given = {"observation": np.float32(TicTacToe().observe(board)).reshape(1, 18)}
    assert onnxruntime.InferenceSession("a.onnx").run(
        ["action"], given | {"mask": board[None] == 0}
    ) == [2]


def test_a_two_player_game_is_evaluated_matched_and_played(hopjax, refusal, monkeypatch, table):
    report = json.loads(hopjax("evaluate", table, *NOUGHTS, "--json", "--render").stdout)
    assert report["win_rate"] > 0.97 and report["mean_return"] == pytest.approx(
        report["win_rate"] - report["loss_rate"]
    )
    assert (
        "1. X (random) plays action"
        in hopjax("match", "random", "mcts:9", *NOUGHTS, "--games", 1).stdout
    )
    assert (
        json.loads(hopjax("match", table, "random", *NOUGHTS, "--json").stdout)["win_rate"] > 0.97
    )
    monkeypatch.setattr("sys.stdin", io.StringIO("banana\nhint\n" + "\n".join("012345678")))
    shown = hopjax("play", *NOUGHTS, "--opponent", table).stdout
    assert all(x in shown for x in ("is no move", "perfect play", "X has won", "the game is over"))
    assert "not on LightsOut" in refusal("evaluate", table, *LIGHTS)


def test_a_puzzle_is_won_and_played_with_hints_from_its_run(hopjax, refusal, monkeypatch):
    for learner in "dqn", "qtable":
        done = hopjax(f"train-{learner}", *LIGHTS, "--run-dir", learner, "--json")
        assert done.returncode == 0 and json.loads(done.stdout)["settled"]
    assert sorted(json.loads(done.stdout)["moves"]) == list("02468")
    assert "1 1 1" in hopjax("evaluate", "dqn", *LIGHTS, "--render", "--beam", 4).stdout
    monkeypatch.setattr("sys.stdin", io.StringIO("0\n2\n4\n6\nhint\n8\n"))
    shown = hopjax("play", LIGHTS[1], "--run", "qtable").stdout
    assert "trained policy: 8" in shown and "a return of -5\nYou win!" in shown
    assert "two players" in refusal("match", "random", "random", *LIGHTS)


@pytest.mark.slow
def test_a_run_against_a_saved_agent_keeps_a_copy_and_needs_no_new_program(hopjax, refusal, table):
    shutil.copytree(table, "rival")
    flags = "train-dqn", *NOUGHTS, *TINY, "--opponent", "rival", "--value-unit", 1, "--run-dir"
    assert "change the seats" in refusal(*flags, "run", "--seat", "first")
    hopjax(*flags, "whole", "--total-steps", 2048), hopjax(*flags, "run", "--total-steps", 512)
    config = settle(dqn.DQNConfig, None, Path("run"), TicTacToe(), None)
    engine = Engine(learner := build_learner(config, TicTacToe()))
    engine.load([learner.init()]), engine.make_room()
    assert len(jax.tree.leaves(engine._chunk.args_info[0][1])) == len(learner.task.opponent.params)

    shutil.rmtree("rival")
    again = setup.with_defaults(dqn.DQNConfig(start_from="run"), TicTacToe())
    assert (again.seat, again.opponent) == ("second", str(Path("run/opponent").resolve()))
    hopjax("train-dqn", *NOUGHTS, "--run-dir", "run", "--resume", "--total-steps", 2048)
    whole, resumed = (checkpoints.load(Path(name)).arrays for name in ("whole", "run"))
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)
    assert "each opens with random moves: 2" in hopjax("evaluate", "run", *NOUGHTS).stdout
    report = json.loads(hopjax("evaluate", "run", *NOUGHTS, "--json", "--opening-moves", 0).stdout)
    opening = load(table, game=TicTacToe()).best_move(np.zeros(9), search=0)
    assert {game["moves"][0] for game in report["games"]} == {opening} and not report["win_rate"]


@dataclass(frozen=True)
class Greed(Game):
    """Six moves in all. Action 1 pays its mover 3 and ends the turn; action 0 pays 2 and does not.

    A position is [moves made, mover], which does not tell what the last move paid.
    """

    num_players, num_actions, observation_shape, time_limit = 2, 2, (6,), 6

    def start(self, key=None):
        return jnp.zeros(2, jnp.int32)

    def current_player(self, position):
        return position[1]

    def legal_action_mask(self, position):
        return jnp.ones(2, bool)

    def apply(self, position, action, key=None):
        return jnp.stack([position[0] + 1, position[1] ^ action])

    def rewards(self, position, action, after):
        return (jnp.arange(2) == position[1]) * jnp.float32(2 + action)

    def observe(self, position):
        return jnp.arange(6) == position[0]

    def outcome(self, position):
        return Outcome(jnp.zeros(2), position[0] == 6)


def test_rewards_may_depend_on_the_move_and_a_player_may_move_again(tmp_path):
    games = match.play(Greed(), RandomPlayer(), MCTS(2), 200)
    for line, returns in zip(games.lines(), games.returns.tolist(), strict=True):
        expected, mover = [0, 0], 0
        for action in line:
            expected[mover] += 2 + action
            mover ^= action
        assert len(line) == 6 and returns == expected
    env, key = Env(Versus(Greed(), RandomPlayer(), 0, None)), rng.key_of(0)
    assert [env.step(env.init(key), a, key).rewards.tolist() for a in (0, 1)] == [[2], [3]]

    config = qtable.QTableConfig(num_envs=64, total_steps=40_000, gamma=1)
    policy = load(qtable.train(config, tmp_path, game=Greed()).run_dir, game=Greed())
    assert evaluate(policy)["mean_return"] == 5 * 2 + 3  # it keeps the turn until the last move


@dataclass(frozen=True)
class Toll(Greed):
    """One player, no goal and no chance."""

    num_players, has_goal = 1, False

    def current_player(self, position):
        return jnp.int32(0)

    def rewards(self, position, action, after):
        return jnp.float32(action == position[0] % 2)[None]

    def outcome(self, position):
        return Outcome(jnp.zeros(1), position[0] == 6)


@dataclass(frozen=True)
class Walk(Game):
    """Left or right, to reach 2. Its position is a plain int."""

    num_actions, observation_shape, time_limit = 2, (5,), 6

    def start(self, key=None):
        return 0

    def legal_action_mask(self, position):
        return jnp.stack([position > 0, position < 4])

    def apply(self, position, action, key=None):
        return position + 2 * action - 1

    def observe(self, position):
        return jnp.arange(5) == position

    def outcome(self, position):
        return Outcome(jnp.float32([-1]), position == 2, position == 2)


class FromBothEnds(Walk):
    starts = np.int32([0, 4])


class FromEitherEnd(Walk):
    def start(self, key=None):
        return 4 * jax.random.randint(key, (), 0, 2)


@pytest.mark.parametrize(
    ("name", "games"), [("Walk", 1), ("FromBothEnds", 2), ("FromEitherEnd", 1024)]
)
def test_a_game_is_trained_from_all_its_starts_however_it_gives_them(hopjax, name, games):
    flags = "--game", f"{__name__}:{name}", "--total-steps", 8192, "--learning-rate", 0.02, "--json"
    greedy = json.loads(hopjax("train-dqn", *flags, *TINY).stdout)["greedy"]
    assert (greedy["games"], greedy["mean_return"]) == (games, -2)


def test_a_game_without_chance_may_be_played_for_its_score(tmp_path):
    config = qtable.QTableConfig(num_envs=16, give_up_steps=3000)
    result = qtable.train(config, tmp_path, game=Toll())
    assert (result.goal, result.steps, result.lines) == ("return", 3072, [[0, 1, 0, 1, 0, 1]])
    assert result.greedy == {"mean_return": 6, "mean_steps": 6, "games": 1}


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("CELLS = np", "CELLS = numpy", "CELLS = numpy", "NameError"),
        ("time_limit = 9", "time_limit = = 9", "time_limit = = 9", "SyntaxError"),
        ("import numpy as np", "import nothing_here", "import nothing_here", "ModuleNotFound"),
        ("def observe", "def look", "class TicTacToe", "must define observe"),
        ("time_limit = 9", "", "class TicTacToe", "time_limit must be"),
        ("(frozen=True)", "", "class TicTacToe", "hashable"),
        (
            "return position == 0",
            "return position == 0 if position[0] else 0",
            "if position[0]",
            "jnp.where",
        ),
        ("(3, 3, 2)", "18", "class TicTacToe", "must be a tuple"),
        ("time_limit = 9", "time_limit, action_names = 9, 'ab'", "class TicTacToe", "9 different"),
        ("time_limit = 9", "time_limit, starts = 9, [0, 1]", "class TicTacToe", "stacked"),
        ("(3, 3, 2)", "(18,)", "def observe", "float32[18], not bool[3, 3, 2]"),
        ("jnp.stack([result, -result])", "result", "def outcome", "rewards must be float32[2]"),
        (
            "self.mark(position))",
            "jax.random.bits(key, (), np.uint8).astype(np.int8))",
            "def apply",
            "deterministic = False",
        ),
        (" | position.all()", "", "def legal_action_mask", "no legal move"),
        (
            "    def mark",
            "    def key(self, x):\n        return jnp.uint32(x[:1])\n\n    def mark",
            "def key",
            "keys must",
        ),
    ],
    ids=range(15),
)
def test_a_broken_game_is_refused_at_its_own_line_before_a_run_folder_is_made(
    refusal, old, new, line, words
):
    source = (EXAMPLES / "tic_tac_toe.py").read_text().replace(old, new)
    source = source.replace("import jax.numpy", "import jax, jax.numpy")
    if "no legal move" in words:
        source = source.replace("time_limit = 9", "time_limit = 12")
    Path("mine.py").write_text(source)
    number = next(i for i, text in enumerate(source.splitlines(), 1) if line in text)
    message = refusal("train-qtable", "--game", "mine.py:TicTacToe")
    assert f"mine.py, line {number}: " in message and words in message and line in message
    assert not Path("logs").exists()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("nowhere.py:Game", "no file nowhere.py"),
        ("no.such.module:Game", "no module"),
        (f"{EXAMPLES}/lights_out.py:Lights", "it has LightsOut"),
        ("lights_out.py", "FILE.py:Class"),
        ("pgx:kuhn_poker", "cards are hidden"),
        ("pgx:sparrow_mahjong", "three players"),
        ("pgx:monopoly", "othello"),
    ],
    ids=range(7),
)
def test_a_game_that_cannot_be_had_is_refused_with_the_reason(refusal, name, words):
    assert words in refusal("train-dqn", "--game", name)


def test_neither_a_run_nor_a_config_causes_an_import(refusal, table):
    Path("trap.py").write_text("open('imported', 'w')")
    config = Path(shutil.copytree(table, "run"), "config.json")
    config.write_text(config.read_text().replace("tic_tac_toe:", "trap.py:"))
    Path("a.toml").write_text('game = "trap.py:TicTacToe"')
    for command in (
        "evaluate run",
        "export run",
        "match run random",
        "play connect-four --opponent run",
        "train-qtable --run-dir run --resume",
        "train-qtable --config run/config.json",
        "train-qtable --config a.toml",
        "train-qtable --start-from run",
        "train-qtable --opponent run",
        "train-qtable --sweep game=trap.py:TicTacToe",
    ):
        assert "--game" in refusal(*command.split()), command
    assert not Path("imported").exists() and not Path("logs").exists()


@pytest.mark.parametrize(
    "name",
    ["2048", "othello", "hex", "go_9x9", "backgammon", "minatar-freeway"],
)
def test_a_chunk_of_each_kind_of_pgxs_games_traces(name):
    config = dqn.DQNConfig(
        game=f"pgx:{name}", num_envs=8, buffer_size=8, round_moves=8, value_unit=1
    )
    learner = build_learner(config)
    state = learner.init()
    after, _ = jax.eval_shape(learner.chunk, state)
    assert jax.tree.map(np.shape, state) == jax.tree.map(lambda x: x.shape, after)
    assert name != "go_9x9" or state.replay.transitions.position._x is None


def test_pgxs_tic_tac_toe_is_the_examples_with_player_0_first():
    theirs = GameOptions(game="pgx:tic_tac_toe").build_game()
    a, b = (match.play(game, RandomPlayer(), MCTS(5), 300) for game in (theirs, TicTacToe()))
    assert a.lines() == b.lines() and (a.results == b.results).all() and len(set(a.results)) == 3


@pytest.mark.slow
def test_a_pgx_game_of_one_player_is_trained_evaluated_exported_and_played(hopjax, monkeypatch):
    flags = "--game pgx:minatar-breakout --schedule-steps 1 --conv-channels 2 --run-dir run"
    assert "has a mean return of" in hopjax("train-dqn", *flags.split(), *TINY).stdout
    report = json.loads(hopjax("evaluate", "run", "--episodes", 64, "--json").stdout)
    returns = [game["return"] for game in report["games"]]
    assert report["mean_return"] == np.mean(returns) > 0 and "win_rate" not in report
    assert hopjax("export", "run").returncode == 0
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\n1\n"))
    shown = hopjax("play", "pgx:minatar-breakout", "--run", "run").stdout
    assert "Hint from the trained policy" in shown and "After move 1" in shown


def test_an_observation_is_shown_as_one_grid_or_as_its_planes():
    state = pgx.make("2048").init(jax.random.key(0))
    rows = np.array(state._board).reshape(4, 4).astype(str)
    assert draw_observation(np.array(state.observation)) == "\n".join(map(" ".join, rows))
    planes = np.stack([np.eye(2), np.zeros((2, 2)), np.full((2, 2), 0.5)], axis=-1)
    assert draw_observation(planes) == "plane 0   plane 2\n1 .       0.5 0.5\n. 1       0.5 0.5"

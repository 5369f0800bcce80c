"""Whatever a reader is given, it gives a value or a message. Boards have such tests by game."""

import asyncio
import json
import shutil
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_train_command import CHUNK, SMALL

import hopjax
from hopjax import cli
from pgx_like import GameOptions
from pgx_like.errors import InputError
from pgx_like.registry import BUILT_IN, entry_for
from pgx_like.solvers.tables import Table
from train.configs import grid
from train.configs.dqn import DQNConfig
from train.runner import events
from train.scoring import players

TABLE = "train-qtable", "--game", "connect-four", "--opponent", "random", "--num-envs", "16"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A run of each learner, and an export of each."""
    home = tmp_path_factory.mktemp("files")
    for command in (
        (*SMALL, "--total-steps", CHUNK, "--run-dir", home / "dqn"),
        (*TABLE, "--episodes", 50, "--table-rows", 2, "--run-dir", home / "table"),
        ("export", home / "dqn", "--out", home / "agent.pt"),
        ("export", home / "table", "--out", home / "table.gz"),
    ):
        assert cli.run(list(map(str, command))) == 0
    return home


def refuses_clearly(read):
    """Whether it refused; any other exception fails the test."""
    try:
        read()
    except (InputError, FileNotFoundError, IsADirectoryError) as error:
        assert 10 < len(str(error)) < 600
        return True
    return False


@pytest.mark.parametrize("name", ["agent.pt", "table.gz"])
@given(st.floats(0, 1, exclude_max=True), st.binary(min_size=1, max_size=3))
def test_an_export_that_is_cut_is_refused_and_noise_is_no_crash(files, name, share, noise):
    whole, path = (files / name).read_bytes(), files / f"changed {name}"
    place = int(share * len(whole))
    path.write_bytes(whole[:place])
    assert refuses_clearly(lambda: hopjax.load(path))
    path.write_bytes(whole[:place] + noise + whole[place + len(noise) :])
    refuses_clearly(lambda: hopjax.load(path))


@pytest.mark.parametrize("run", ["dqn", "table"])
def test_any_part_of_a_checkpoint_that_is_cut_is_noticed_or_not_needed(files, run, tmp_path):
    folder, expected = Path(shutil.copytree(files / run, tmp_path / run)), hopjax.load(files / run)
    refusals = 0
    for path in filter(Path.is_file, sorted(folder.glob("checkpoints/**/*"))):
        whole = path.read_bytes()
        for length in (0, len(whole) // 2):
            path.write_bytes(whole[:length])
            try:
                np.testing.assert_equal(hopjax.load(folder).params, expected.params)
            except InputError as error:
                refusals += "is damaged" in str(error)
        path.write_bytes(whole)
    assert refusals >= 8


@pytest.mark.parametrize("run", ["dqn", "table"])
@settings(max_examples=150)
@given(st.data(), JSON)
def test_any_value_in_a_config_gives_a_policy_or_a_message(files, run, data, value):
    record, folder = json.loads((files / run / "config.json").read_text()), files / f"{run} edited"
    if not folder.exists():
        shutil.copytree(files / run, folder)
    places = [(part, key) for part in (record, record["config"]) for key in sorted(part)]
    part, key = places[data.draw(st.integers(0, len(places) - 1))]
    part[key] = value
    (folder / "config.json").write_text(json.dumps(record))
    refuses_clearly(lambda: hopjax.load(folder))


def test_what_a_config_says_reaches_the_terminal_as_text(hopjax):
    record = {"format_version": 1, "learner": "dqn", "config": {"board": "\x1b[2J"}}
    Path("config.json").write_text(json.dumps(record))
    assert "--board \\x1b[2J is neither" in hopjax("evaluate", ".").stderr


def test_settings_take_their_declared_types():
    given = DQNConfig(total_steps=1e6, seed=np.int64(3), hidden_sizes=[8], gamma=1, dueling=1)
    assert repr(given) == repr(
        DQNConfig(total_steps=10**6, seed=3, hidden_sizes=(8,), gamma=1.0, dueling=True)
    )
    for wrong in {"seed": 2.5}, {"hidden_sizes": 8}, {"dueling": 2}, {"opponent": 3}:
        with pytest.raises(InputError, match=r"^`[a-z_]+` needs"):
            DQNConfig(**wrong)


@pytest.mark.parametrize("text", ["", "[" * 100_000, "[]", "\0" * 99, '{"config": {}}'], ids=len)
def test_a_config_that_is_no_record_is_refused(tmp_path, text):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(InputError, match=r"config\.json is damaged"):
        hopjax.load(tmp_path)


@given(st.floats(0, 1))
def test_events_that_are_cut_give_the_points_that_are_whole(files, tmp_path_factory, share):
    [path], folder = (files / "table").glob("events.*"), tmp_path_factory.mktemp("events")
    (folder / path.name).write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    whole = events.read_scalars(files / "table")
    assert all(x.items() <= whole[tag].items() for tag, x in events.read_scalars(folder).items())


@given(st.integers(0, 43), st.binary(max_size=2), st.booleans())
def test_a_solver_table_is_right_however_it_is_damaged(files, place, noise, is_cut):
    def level():
        return Table(str(files / "levels"), lambda: [np.arange(10, dtype=np.uint32)])[0]

    level()
    whole = (path := files / "levels/0").read_bytes()
    path.write_bytes(whole[:place] + noise + whole[place + 1 :] * (not is_cut))
    assert level().tolist() == list(range(10))


@pytest.mark.parametrize("name", BUILT_IN)
@settings(max_examples=200)
@given(st.text("abcdefDto 0123456789-,>²\t\x1b", max_size=12))
def test_typed_moves_are_legal_or_refused(name, text):
    _, game, position = GameOptions(game=name).problems()[0]
    with suppress(InputError):
        for action in entry_for(game).read_moves(game, position, text):
            assert game.legal_action_mask(position)[action]
            position = game.apply(position, action)


@settings(max_examples=200)
@given(
    st.sampled_from(["", "mcts:", "gamma=", "epsilon=", "hidden-sizes=", "dueling="]),
    st.text("0159.,=-e²nai_ x[]", max_size=6),
)
def test_a_player_or_a_sweep_is_understood_or_refused(start, rest):
    game = GameOptions(game="connect-four").build_game()
    refuses_clearly(lambda: players.built_in(start + rest, game))
    refuses_clearly(lambda: grid.combinations(DQNConfig(sweep=(start + rest,))))


def test_the_errors_of_a_read_that_pruning_cut_short_are_not_logged_later(files, caplog):
    hopjax.load(files / "dqn")
    with closing(asyncio.new_event_loop()) as loop:
        for text in 'NOT_FOUND: chunk {} stored at local file "a/0" is missing', "a user's own":
            loop.create_future().set_exception(ValueError(text))
    assert "a user's own" in caplog.text and "NOT_FOUND" not in caplog.text

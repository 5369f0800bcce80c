"""Opening a saved agent: to use it, or to train against it."""

from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from pgx_like import registry
from pgx_like.errors import InputError
from pgx_like.files import write_atomically
from pgx_like.game import Game
from pgx_like.opponent import SEATS, Player
from pgx_like.tally import tallied
from train.configs import learners, recipes
from train.configs.base import RunConfig, is_built_in
from train.export import format_of, pickle, torch
from train.runner import checkpoints, devices, edits, hosts, run_folder
from train.runner.progress import say
from train.runner.task import Task
from train.scoring import players
from train.search.policy import Policy

OPPONENT = "opponent"
"""The folder in a run's own where its saved opponent is copied."""


def load(
    path: Path,
    checkpoint: Literal["best", "latest"] = "best",
    rows: int | None = None,
    columns: int | None = None,
    network: Any = None,
    game: Game | None = None,
) -> Policy:
    """The policy in a run folder, a PyTorch file or a pickled table.

    A pickled table does not say what board it is for. Any other policy must fit a given size.
    """
    kind = format_of(path)
    if kind in ("onnx", "safetensors", "json", "html") and not path.is_dir():
        raise InputError(f"{path} is for other programs; name its run's folder instead")
    if not path.is_file():
        policy = _load_run(path, checkpoint, network, game)
    elif game is not None:
        raise InputError(f"{path} is a file; for a game of your own, name a run's folder")
    elif checkpoint != "best":
        raise InputError(f"{path} holds one policy; `checkpoint` is for a run's folder")
    else:
        policy = pickle.read(path, rows, columns) if kind == "pickle" else torch.read(path)
    size = registry.size_in_json(policy.game.rules)
    for name, wanted in ("rows", rows), ("columns", columns):
        if wanted not in (None, own := size.get(name, "no")):
            raise InputError(f"{path} was trained with {own} {name}, not {wanted}; drop `{name}`")
    return policy


def trained_player(
    name: str, rows: int | None = None, columns: int | None = None, game: Game | None = None
) -> Policy:
    if not Path(name).exists():
        raise InputError(f"{name!r} is not random, mcts:N, perfect, a run folder or a table's file")
    policy = load(Path(name), rows=rows, columns=columns, game=game)
    if policy.game.rules.num_players != 2:
        raise InputError(f"{name} has learnt a game of one player")
    return policy


def player(
    name: str, rules: Game, seat: int | None, own: Game | None = None, policy: Policy | None = None
) -> Player:
    """The one of that name, for a seat of these rules. `policy` saves loading it again."""
    if is_built_in(name):
        return players.built_in(name, rules)
    size = registry.size_in_json(rules)
    policy = policy or trained_player(name, size.get("rows"), size.get("columns"), own)
    if (learnt := policy.game.rules.env_id) != rules.env_id:
        raise InputError(f"{name} plays {learnt}, not {rules.env_id}; name a run of that game")
    if seat is not None:
        policy.require_seat(seat, name)
    return policy


def task_of(
    config: RunConfig, rules: Game, folder: Path | None = None, own: Game | None = None
) -> Task:
    """`folder` is the run's, if it has one yet. `own` is the game, if that is a user's."""
    if config.is_self_play:
        return Task.of(config, tallied(rules))
    opponent: Any = config.opponent
    seat = config.seat
    if rules.num_players == 2 and opponent and not is_built_in(opponent):
        name = str((folder and opponent_in(folder, opponent)) or opponent)
        opponent = player(name, rules, None if seat is None else 1 - SEATS.index(seat), own)
        seat = seat if opponent.seat is None else SEATS[1 - opponent.seat]  # type: ignore[assignment]
    return Task.of(config, players.for_one(rules, opponent, seat, config.payoffs))


def copy_opponent(config: RunConfig, task: Task, folder: Path) -> None:
    """So that a run's folder is all that it needs. Every host must call it."""
    if task.opponent is None or opponent_in(folder, str(config.opponent)):
        return
    source, copy = Path(str(config.opponent)), folder / OPPONENT
    hosts.wait_for_all()
    if hosts.is_first():
        copy.mkdir(exist_ok=True)
        if source.is_file():
            write_atomically(copy / source.name, source.read_bytes())
        else:  # its own opponent is not needed
            theirs = run_folder.read_config(source, game=task.opponent.game.rules)
            if task.opponent.seat is not None:
                theirs = replace(theirs, opponent="random", seat=SEATS[task.opponent.seat])
            run_folder.write_config(copy, theirs, devices.describe(), run_folder.Own())
    if not source.is_file():
        checkpoints.save(copy, 0, {"best": task.opponent.params}, {"result": {}})


def opponent_in(folder: Path, opponent: str) -> Path | None:
    """The copy that a run keeps."""
    copy = folder / OPPONENT
    file = copy / PureWindowsPath(opponent).name  # it parts at either slash
    return copy if checkpoints.exist(copy) else file if file.is_file() else None


def _load_run(path: Path, checkpoint: str, network: Any, game: Game | None) -> Policy:
    run_folder.require_sound_path(path)
    if not path.exists():
        raise InputError(f"there is no run folder or file at {path}")
    config = run_folder.open_config(path, game, network)
    if config.is_sweep:
        some = min(path.glob(f"*/{run_folder.CONFIG}"), default=path / "NAME" / run_folder.CONFIG)
        raise InputError(f"{path} holds a sweep; name one of its runs, such as {some.parent}")
    saved = checkpoints.load(path)
    if saved is None:
        raise InputError(f"{path} has no checkpoint yet; train it with `resume`")
    if not is_built_in(config.opponent or "random") and not opponent_in(path, config.opponent):
        raise InputError(f"{path / OPPONENT} is missing; restore it from a copy")
    task = task_of(config, game or config.build_game(), path, game)
    learner = learners.learner_class(config)(config, task, network)
    devices.require_memory(devices.Footprint(learner.params_size()), learner.layout)
    name = {"best": "best", "latest": f"latest.{learner.params_path}"}[checkpoint]
    result = run_folder.later_result(path, saved.notes["result"])
    is_last = checkpoint == "latest" or result.get("best_steps") == result.get("steps")
    metrics = result.get("final", {}) if is_last else {}
    metrics |= result.get("greedy", {}) if checkpoint == "best" else {}
    doubt = _doubt(path, config, task, game, saved.notes["result"])
    if doubt:
        say(f"Note: {doubt}, so its recorded figures do not hold, and are left out.")
    opponent = config.opponent or registry.entry_for(task.game.rules).opponent
    training = {
        "learner": config.learner,
        "steps": result.get("steps"),
        "seconds": result.get("seconds"),
        "practice": config.practises,
        "opponent": opponent if is_built_in(opponent) else "another agent",
        "measured": {} if doubt else metrics,
    }
    if doubt:
        training["caveat"] = doubt.replace(str(path), "this agent")
    if not task.versus:
        del training["opponent"]
    return Policy(
        task.game,
        learner.network,
        saved.fill(name, learner.initial_params(), learner.grows),
        outputs=config.describe_outputs(task.game),
        knows_one_line=recipes.learns_one_line(config) and metrics.get("win_rate") == 1,
        training=training,
        stakes=config.stakes,
        unscrambles=config.unscrambles,
    )


def _doubt(
    path: Path, config: RunConfig, task: Task, game: Game | None, result: dict[str, Any]
) -> str | None:
    """Why what a run measured is not true of its agent in this game."""
    if edits.has_other_rules(path / run_folder.CONFIG, game) or edits.undo_lines(task.game, result):
        return f"the game's rules have changed since {path} was trained"
    is_hidden = game is not None and not task.game.has_perfect_information  # Pgx's keys hide it
    if getattr(config, "sees_hidden", False) and is_hidden:
        return f"{path} sees what the game hides, which a new table would not"
    return None

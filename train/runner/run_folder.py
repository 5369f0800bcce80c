"""A run's folder: who may write to it, and its config and result files."""

import json
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from filelock import FileLock, Timeout

from pgx_like import registry
from pgx_like.errors import InputError
from pgx_like.files import require_local, write_atomically
from pgx_like.game import Game
from train.configs import learners
from train.configs.base import SOURCES, RunConfig, is_built_in
from train.runner import migrations
from train.runner.migrations import FORMAT_VERSION

if TYPE_CHECKING:
    from pgx_like.fingerprint import Fingerprint

CONFIG, RESULT, LOCK = "config.json", "result.json", ".lock"
LIBRARIES = ("hopjax", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")


class Own(NamedTuple):
    """What a run records of a user's own code."""

    network: str | None = None
    rules: "Fingerprint | None" = None


def create_default(game: str, learner: str) -> Path:
    """Makes a new folder under `logs`, named for the time."""
    require_sound_path(Path("logs"))
    name = f"{game}-{learner}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in count(1):
        folder = Path("logs", name if attempt == 1 else f"{name}-{attempt}")
        try:
            folder.mkdir(parents=True)
            break
        except FileExistsError:
            continue
    return folder


@contextmanager
def claim(folder: Path, resume: bool) -> Iterator[None]:
    """Holds the folder for one writer. The system frees the lock however the process ends."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; `run_dir` needs a folder")
    require_sound_path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    visible = any(not path.name.startswith(".") for path in folder.iterdir())
    if visible and not (folder / CONFIG).exists():
        raise InputError(f"{folder} holds other files; choose a new or empty `run_dir`")
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder} is in use by a run that is still going") from None
    with lock:
        if not resume and (folder / CONFIG).exists():
            raise InputError(
                f"{folder} already holds a run; add `resume`, or choose a new `run_dir`"
            )
        yield


def require_sound_path(folder: Path) -> None:
    """Refuses a folder where Orbax can neither write nor read."""
    require_local(folder)
    path, mend = folder.resolve().as_posix(), "a run needs a folder with another path"
    if "\\" in path:  # Orbax would take it for a /
        raise InputError(f"{path} has a backslash in it; {mend}")
    if (shown := path.encode(errors="replace").decode()) != path:
        raise InputError(f"{shown} is not UTF-8 text; {mend}")


def class_name(part: object) -> str | None:
    """A run records only the name of a user's own game or network, never its code."""
    if part is None:
        return None
    name = getattr(part, "env_id", "")
    return name if registry.is_text(name) else type(part).__name__


def write_config(folder: Path, config: RunConfig, device: str, own: Own) -> str:
    record = {
        "format_version": FORMAT_VERSION,
        "learner": config.learner,
        "config": config.settings(),
        "sources": config.sources,
        "own_network": own.network,
        "rules": own.rules and own.rules._asdict(),
        "versions": {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
        "device": device,
    }
    return _write_json(folder / CONFIG, record)


def open_config(folder: Path, game: Game | None, network: Any, kind: Any = None) -> Any:
    """The run's config, if these are the game and the network of one's own that it needs."""
    config, own_network = _read(folder / CONFIG, kind, game)
    is_users = registry.is_users(config.game)
    if is_users and registry.short_name(config.game) != class_name(game):
        which = f"not on {class_name(game)}" if game else "which a run never imports"
        raise InputError(
            f"{folder} was trained on a game of your own, {which}; give it as `game` "
            f"{config.game[:200]}"
        )
    if game is not None and not is_users:
        raise InputError(f"{folder} was trained on {config.game}; leave out `game`")
    if own_network != class_name(network):
        mend = "from Python, pass it as network=" if own_network else "leave out network="
        which = f"its own network, {own_network[:80]!r}" if own_network else "a built-in network"
        raise InputError(f"{folder} was trained with {which}; {mend}")
    return config


def read_config(folder: Path, kind: Any = None, game: Game | None = None) -> Any:
    """It must be of this kind, if one is given. An old format needs a user's `game` to be whole."""
    return _read(folder / CONFIG, kind, game)[0]


def config_if_run(name: str | None, game: Game | None = None) -> RunConfig | None:
    """For a setting that may name a run's folder."""
    if name is None or is_built_in(name) or not Path(name).is_dir():
        return None
    return read_config(Path(name), game=game)


def read_config_file(path: Path, kind: Any, game: Game | None) -> Any:
    """A config.json, wherever it lies."""
    config, own_network = _read(path, kind, game)
    if own_network:
        raise InputError(f"{path} is of a run with its own network, which only Python can give")
    return config


def read_fingerprint(path: Path) -> "Fingerprint | None":
    """From a config.json that has been read once."""
    from pgx_like.fingerprint import Fingerprint  # here, as it imports JAX

    try:
        stored = json.loads(path.read_bytes()).get("rules")
        return stored and Fingerprint(**stored | {"sums": list(map(float, stored["sums"]))})
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(path, error) from None


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is damaged ({error}); restore it from a copy")


def _read(path: Path, kind: Any, game: Game | None) -> tuple[Any, str | None]:
    if not path.is_file():
        raise InputError(f"there is no run at {path.parent}: a run's folder holds a {CONFIG}")
    try:
        record = json.loads(path.read_bytes())
        if (number := record["format_version"]) <= FORMAT_VERSION:
            record = migrations.upgrade_config(record, game)
            if (learner := record["learner"]) not in learners.LEARNERS:
                raise ValueError(f"there is no learner {learner!r}")
            if kind is None or kind.learner == learner:
                own_network = record["own_network"] and str(record["own_network"])
                kind = learners.config_class(learner)
                sources = record.get("sources", dict.fromkeys(kind.measured, "fitted"))
                layers = [(sources.get(k, "user"), {k: x}) for k, x in record["config"].items()]
                if unknown := {source for source, _ in layers} - {*SOURCES}:
                    raise ValueError(f"there is no source {unknown.pop()!r:.40}")
                return kind.merged(*layers), own_network
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise _damaged(path, error) from None
    if number <= FORMAT_VERSION:
        raise InputError(f"{path.parent} is a run of another learner; use train-{learner}")
    raise InputError(
        f"{path} has format {number}, and this hopjax reads up to {FORMAT_VERSION}; upgrade hopjax"
    )


def write_result(folder: Path, result: dict[str, Any]) -> None:
    _write_json(folder / RESULT, result)


def later_result(folder: Path, saved: dict[str, Any]) -> dict[str, Any]:
    """A run that has ended measures its policies once more, after its last checkpoint."""
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        final: dict[str, Any] = json.loads((folder / RESULT).read_bytes())
        if final["steps"] == saved["steps"]:
            return saved | {name: dict(final[name]) for name in ("greedy", "final")}
    return saved


def _write_json(path: Path, record: dict[str, Any]) -> str:
    text = json.dumps(record, indent=2) + "\n"
    write_atomically(path, text.encode())
    return text

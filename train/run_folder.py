"""A run's folder: who may write to it, and its config and result files."""

import json
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from pgx_like.errors import InputError
from pgx_like.files import require_local, write_atomically
from pgx_like.game import Game
from train.config import RunConfig

FORMAT_VERSION = 1
LEARNERS = "dqn", "qtable"
CONFIG, RESULT, LOCK = "config.json", "result.json", ".lock"
LIBRARIES = ("hopjax", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")

C = TypeVar("C", bound=RunConfig)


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
        raise InputError(f"{folder} is a file; --run-dir needs a folder")
    require_sound_path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    visible = any(not path.name.startswith(".") for path in folder.iterdir())
    if visible and not (folder / CONFIG).exists():
        raise InputError(f"{folder} holds other files; choose a new or empty --run-dir")
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder} is in use by a run that is still going") from None
    with lock:
        if not resume and (folder / CONFIG).exists():
            raise InputError(
                f"{folder} already holds a run; add --resume, or choose a new --run-dir"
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


def name_parts(**parts: object) -> dict[str, str]:
    """A run records only the class names of a user's own game and network, never their code."""
    return {kind: type(part).__name__ for kind, part in parts.items() if part is not None}


def require_parts(folder: Path, own: dict[str, str]) -> None:
    """Call it once `read_config` has accepted the folder."""
    saved = json.loads((folder / CONFIG).read_bytes()).get("own", {})
    for kind in ("game", "network"):
        was = saved.get(kind) if isinstance(saved, dict) else None
        if was != own.get(kind):
            mend = f"from Python, pass it as {kind}=" if was else f"leave out {kind}="
            which = f"its own {kind}, {str(was)[:80]!r}" if was else f"a built-in {kind}"
            raise InputError(f"{folder} was trained with {which}; {mend}")


def write_config(folder: Path, config: RunConfig, device: str, own: dict[str, str]) -> str:
    record = {
        "format_version": FORMAT_VERSION,
        "learner": config.learner,
        "config": config.settings(),
        "versions": {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
        "device": device,
        "own": own,
    }
    return _write_json(folder / CONFIG, record)


def read_config(folder: Path, *kinds: type[Any]) -> Any:
    """The run's config, which must be of one of these kinds."""
    path = folder / CONFIG
    if not path.is_file():
        raise InputError(f"there is no run at {folder}: a run's folder holds a {CONFIG}")
    try:
        record = json.loads(path.read_bytes())
        number, learner = record["format_version"], record.get("learner")
        if number <= FORMAT_VERSION and learner not in LEARNERS:
            raise ValueError(f"there is no learner {learner!r}")
        for kind in kinds:
            if number <= FORMAT_VERSION and kind.learner == learner:
                return kind(**record["config"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}); restore it from a copy") from None
    if number <= FORMAT_VERSION:
        raise InputError(f"{folder} is a run of another learner; use train-{learner}")
    raise InputError(
        f"{path} has format {number}, and this hopjax reads up to {FORMAT_VERSION}; upgrade hopjax"
    )


def resumed_config(kind: type[C], folder: str | Path | None) -> C:
    if folder is None:
        raise InputError("--resume needs --run-dir, the folder of the run to continue")
    return read_config(Path(folder), kind)


def settle_config(
    kind: type[C],
    given: C | None,
    folder: str | Path | None,
    resume: bool,
    game: Game | None = None,
    network: object = None,
) -> C:
    """The config to train with. A resumed run accepts only one that continues its own."""
    if not resume:
        given = given or kind()
        return given.without_unused(given.build_game(game), network is not None)
    saved = resumed_config(kind, folder)
    require_parts(Path(folder or ""), name_parts(network=network, game=game))
    if given is None:
        return saved
    # What a preset asked for in vain stays as the run began with it.
    unused = saved.unused(saved.build_game(game), network is not None)
    from_preset = [name for name in unused if (name, getattr(given, name)) in given.from_preset]
    given = replace(given, **{name: getattr(saved, name) for name in from_preset})
    given.check_continues(saved, game)
    return given


def write_result(folder: Path, result: dict[str, Any]) -> None:
    _write_json(folder / RESULT, result)


def _write_json(path: Path, record: dict[str, Any]) -> str:
    text = json.dumps(record, indent=2) + "\n"
    write_atomically(path, text.encode())
    return text

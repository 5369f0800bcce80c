"""Checkpoints: the only module that knows Orbax.

`checkpoints/<steps>/` is one Orbax checkpoint, renamed into place once it is whole. It holds the
latest state and the best policy together, so that no crash can leave the two out of step. Each
host writes its share of an array, and all are restored as NumPy, so a checkpoint opens anywhere.
"""

import errno
import json
import logging
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from pgx_like.errors import GoalError, InputError, is_out_of_memory
from pgx_like.tally import Tally
from train.runner import hosts, migrations

KEEP = 2
REHEARSAL = "a-rehearsal"
"""No shorter than a checkpoint's name, which is its steps."""


class Checkpoint(NamedTuple):
    arrays: dict[str, np.ndarray]
    """By path, such as `best.params.Dense_0.kernel`."""
    notes: dict[str, Any]

    def fill(self, name: str, like: Any, grows: bool) -> Any:
        """The tree saved as `name`, built as `like` is; of any length, if it `grows`."""

        def find(path: Any, expected: Any) -> np.ndarray:
            found = self.arrays.get(_name(path))
            if found is None and _name(path).endswith(Tally._fields[1:]):  # kept since format 3
                return np.zeros(expected.shape, expected.dtype)
            if found is None or found.shape[grows:] != expected.shape[grows:]:
                raise InputError(
                    f"the checkpoint's {_name(path)} does not fit the run's config.json; "
                    "undo any edit to that file, or to a game or network of your own"
                )
            return found

        return jax.tree.map_with_path(find, {name: like})[name]


def orbax() -> Any:
    """It is slow to import, and a new run can import it while it compiles."""
    import orbax.checkpoint

    return orbax.checkpoint


def save(run_dir: Path, steps: int, trees: dict[str, Any], notes: dict[str, Any]) -> None:
    arrays = {_name(path): hosts.own_part(leaf) for path, leaf in jax.tree.leaves_with_path(trees)}
    try:
        _write(run_dir / "checkpoints" / str(steps), arrays, notes)
    except (OSError, ValueError) as error:
        with suppress(OSError):  # Orbax may still be writing its other arrays among the remains
            _prune(run_dir)
        raise GoalError(
            f"{_cannot_write(run_dir, error)}. Earlier checkpoints are unharmed."
        ) from None
    _prune(run_dir)


def rehearse(run_dir: Path, trees: dict[str, Any]) -> None:
    """Saves and restores one number, under as long a path as a save of these trees would have."""
    name = max((_name(path) for path, _ in jax.tree.leaves_with_path(trees)), key=len)
    folder = run_dir / "checkpoints" / REHEARSAL
    try:
        _write(folder, {name: np.zeros(1)}, {})
        _read(folder)
        hosts.wait_for_all()
    except (OSError, ValueError) as error:
        raise InputError(f"{_cannot_write(run_dir, error)}; choose another `run_dir`") from None
    finally:
        if hosts.is_first():
            shutil.rmtree(folder, ignore_errors=True)


def exist(run_dir: Path) -> bool:
    return bool(_saved(run_dir))


def load(run_dir: Path) -> Checkpoint | None:
    """The newest checkpoint, if there is one."""
    while saved := _saved(run_dir):
        try:
            return _read(saved[-1])
        except Exception as error:  # Orbax and TensorStore raise many kinds, the bare one too
            if not saved[-1].exists():  # the run is going on, and has pruned it meanwhile
                continue
            if is_out_of_memory(error):
                raise
            if (code := _error_code(error)) in (errno.EACCES, errno.EMFILE, errno.EIO):
                raise OSError(code, os.strerror(code or 0), str(saved[-1])) from None
        mend = f"fall back on {saved[-2]}" if saved[1:] else "let `resume` start the run again"
        raise InputError(f"the checkpoint {saved[-1]} is damaged; delete that folder to {mend}")
    return None


def _write(folder: Path, arrays: dict[str, Any], notes: dict[str, Any]) -> None:
    notes = notes | {"format_version": migrations.FORMAT_VERSION}
    metadata = {"notes": notes, "checksum": _checksum(arrays, notes)}
    with _checkpointer() as checkpointer:
        is_spare = folder.name == REHEARSAL  # one that was killed may have left it
        checkpointer.save(folder.resolve(), arrays, force=is_spare, custom_metadata=metadata)


def _read(folder: Path) -> Checkpoint:
    with _checkpointer() as checkpointer:
        step = checkpointer.metadata(folder.resolve())
        wanted = dict.fromkeys(step.item_metadata.keys(), orbax().RestoreArgs(np.ndarray))
        arrays = checkpointer.restore(folder.resolve(), restore_args=wanted)
    metadata = step.custom_metadata
    if metadata["checksum"] != _checksum(arrays, metadata["notes"]):
        raise ValueError("it does not read back as it was written")
    notes = metadata["notes"]
    return Checkpoint(migrations.upgrade_arrays(arrays, notes.pop("format_version", 1)), notes)


def _cannot_write(run_dir: Path, error: Exception) -> str:
    reason = os.strerror(code) if (code := _error_code(error)) else error
    return f"cannot write a checkpoint in {run_dir / 'checkpoints'}: {reason}"


def _error_code(error: BaseException) -> int | None:
    """The system's, which TensorStore puts deep in its message."""
    if found := re.search(r"os_error_code='(\d+)'", str(error)):
        return int(found[1])
    if error.__cause__ is not None:
        return _error_code(error.__cause__)
    return getattr(error, "errno", None)


@contextmanager
def _checkpointer() -> Iterator[Any]:
    """Orbax logs a traceback for each failure that it also raises, so its log is off meanwhile."""
    ocp, log = orbax(), logging.getLogger("absl")
    was_disabled, log.disabled = log.disabled, True
    _hide_late_callbacks()
    try:
        # With OCDBT, Orbax takes the path for a pattern: under "run [1]" it saves no index.
        with ocp.Checkpointer(ocp.PyTreeCheckpointHandler(use_ocdbt=False)) as checkpointer:
            yield checkpointer
    finally:
        log.disabled = was_disabled


def _hide_late_callbacks() -> None:
    """After a read or write fails, TensorStore's others still call Orbax's closed event loop, and
    asyncio logs each of their errors whenever it is collected."""
    logging.getLogger("asyncio").addFilter(_is_not_tensorstores)
    if getattr(before := sys.unraisablehook, "__module__", "") != __name__:
        sys.unraisablehook = lambda x: str(x.exc_value) == "Event loop is closed" or before(x)


def _is_not_tensorstores(record: logging.LogRecord) -> bool:
    return not re.search(r"never retrieved.*local file", record.getMessage(), re.DOTALL)


def _saved(run_dir: Path) -> list[Path]:
    folders = [path for path in run_dir.glob("checkpoints/*") if path.name.isdecimal()]
    return sorted(folders, key=lambda path: int(path.name))


def _prune(run_dir: Path) -> None:
    """Removes old checkpoints, and the remains of saves that were cut short."""
    if not hosts.is_first():
        return
    for old in _saved(run_dir)[:-KEEP]:
        old.rename(f"{old}.orbax-checkpoint-tmp")  # first, so that it is never seen half deleted
    for remains in run_dir.glob("checkpoints/*.orbax-checkpoint-tmp*"):
        shutil.rmtree(remains)


def _name(path: Any) -> str:
    """A position has one name, with a tally beside it or without. To Orbax, a dot makes a branch,
    and no array may be one."""
    name = jax.tree_util.keystr(path, simple=True, separator=".").replace(".inner_position", "")
    return "_".join(name.rsplit(".", 1)) if name.endswith(Tally._fields[1:]) else name


def _checksum(arrays: dict[str, Any], notes: dict[str, Any]) -> int:
    """Orbax does not notice a changed byte inside an array."""
    checksum = zlib.crc32(json.dumps(notes, sort_keys=True).encode())
    for name in sorted(arrays):
        data = np.ascontiguousarray(hosts.whole(arrays[name])).reshape(-1).view(np.uint8)
        checksum = zlib.crc32(data.data, zlib.crc32(name.encode(), checksum))
    return checksum

"""Checkpoints: the only module that knows Orbax.

`checkpoints/<steps>/` is one Orbax checkpoint, renamed into place once it is whole. It holds the
latest state and the best policy together, so that no crash can leave the two out of step. Each
host writes its share of an array, and all are restored as NumPy, so a checkpoint opens anywhere.
"""

import json
import logging
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from pgx_like.errors import GoalError, InputError
from train import hosts

KEEP = 2


class Checkpoint(NamedTuple):
    arrays: dict[str, np.ndarray]
    """By path, such as `best.params.Dense_0.kernel`."""
    notes: dict[str, Any]

    def fill(self, name: str, like: Any, grows: bool) -> Any:
        """The tree saved as `name`, built as `like` is; of any length, if it `grows`."""

        def find(path: Any, expected: Any) -> np.ndarray:
            found = self.arrays.get(_name(path))
            if found is None or found.shape[grows:] != expected.shape[grows:]:
                raise InputError(
                    f"the checkpoint's {_name(path)} does not fit the run's config.json; "
                    "undo any edit to that file"
                )
            return found

        return jax.tree.map_with_path(find, {name: like})[name]


def orbax() -> Any:
    """It is slow to import, and a new run does not need it until it saves."""
    import orbax.checkpoint

    return orbax.checkpoint


def save(run_dir: Path, steps: int, trees: dict[str, Any], notes: dict[str, Any]) -> None:
    folder = run_dir / "checkpoints"
    arrays = {_name(path): hosts.own_part(leaf) for path, leaf in jax.tree.leaves_with_path(trees)}
    metadata = {"notes": notes, "checksum": _checksum(arrays, notes)}
    try:
        with _checkpointer() as checkpointer:
            checkpointer.save(folder.resolve() / str(steps), arrays, custom_metadata=metadata)
    except (OSError, ValueError) as error:
        with suppress(OSError):  # Orbax may still be writing its other arrays among the remains
            _prune(run_dir)
        code = re.search(r"os_error_code='(\d+)'", str(error))  # deep in TensorStore's message
        reason = os.strerror(int(code[1])) if code else getattr(error, "strerror", None) or error
        raise GoalError(
            f"cannot write a checkpoint in {folder}: {reason}. Earlier checkpoints are unharmed."
        ) from None
    _prune(run_dir)


def exist(run_dir: Path) -> bool:
    return bool(_saved(run_dir))


def load(run_dir: Path) -> Checkpoint | None:
    """The newest checkpoint, if there is one."""
    saved = _saved(run_dir)
    if not saved:
        return None
    as_numpy = orbax().RestoreArgs(np.ndarray)
    try:
        with _checkpointer() as checkpointer:
            step = checkpointer.metadata(saved[-1].resolve())
            wanted = dict.fromkeys(step.item_metadata.keys(), as_numpy)
            arrays = checkpointer.restore(saved[-1].resolve(), restore_args=wanted)
        metadata = step.custom_metadata
        if metadata["checksum"] == _checksum(arrays, metadata["notes"]):
            return Checkpoint(arrays, metadata["notes"])
    except Exception:  # Orbax and TensorStore raise many kinds, the bare one among them
        pass
    mend = f"fall back on {saved[-2]}" if len(saved) > 1 else "let --resume start the run again"
    raise InputError(f"the checkpoint {saved[-1]} is damaged; delete that folder to {mend}")


@contextmanager
def _checkpointer() -> Iterator[Any]:
    """Orbax logs a traceback for each failure that it also raises, so its log is off meanwhile."""
    ocp, log = orbax(), logging.getLogger("absl")
    was_disabled, log.disabled = log.disabled, True
    try:
        # With OCDBT, Orbax takes the path for a pattern: under "run [1]" it saves no index.
        with ocp.Checkpointer(ocp.PyTreeCheckpointHandler(use_ocdbt=False)) as checkpointer:
            yield checkpointer
    finally:
        log.disabled = was_disabled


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
    return jax.tree_util.keystr(path, simple=True, separator=".")


def _checksum(arrays: dict[str, Any], notes: dict[str, Any]) -> int:
    """Orbax does not notice a changed byte inside an array."""
    checksum = zlib.crc32(json.dumps(notes, sort_keys=True).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(
            hosts.whole(arrays[name]).tobytes(), zlib.crc32(name.encode(), checksum)
        )
    return checksum

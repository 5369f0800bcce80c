"""TensorBoard event files, written in step with the checkpoints."""

import os
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.text.metadata import create_summary_metadata
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_tensor_proto

from pgx_like.files import naming

FILES = "events.out.tfevents.*.hopjax"


def read_scalars(run_dir: Path) -> dict[str, dict[int, float]]:
    """Each tag's values, by step."""
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

    curves: dict[str, dict[int, float]] = {}
    for path in sorted(run_dir.glob(FILES)):
        for event in LegacyEventFileLoader(str(path)).Load():
            for value in event.summary.value:
                if value.HasField("simple_value"):
                    curves.setdefault(value.tag, {})[event.step] = value.simple_value
    return curves


class EventLog:
    """Appends a new file to a run's events.

    `sizes` is what `sizes()` gave when the run's checkpoint was written at `step`. Later events
    belong to work that was lost, and are cut off so that curves never double back.
    """

    def __init__(self, run_dir: Path, step: int, sizes: dict[str, int]) -> None:
        for path in run_dir.glob(FILES):
            if path.name in sizes:
                os.truncate(path, min(sizes[path.name], path.stat().st_size))
            else:
                path.unlink()
        self._path = run_dir / FILES.replace("*", f"{time.time():.6f}")
        self._write(file_version="brain.Event:2")
        # This tells a TensorBoard that is already running to forget the lost events too.
        self._write(step=step + 1, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, step: int, values: dict[str, float]) -> None:
        entries = [Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()]
        self._write(step=step, summary=Summary(value=entries))

    def code_block(self, step: int, tag: str, text: str) -> None:
        markdown = "\n".join("    " + line for line in text.splitlines())
        metadata = create_summary_metadata(display_name=None, description=None)
        entry = Summary.Value(tag=tag, metadata=metadata, tensor=make_tensor_proto(markdown))
        self._write(step=step, summary=Summary(value=[entry]))

    def hparams(self, step: int, settings: dict[str, Any], trial: str) -> None:
        """Lists the run in the HParams tab. The values are numbers, bools or text."""
        from tensorboard.plugins.hparams.summary_v2 import hparams_pb

        self._write(step=step, summary=hparams_pb(settings, trial_id=trial))

    def sizes(self) -> dict[str, int]:
        return {path.name: path.stat().st_size for path in self._path.parent.glob(FILES)}

    def _write(self, **fields: Any) -> None:
        with naming(self._path), self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())

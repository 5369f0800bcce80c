"""A progress line on stderr: redrawn in place on a terminal, plain lines elsewhere."""

import sys
import time
from contextlib import suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

REDRAW_SECONDS, PLAIN_SECONDS = 0.1, 2.0


def say(text: str) -> None:
    """A line on stderr. The work goes on if nobody reads it any more."""
    with suppress(BrokenPipeError):
        print(text, file=sys.stderr, flush=True)


class ProgressLine:
    """Wrap each piece of work in `with`. Work shorter than `quiet_seconds` shows nothing."""

    def __init__(self, quiet_seconds: float = 0) -> None:
        self._console = Console(stderr=True)
        self._live: Live | None = None
        self._quiet_seconds, self._due = quiet_seconds, 0.0

    def __enter__(self) -> None:
        self._due = time.monotonic() + self._quiet_seconds

    def __exit__(self, *exception: object) -> None:
        if self._live is not None:
            self._live.stop()
            self._live = None

    def show(self, text: str) -> None:
        """May be called as often as is handy."""
        if time.monotonic() < self._due:
            return
        if not self._console.is_interactive:
            say(text)
            self._due = time.monotonic() + PLAIN_SECONDS
            return
        if self._live is None:
            self._live = Live(console=self._console, auto_refresh=False, transient=True)
            self._live.start()
        self._live.update(Text(text, no_wrap=True, overflow="ellipsis"), refresh=True)
        self._due = time.monotonic() + REDRAW_SECONDS

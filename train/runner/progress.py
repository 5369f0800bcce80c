"""A progress line: redrawn in place on a terminal or in a notebook, and plain lines elsewhere."""

import math
import sys
import threading
import time
from contextlib import suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

from pgx_like import status

REDRAW_SECONDS, PLAIN_SECONDS = 0.1, 2.0


def say(text: str) -> None:
    """A line on stderr. The work goes on if nobody reads it any more."""
    with suppress(BrokenPipeError):
        print(text, file=sys.stderr, flush=True)


def percent(share: float, digits: int = 1) -> str:
    """With more digits, if need be, so that only all is 100% and only none is 0%."""
    while 0 < share < 1 and round(100 * share, digits) in (0, 100):
        digits += 1
    return f"{100 * share:.{digits}f}%"


class ProgressLine:
    """Wrap each piece of work in `with`. Work shorter than `quiet_seconds` shows nothing. If it
    `listens`, it shows what the work tells `pgx_like.status`."""

    def __init__(self, quiet_seconds: float = 0, listens: bool = True) -> None:
        self._console = Console(stderr=True)
        self._listener = self.show if listens else lambda _: None
        self._live: Live | None = None
        self._quiet_seconds, self._due = quiet_seconds, 0.0
        self._latest = self._drawn = ""
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._due = time.monotonic() + self._quiet_seconds
        status.listeners.append(self._listener)

    def __exit__(self, *exception: object) -> None:
        status.listeners.remove(self._listener)
        with self._lock:  # work on other threads may go on, and must not draw among the results
            self._due = math.inf
        if self._live is not None:
            self._live.stop()
            self._live = None
        if self._drawn:
            print("\r" + self._latest.ljust(len(self._drawn)), file=sys.stderr, flush=True)
            self._drawn = ""

    def show(self, text: str) -> None:
        """May be called as often as is handy, and from any thread."""
        with self._lock:
            self._latest = text
            if time.monotonic() >= self._due:
                self._draw(text)

    def _draw(self, text: str) -> None:
        if self._console.is_jupyter:  # where rich would need ipywidgets
            self._drawn = text.ljust(len(self._drawn))
            print("\r" + self._drawn, end="", file=sys.stderr, flush=True)
            self._due = time.monotonic() + 5 * REDRAW_SECONDS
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

"""How a long job is going, in a line of text, for whoever listens. As a rule nobody does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

listeners: list[Callable[[str], None]] = [lambda text: None]
"""Only the last one hears."""


def tell(text: str) -> None:
    """From any thread, and as often as is handy."""
    listeners[-1](text)


@contextmanager
def within(job: str) -> Iterator[None]:
    """What is told meanwhile is of a part of this job."""
    if len(listeners) == 1:  # or threads that overlap would make an ever longer chain
        yield
        return
    outer = listeners[-1]
    outer(job)
    listeners.append(inner := lambda text: outer(f"{job}. {text}"))
    try:
        yield
    finally:
        listeners.remove(inner)

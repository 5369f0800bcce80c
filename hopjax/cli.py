"""The `hopjax` command: runs a command's module, and turns failures into messages."""

import gc
import io
import re
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from hopjax import shadowing
from pgx_like.errors import OUT_OF_MEMORY, GoalError, InputError, is_out_of_memory

COMMANDS = {
    "train-dqn": "train a Double DQN until its greedy policy wins",
    "train-qtable": "train a Q-table on JumpIN' or Connect Four",
    "evaluate": "play a run or a file greedily and report how it did",
    "export": "write a run's policy for use without hopjax",
    "solve": "find a winning line or a position's exact value",
    "count": "count reachable positions, winning positions and solutions",
    "play": "play in the terminal, with hints",
    "match": "set two Connect Four players against each other",
    "generate": "make new JumpIN' puzzles of a chosen length",
    "analyze": "rerun the JumpIN' study: figures, CSV and a report",
}


def main(argv: list[str] | None = None) -> NoReturn:
    """Runs a command as the whole of this process."""
    argv = sys.argv[1:] if argv is None else argv
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if argv and argv[0].startswith("train-"):  # the others have nothing to save, and end at once
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Importing and tracing make a great many lasting objects, which the collector would search
    # again and again; and it would search them once more at exit.
    gc.set_threshold(200_000)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    sys.unraisablehook = _hide_late_callbacks
    code = run(argv)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # or Python, as it exits, fails again on a closed pipe or full disk
            stream.close()
    gc.freeze()
    sys.exit(code)


def run(argv: list[str]) -> int:
    """Runs a command and returns its exit code."""
    try:
        if not argv or argv[0] in ("-h", "--help"):
            print("usage: hopjax COMMAND [--help]\n")
            print("\n".join(f"  {name:<14}{summary}" for name, summary in COMMANDS.items()))
            sys.stdout.flush()
            return 0 if argv else 2
        if argv[0] not in COMMANDS:
            raise InputError(f"no command {argv[0]!r}; the commands are {', '.join(COMMANDS)}")
        shadowing.refuse()
        code = import_module(f"hopjax.commands.{argv[0].replace('-', '_')}").main(argv[1:])
        sys.stdout.flush()
        return code
    except InputError as error:
        return _fail(error, 2)
    except GoalError as error:
        return _fail(error, 1)
    except BrokenPipeError:
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        wrong_path = (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError)
        return _fail(f"{place}{error.strerror or error}", 2 if isinstance(error, wrong_path) else 1)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        return _fail(OUT_OF_MEMORY, 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 1)


def _hide_late_callbacks(report: "sys.UnraisableHookArgs") -> None:
    """After a read or write fails, TensorStore's others still call Orbax's closed event loop."""
    if str(report.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(report)


def _fail(message: object, code: int) -> int:
    """A message may quote a file, whose control characters must not reach the terminal."""
    text = re.sub(r"[\0-\t\v-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], str(message))
    print(f"hopjax: {text}", file=sys.stderr)
    return code

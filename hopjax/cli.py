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
from pgx_like.errors import OUT_OF_MEMORY, GoalError, InputError, as_flags, is_out_of_memory

COMMANDS = {
    "evaluate": "play a run or a file greedily and report how it did",
    "export": "write a run's policy for use without hopjax",
    "solve": "find a winning line or a position's exact value",
    "count": "count reachable positions, winning positions and solutions",
    "play": "play in the terminal, with hints",
    "match": "set two players against each other",
    "rank": "rate players of one game by Elo",
    "generate": "make new JumpIN' puzzles of a chosen length",
    "analyze": "rerun the JumpIN' study: figures, CSV and a report",
}


def main(argv: list[str] | None = None) -> NoReturn:
    """Runs a command as the whole of this process."""
    argv = sys.argv[1:] if argv is None else argv
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if argv and argv[0].startswith("train"):  # the others have nothing to save, and end at once
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Importing and tracing make a great many lasting objects, which the rollout would search
    # again and again; and it would search them once more at exit.
    gc.set_threshold(200_000)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    code = run(argv)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # or Python, as it exits, fails again on a closed pipe or full disk
            stream.close()
    gc.freeze()
    sys.exit(code)


def run(argv: list[str]) -> int:
    """Runs a command and returns its exit code."""
    try:
        code = _dispatch(argv)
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
        if is_out_of_memory(error):
            return _fail(OUT_OF_MEMORY, 1)
        if isinstance(error, RuntimeError) and "Unable to initialize backend" in str(error):
            return _fail(str(error).splitlines()[0], 1)
        if message := import_module("pgx_like.user_games").explain(error):
            return _fail(message, 2)
        raise
    except KeyboardInterrupt:
        return _fail("interrupted", 1)


def commands() -> dict[str, str]:
    from train.configs.learners import LEARNERS  # here, as a user's train.py may hide it

    learners = {f"train-{name}": listing.summary for name, listing in LEARNERS.items()}
    return (
        {"train": "train an agent for any game, by the method that suits it"} | learners | COMMANDS
    )


def _dispatch(argv: list[str]) -> int:
    if argv[:1] in (["--version"], ["-V"]):
        print("hopjax", import_module("importlib.metadata").version("hopjax"))
        return 0
    shadowing.refuse()
    if not argv or argv[0] in ("-h", "--help"):
        print("usage: hopjax COMMAND [--help]\n       hopjax --version\n")
        width = max(map(len, commands()))
        print("\n".join(f"  {name:<{width}}  {summary}" for name, summary in commands().items()))
        return 0 if argv else 2
    command, *rest = argv
    if command in COMMANDS:
        return import_module(f"hopjax.commands.{command}").main(rest)
    if command not in commands():
        raise InputError(f"no command {command!r}; the commands are {', '.join(commands())}")
    return import_module("hopjax.commands.train").main(command.partition("-")[2], rest)


def _fail(message: object, code: int) -> int:
    """A message may quote a file, whose control characters must not reach the terminal."""
    text = re.sub(r"[\0-\t\v-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], as_flags(message))
    print(f"hopjax: {text}", file=sys.stderr)
    return code

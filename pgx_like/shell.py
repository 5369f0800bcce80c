"""Commands for a person to type, as their shell wants them."""

import re
import shlex
import sys


def quote(word: object) -> str:
    """On Windows, double quotes: both PowerShell and cmd take them, and cmd takes no others."""
    if sys.platform != "win32":
        return shlex.quote(str(word))
    return str(word) if re.fullmatch(r"[\w.:/\\-]+", str(word)) else f'"{word}"'


def install(extra: str) -> str:
    return f"pip install -e {quote(f'.[{extra}]')}"

"""Command lines to dataclasses."""

import io
import re
from contextlib import redirect_stderr
from typing import Any

import tyro

from pgx_like.errors import InputError


def parse[T](kind: type[T], command: str, argv: list[str], default: Any = None) -> T:
    """`tyro.cli`, with its boxed error reports cut down to one line."""
    style = (
        tyro.conf.OmitArgPrefixes,
        tyro.conf.PositionalMetavarFromFieldName,
        tyro.conf.SuppressFixed,
    )
    with redirect_stderr(io.StringIO()) as report:
        try:
            default = tyro.MISSING_NONPROP if default is None else default
            return tyro.cli(
                kind, prog=f"hopjax {command}", args=argv, default=default, config=style
            )
        except SystemExit as stop:
            if not stop.code:
                raise
    text = re.sub(r"\x1b\[[\d;]*m", "", report.getvalue())
    inside = " ".join(line.strip("│| ") for line in text.splitlines()[1:]).lstrip("-")
    cause = re.split(r"[─-]{5}|Got errors", inside)[0]
    cause = re.sub(r"^Error parsing \w+: ", "", " ".join(cause.split())).rstrip(".")
    raise InputError(f"{cause}. See: hopjax {command} --help")

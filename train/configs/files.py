"""Settings from a TOML file that a person wrote."""

import difflib
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any

from pgx_like.errors import InputError
from pgx_like.files import is_drawing, read_text
from pgx_like.registry import is_users
from train.configs.values import as_declared, from_text

PATHS = "board", "finish", "puzzles", "opponent", "start_from"


def read_toml(path: Path, kind: Any) -> dict[str, Any]:
    """Names are as in Python or as flags, and tables only group them. `preset` is one too."""
    try:
        document = tomllib.loads("\n".join(read_text(str(path)).splitlines()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{path} is not TOML: {error}. A line reads like: game = "jumpin"'
        ) from None
    hints = {f.name: f.type for f in fields(kind) if f.compare} | {"preset": str}
    settings: dict[str, Any] = {}
    if not document:
        raise InputError(f"{path} holds no settings")
    for key, value in _flat(document):
        name = key.strip().lower().lstrip("-").replace("-", "_")
        if name in settings:
            raise InputError(f"{path} sets {name} twice")
        if name not in hints:
            close = "".join(f"; is it {x}?" for x in difflib.get_close_matches(name, hints, 1))
            raise InputError(f"{path}: {kind.command()} has no setting {key[:60]!r}{close}")
        if isinstance(value, str):  # TOML has no None, so that is "none"
            value = value.split() if name == "sweep" else from_text(value, hints[name])
        if name in ("game", "preset") and isinstance(value, str) and not is_users(value):
            value = value.strip().lower()
        try:
            settings[name] = value = as_declared(value, hints[name])
        except TypeError as wanted:
            raise InputError(f"{path}: {key} needs {wanted}, not {value!r:.40}") from None
        if name in PATHS and value and not is_drawing(value) and (path.parent / value).exists():
            settings[name] = str(path.parent / value)
    return settings


def _flat(table: dict[str, Any]) -> list[tuple[str, Any]]:
    pairs = []
    for key, value in table.items():
        if key.lower() == "sweep" and isinstance(value, dict):
            pairs.append((key, [f"{name}={_listed(values)}" for name, values in value.items()]))
        else:
            pairs += _flat(value) if isinstance(value, dict) else [(key, value)]
    return pairs


def _listed(values: Any) -> str:
    return ",".join(map(str, values)) if isinstance(values, list) else str(values)

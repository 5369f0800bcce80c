"""What `sweep` asks for: every combination of some settings' values."""

import math
import re
from dataclasses import fields
from itertools import product
from typing import Any

from pgx_like.errors import InputError
from train.configs.base import MAX_MEMBERS, RunConfig
from train.configs.values import as_declared, from_text

BOTH_EPSILONS = "epsilon_start", "epsilon_end"
"""Where a learner has these, `epsilon` holds them both at one value."""


def combinations(config: RunConfig) -> list[dict[str, Any]]:
    hints = {f.name: f.type for f in fields(config) if f.compare} | {"epsilon": float}
    axes: dict[str, list[Any]] = {}
    for item in config.sweep:
        name, has_values, texts = item.partition("=")
        name = name.strip().lower().lstrip("-").replace("-", "_")
        if not has_values:
            raise InputError(f"`sweep` wants NAME=VALUE,VALUE, as in gamma=0.99,1, not {item!r}")
        if name not in hints.keys() - {"sweep", "num_seeds", "minutes"} or name in axes:
            raise InputError(f"`sweep` cannot vary {name!r}; it takes any other setting, once")
        try:
            values = [as_declared(from_text(x, hints[name]), hints[name]) for x in _parts(texts)]
        except TypeError as wanted:
            raise InputError(f"in `sweep`, {item!r} needs {wanted} for each value") from None
        rounded = (float(f"{x:.12g}") if isinstance(x, float) else x for x in values)
        axes[name] = list(dict.fromkeys(rounded))
    if "epsilon" in axes and axes.keys() & set(BOTH_EPSILONS):
        raise InputError("`sweep` epsilon sets epsilon-start and epsilon-end; leave those out")
    if "seed" in axes and config.num_seeds > 1:
        raise InputError("give the seeds in `sweep` or by `num_seeds`, not both")
    if (count := config.num_seeds * math.prod(map(len, axes.values()))) > MAX_MEMBERS:
        raise InputError(f"a sweep has at most {MAX_MEMBERS:,} runs, not {count:,}")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def as_settings(config: RunConfig, combination: dict[str, Any]) -> dict[str, Any]:
    settings = dict(combination)
    if "epsilon" in settings and not hasattr(config, "epsilon"):
        settings |= dict.fromkeys(BOTH_EPSILONS, settings.pop("epsilon"))
    return settings


def label(combination: dict[str, Any]) -> str:
    return ",".join(f"{name}={spell(value)}" for name, value in combination.items())


def spell(value: Any) -> str:
    """As `sweep` takes it."""
    if isinstance(value, tuple):
        return "x".join(map(spell, value)) or "none"
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value).lower() if isinstance(value, bool | None) else str(value)


def _parts(texts: str) -> list[str]:
    """Commas part the values, but for those in brackets, as in [64,64],[128]."""
    parts = re.split(r",(?![^\[(]*[\])])", texts)
    return [part.replace(",", " ").strip() for part in parts if part.strip()] or [""]

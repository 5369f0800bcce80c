"""A dataclass field that is also a flag: with its help, its topic there, and its range."""

import math
from dataclasses import field
from typing import Any


def setting(
    topic: str, default: Any, text: str, low: float = -math.inf, high: float = math.inf
) -> Any:
    return field(default=default, metadata={"topic": topic, "help": text, "range": (low, high)})

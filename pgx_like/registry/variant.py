"""A user's subclass of a built-in game, whose rules may not be the stock ones."""

from dataclasses import fields
from functools import lru_cache
from typing import Any

from pgx_like.registry.entry import Entry

DEFAULTS = "family", "opponent", "seat", "payoffs"
TEXT = (
    *("read_for", "array_readers", "position_in", "read_moves", "write_move", "write_line"),
    *("draw_text", "draw_svg", "describe", "describe_features", "export_order"),
    *("size", "players", "move_noun", "progress"),
)
"""What an `Entry` does that rests on the board and the moves, and not on who wins."""
OWN_TEXT = {"num_actions", "observation_shape", "action_names", "to_text", "from_text"}
"""A game that defines one of these cannot be read or drawn as the stock one is."""


@lru_cache(maxsize=32)
def entry_of_subclass(kind: type, stock: Entry) -> Entry:
    """The stock one, if the subclass only gives its fields other defaults. Any other has no solver,
    perfect player or page, as those know the stock rules and never ask the game."""
    stock_kind: Any = stock.kind
    added = (vars(base) for base in kind.__mro__ if base not in stock_kind.__mro__)
    changed = {name for members in added for name in members if hasattr(stock_kind, name)}
    changed -= {field.name for field in fields(stock_kind)}
    if all(name.startswith(("__", "_abc")) for name in changed):
        return stock
    entry = Entry(kind.__name__)
    for name in DEFAULTS + TEXT * changed.isdisjoint(OWN_TEXT):
        setattr(entry, name, getattr(stock, name))
    return entry

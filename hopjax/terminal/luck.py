"""Showing what chance did in a move, from the game's own drawings."""

from functools import partial

import jax
import numpy as np

from pgx_like.blocks import at
from pgx_like.game import Game, Position
from pgx_like.registry import entry_for
from pgx_like.rolls import step_by_each

KEYS = 128


def describe(game: Game, before: Position, action: int, after: Position) -> str:
    """The position with marks under what chance made; or nothing, if the move left it no choice."""
    seen = partial(entry_for(game).draw_text, game)
    drawn, rolled = seen(after).plain, jax.device_get(_rolled(game, before, np.int32(action)))
    others = [seen(at(rolled, (i, 0))).plain for i in range(KEYS)]
    if set(others) == {drawn}:
        return ""
    if game.has_afterstates:
        others = [seen(game.afterstate(before, np.int32(action))).plain]
    lines, rows = ["Chance gave what is marked:"], [x.splitlines() for x in others]
    for i, line in enumerate(drawn.splitlines()):
        theirs = [(x[i] if i < len(x) else "").ljust(len(line)) for x in rows]
        alike = (sum(x[j] == letter for x in theirs) for j, letter in enumerate(line))
        marks = "".join(" " if 2 * count > len(rows) else "^" for count in alike).rstrip()
        lines += [line, marks] if marks else [line]
    return "\n".join(lines)


@partial(jax.jit, static_argnums=0)
def _rolled(game: Game, position: Position, action: np.int32) -> Position:
    positions = jax.tree.map(lambda x: x[None], position)
    return step_by_each(game, positions, action[None], np.arange(KEYS, dtype=np.uint32))[0]

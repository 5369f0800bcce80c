"""Peg solitaire holes and moves as text. In `d2-d4` the letter is the column; row 1 is on top."""

from pgx_like.errors import InputError
from pgx_like.game import Array
from pgx_like.notation.moves import read_chain
from pgx_like.solitaire import Solitaire


def write_move(game: Solitaire, position: Array, action: int) -> str:
    source, _, to = game.board.jumps[action]
    return f"{game.names[source]}-{game.names[to]}"


def describe(game: Solitaire) -> tuple[str, list[str]]:
    layout = (
        "A grid of {} rows and {} columns, by rows from the top: 1 for a peg, 0 for a hole or off "
        "the board. In a move the letter is the column, and row 1 is on top."
    ).format(*game.board.shape)
    if game.board.lattice == "triangular":
        layout += " The lattice is triangular, and a column runs down to the left."
    return layout, [write_move(game, None, action) for action in range(game.num_actions)]


def read_moves(game: Solitaire, position: Array, text: str) -> list[int]:
    return read_chain(
        game,
        position,
        text,
        game.names,
        lambda position, source, to: [_legal_jump(game, position, source, to)],
        lambda position, hole: game.unpack(position)[hole],
        write_move,
    )


def _legal_jump(game: Solitaire, position: Array, source: int, to: int) -> int:
    names, action = game.names, game.board.actions.get((source, to))
    if game.is_down_to_finish(position):
        raise InputError("the game is over; type undo, restart or quit")
    if action is not None and game.legal_action_mask(position)[action]:
        return action
    pegs = game.unpack(position)
    if not pegs[source]:
        reason = f"there is no peg on {names[source]}"
    elif action is None:
        reason = f"a peg jumps over one neighbour, {game.board.directions}"
    elif pegs[to]:
        reason = f"{names[to]} is not empty"
    else:
        reason = f"there is no peg on {names[game.board.jumps[action, 1]]} to jump over"
    raise InputError(f"{names[source]}-{names[to]} is not legal: {reason}")

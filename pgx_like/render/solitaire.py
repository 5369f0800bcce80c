"""Pictures of peg solitaire. The finish is green."""

import numpy as np
from rich.text import Text

from pgx_like.game import Array
from pgx_like.geometry.pegboard import name_of
from pgx_like.notation.solitaire import write_move
from pgx_like.render import svg
from pgx_like.render.terminal import draw_grid
from pgx_like.solitaire import Solitaire

PEG = '<circle r="13" fill="#24588f"/>'


def summary(game: Solitaire, position: Array) -> str:
    goal = "anywhere" if game.finish is None else f"on {game.names[game.finish]}"
    return (
        f"{name_of(game.board) or 'drawn'} board, pegs: {game.count_pegs(position)}, finish {goal}"
    )


def draw_text(game: Solitaire, position: Array, marked: str = "") -> Text:
    cells = {}
    for hole, peg in enumerate(game.unpack(position)):
        symbol, style = ("●", "yellow") if peg else ("○", "bright_black")
        cells[game.names[hole]] = symbol, "green" if hole == game.finish else style
    return draw_grid(cells, game.labels, marked)


def draw_svg(game: Solitaire, position: Array, actions: list[int], title: str) -> svg.Svg:
    board, clock = game.board, svg.Clock(len(actions))
    centres, side = [svg.centre(*cell) for cell in board.holes], svg.CELL + 6  # tiles overlap
    tile = f'width="{side}" height="{side}" rx="3" fill="#dcb67f"'
    parts = [f'<rect x="{x - side // 2}" y="{y - side // 2}" {tile}/>' for x, y in centres]
    parts += [f'<circle cx="{x}" cy="{y}" r="6" fill="#8a6534"/>' for x, y in centres]
    if game.finish is not None:
        x, y = centres[game.finish]
        parts.append(
            f'<circle cx="{x}" cy="{y}" r="17" fill="none" stroke="#2e7d32" stroke-width="2"/>'
        )

    # A peg is known by the hole that it starts in.
    standing = {hole: hole for hole in np.flatnonzero(game.unpack(position)).tolist()}
    paths = {peg: [(0, board.holes[peg])] for peg in standing}
    fades = dict.fromkeys(standing, "")
    for move, action in enumerate(actions):
        source, over, to = board.jumps[action].tolist()
        standing[to] = standing.pop(source)
        paths[standing[to]].append((move, board.holes[to]))
        fades[standing.pop(over)] = clock.animate("opacity", 1, [(move + 0.3, 1), (move + 0.7, 0)])
    parts += [clock.piece("peg", PEG, path, fades[peg]) for peg, path in paths.items()]
    moves = [write_move(game, position, action) for action in actions]
    return svg.frame(board.shape, game.labels, title or "Peg solitaire", parts, moves)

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
    board, size = game.board, len(game.board.holes)
    kind = name_of(board) or (
        "drawn" if board.lattice != "triangular" else f"{size}-hole triangular"
    )
    jumps = " with diagonal jumps" * (board.lattice == "diagonal")
    return f"{kind} board{jumps}, pegs: {game.count_pegs(position)}, finish {_finish(game)}"


def legend(game: Solitaire) -> str:
    return f"{goal(game)} ● is a peg and ○ a hole."


def goal(game: Solitaire) -> str:
    pegs = "one peg" if game.last_pegs == 1 else "only the pegs"
    return (
        f"Goal: leave {pegs} {_finish(game)}. A peg jumps over a neighbour into an empty hole,\n"
        f"{game.board.directions}, and the neighbour is removed."
    )


def _finish(game: Solitaire) -> str:
    names = " ".join(np.array(game.names)[game.finishes[0]])
    return "anywhere" if game.finish is None else f"on {names}"


def finish_holes(game: Solitaire) -> list[int]:
    return [] if game.finish is None else np.flatnonzero(game.finishes[0]).tolist()


def draw_text(game: Solitaire, position: Array, marked: str = "") -> Text:
    cells, ends = {}, finish_holes(game)
    for hole, peg in enumerate(game.unpack(position)):
        symbol, style = ("●", "yellow") if peg else ("○", "bright_black")
        cells[game.names[hole]] = symbol, "green" if hole in ends else style
    return draw_grid(cells, game.labels, marked, game.board.lattice == "triangular")


def draw_svg(game: Solitaire, position: Array, actions: list[int], title: str) -> svg.Svg:
    board, clock = game.board, svg.Clock(len(actions))
    cells = board.places
    centres, side = [svg.centre(*cell) for cell in cells], svg.CELL + 6  # tiles overlap
    tile = f'width="{side}" height="{side}" rx="3" fill="#dcb67f"'
    parts = [f'<rect x="{x - side // 2}" y="{y - side // 2}" {tile}/>' for x, y in centres]
    jumps = "".join(
        "M{} {}L{} {}".format(*centres[a], *centres[c]) for a, _, c in board.jumps if a < c
    )
    if board.lattice == "triangular":  # a thick line between neighbours, in place of the tiles
        stroke = f'stroke="#dcb67f" stroke-width="{side}" stroke-linecap="round"'
        dots = "".join(f"M{x} {y}h0" for x, y in centres)
        parts = [f'<path d="{jumps}{dots}" {stroke}/>']
    if board.lattice != "square":  # show where pegs may jump
        parts.append(f'<path d="{jumps}" stroke="#c49c62" stroke-width="2"/>')
    parts += [f'<circle cx="{x}" cy="{y}" r="6" fill="#8a6534"/>' for x, y in centres]
    for x, y in map(centres.__getitem__, finish_holes(game)):
        parts.append(
            f'<circle cx="{x}" cy="{y}" r="17" fill="none" stroke="#2e7d32" stroke-width="2"/>'
        )

    # A peg is known by the hole that it starts in.
    standing = {hole: hole for hole in np.flatnonzero(game.unpack(position)).tolist()}
    paths = {peg: [(0, cells[peg])] for peg in standing}
    fades = dict.fromkeys(standing, "")
    for move, action in enumerate(actions):
        source, over, to = board.jumps[action].tolist()
        standing[to] = standing.pop(source)
        paths[standing[to]].append((move, cells[to]))
        fades[standing.pop(over)] = clock.animate("opacity", 1, [(move + 0.3, 1), (move + 0.7, 0)])
    parts += [clock.piece("peg", PEG, path, fades[peg]) for peg, path in paths.items()]
    moves = [write_move(game, position, action) for action in actions]
    shape = board.shape[0], max(column for _, column in cells) + 1
    is_sheared = board.lattice == "triangular"
    return svg.frame(shape, game.labels, title or "Peg solitaire", parts, moves, is_sheared)

"""Pictures of Connect Four. The first player is red and the second yellow."""

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.render import svg

GOAL = (
    "Goal: four of your discs in a row, a column or a diagonal. A disc falls to the lowest "
    "free cell."
)
STYLES = "bright_black", "red", "yellow"
DISCS = '<circle r="16" fill="#d23b30"/>', '<circle r="16" fill="#f2c230"/>'


def summary(game: ConnectFour, position: Discs) -> str:
    return f"{size(game)}, {status(game, position)}"


def legend(game: ConnectFour) -> str:
    return "{}\n{} moves first and {} second.".format(GOAL, *game.players)


def size(game: ConnectFour) -> str:
    return f"{game.rows} rows, {game.columns} columns"


def status(game: ConnectFour, position: Discs) -> str:
    outcome, player = game.outcome(position), int(game.current_player(position))
    if outcome.won:
        return f"{game.players[1 - player]} has won"
    return "drawn" if outcome.terminated else f"{game.players[player]} to move"


def draw_text(game: ConnectFour, position: Discs, marked: str = "") -> Text:
    """The top disc of the `marked` column stands out."""
    grid, text = game.unpack(position), Text()
    is_top = (grid > 0).cumsum(axis=0) == 1
    symbols = ("." if "." not in game.players else "_"), *game.players
    width = max(map(cell_len, symbols))
    text.append(" ".join(label.rjust(width) for label in game.labels.columns), "cyan")
    for (row, column), side in np.ndenumerate(grid):
        is_marked = is_top[row, column] and game.labels.columns[column] == marked
        text.append(" " if column else "\n")
        text.append(" " * (width - cell_len(symbols[side])))
        text.append(symbols[side], STYLES[side] + " reverse" * bool(is_marked))
    return text


def draw_svg(game: ConnectFour, position: Discs, actions: list[int], title: str) -> svg.Svg:
    clock, grid, cell = svg.Clock(len(actions)), game.unpack(position), svg.CELL
    extent = f'width="{game.columns * cell + 8}" height="{game.rows * cell + 8}"'
    parts = [f'<rect x="{cell - 4}" y="{cell - 4}" {extent} rx="8" fill="#24588f"/>']
    for (row, column), side in np.ndenumerate(grid):
        parts.append(
            '<circle cx="{}" cy="{}" r="16" fill="#faf6ee"/>'.format(*svg.centre(row, column))
        )
        if side:
            parts.append(clock.piece("disc", DISCS[side - 1], [(0, (row, column))]))
    for move, column in enumerate(actions):
        row = int((game.unpack(position)[:, column] == 0).sum()) - 1
        disc = DISCS[game.current_player(position)]
        appear = clock.animate("opacity", 0, [(move, 1)], "discrete")
        fall = clock.piece("disc", disc, [(0, (-1, column)), (move, (row, column))])
        parts.append(f'<g opacity="0">{appear}{fall}</g>')
        position = game.apply(position, column)
    moves = [f"column {game.labels.columns[column]}" for column in actions]
    return svg.frame(grid.shape, game.labels, title or "Connect Four", parts, moves)

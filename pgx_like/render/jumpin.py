"""Pictures of JumpIN'."""

from rich.text import Text

from pgx_like.game import Array
from pgx_like.jumpin import JumpIn
from pgx_like.notation.jumpin import BURROW, rows, write_move
from pgx_like.render import svg
from pgx_like.render.terminal import draw_grid

GOAL = (
    "Goal: every bunny in a burrow. A bunny jumps in line over one or more pieces, and a fox "
    "slides\nalong its length."
)
STYLES = {"B": "bold", "M": "magenta", "H": "yellow", "V": "yellow", ".": "bright_black"}

BUNNY = (
    '<g fill="#fff" stroke="#6b6b6b"><ellipse cx="-4.5" cy="-8" rx="3.2" ry="8.5"/>'
    '<ellipse cx="4.5" cy="-8" rx="3.2" ry="8.5"/><circle cy="5" r="9.5"/></g>'
    '<circle cx="-3.5" cy="4" r="1.3"/><circle cx="3.5" cy="4" r="1.3"/>'
)
MUSHROOM = (
    '<rect x="-4" y="0" width="8" height="12" rx="3" fill="#f3e6cc"/>'
    '<path d="M-13 2a13 13 0 0 1 26 0z" fill="#c9302c"/>'
    '<g fill="#fff"><circle cx="-5" cy="-3" r="2"/><circle cx="4" cy="-5" r="2.3"/></g>'
)
FOX = (
    '<rect x="-15" y="-12" width="70" height="24" rx="12" fill="#e07b24"/>'
    '<path d="M43 -12a12 12 0 0 1 0 24l-5 -12z" fill="#fff"/>'
    '<circle cx="-5" cy="-4" r="1.6"/><circle cx="-5" cy="4" r="1.6"/>'
)


def summary(game: JumpIn, position: Array) -> str:
    bunnies = game.puzzle_at(position).bunnies
    home = sum(bunny in game.board.burrows for bunny in bunnies)
    return f"bunnies in burrows: {home} of {len(bunnies)}"


def legend(game: JumpIn) -> str:
    return f"{GOAL} B is a bunny, M a mushroom, HH or V over V a fox, and {BURROW} an empty burrow."


def draw_text(game: JumpIn, position: Array, marked: str = "") -> Text:
    """Burrows are green, and empty ones are rings."""
    board, cells = game.board, {}
    for cell, symbol in enumerate("".join(rows(board, game.puzzle_at(position)))):
        in_burrow = symbol.replace(".", BURROW), "bold green"
        cells[game.names[cell]] = in_burrow if cell in board.burrows else (symbol, STYLES[symbol])
    return draw_grid(cells, game.labels, marked)


def draw_svg(game: JumpIn, position: Array, actions: list[int], title: str) -> svg.Svg:
    board, clock, parts = game.board, svg.Clock(len(actions)), []
    for cell in range(board.size**2):
        x, y = svg.centre(*divmod(cell, board.size))
        grass = "#a9cf72" if cell in board.raised else "#6fa84b"
        parts.append(
            f'<rect x="{x - 19}" y="{y - 19}" width="38" height="38" rx="5" fill="{grass}"/>'
        )
        if cell in board.burrows:
            parts.append(f'<circle cx="{x}" cy="{y}" r="16" fill="#5a3d1e"/>')

    def head(code: int) -> tuple[int, int]:
        return divmod(board.cells[code][0], board.size)

    _, bunnies, foxes, mushrooms = game.puzzle_at(position)
    standing = {code: code for code in (*mushrooms, *foxes, *bunnies)}  # each by its first code
    paths, moves = {code: [(0, head(code))] for code in standing}, []
    for move, action in enumerate(actions):
        source, to = game.target(position, action)
        standing[to] = standing.pop(source)
        paths[standing[to]].append((move, head(to)))
        moves.append(write_move(game, position, action))
        position = game.apply(position, action)
    for code, path in paths.items():
        if code in foxes:
            turn = 0 if board.cells[code][1] == board.cells[code][0] + 1 else 90
            parts.append(clock.piece("fox", f'<g transform="rotate({turn})">{FOX}</g>', path))
        else:
            kind, shape = ("bunny", BUNNY) if code in bunnies else ("mushroom", MUSHROOM)
            parts.append(clock.piece(kind, shape, path))
    return svg.frame((board.size, board.size), game.labels, title or "JumpIN'", parts, moves)

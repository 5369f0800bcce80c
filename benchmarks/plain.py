"""Baselines for the commands: each job as one would first write it, in plain Python or on a peer.

They share no code with hopjax. Usage: plain.py JOB ARGUMENT...; the answer is printed as JSON.
"""

import gzip
import json
import pickle
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import dict_baseline as jumpin

HOLES = [(r, c) for r in range(7) for c in range(7) if 2 <= r <= 4 or 2 <= c <= 4]
JUMPS = [
    [1 << 7 * (r + i * dr) + c + i * dc for i in range(3)]
    for r, c in HOLES
    for dr, dc in ((-1, 0), (0, -1), (0, 1), (1, 0))
    if (r + dr, c + dc) in HOLES and (r + 2 * dr, c + 2 * dc) in HOLES
]


def drawings(file: str) -> list[list[str]]:
    blocks = Path(file).read_text().strip().split("\n\n")
    return [[row for row in block.splitlines() if not row.startswith("# ")] for block in blocks]


def pegs_of(rows: list[str]) -> list[bool]:
    return [symbol == "O" for symbol in "".join(rows)]


def levels(start: Any, children: Callable[[Any], Iterable[Any]]) -> Iterator[set[Any]]:
    seen, level = {start}, {start}
    while level:
        yield level
        level = {child for position in level for child in children(position)} - seen
        seen |= level


def solve_solitaire(file: str) -> list[bool]:
    """Depth-first, remembering every position that it has settled."""
    jumps = [(a | b | c, a | b) for a, b, c in JUMPS]

    @cache
    def wins(board: int) -> bool:
        return board == 1 << 24 or any(wins(board ^ t) for t, pegs in jumps if board & t == pegs)

    return [wins(sum(p << i for i, p in enumerate(pegs_of(rows)))) for rows in drawings(file)]


def jumpin_levels(start: jumpin.State) -> Iterator[set[jumpin.State]]:
    return levels(start, lambda state: [] if jumpin.is_won(state) else jumpin.successors(state))


def shortest(start: jumpin.State) -> int | None:
    reached = enumerate(jumpin_levels(start))
    return next((moves for moves, level in reached if any(map(jumpin.is_won, level))), None)


def solve_jumpin(file: str) -> list[int | None]:
    return [shortest(jumpin.read(rows)) for rows in drawings(file)]


def count_jumpin(file: str) -> list[int]:
    return [sum(map(len, jumpin_levels(jumpin.read(rows)))) for rows in drawings(file)]


def generate(length: str, count: str) -> int:
    """Puts pieces down at random, and keeps the puzzles of that length."""
    chance, made = random.Random(0), set()
    foxes = [((r, c), (r, c + 1)) for r in (1, 3) for c in range(4)]
    foxes += [(a[::-1], b[::-1]) for a, b in foxes]
    while len(made) < int(count):
        placed = chance.sample(foxes, chance.randint(0, 2))
        cells = chance.sample([divmod(cell, 5) for cell in range(25)], 6)
        bunnies, mushrooms = cells[: chance.randint(1, 3)], cells[3 : 3 + chance.randint(1, 3)]
        covered = [*bunnies, *mushrooms, *(cell for fox in placed for cell in fox)]
        state = 5, frozenset(bunnies), frozenset(placed), frozenset(mushrooms)
        if len(set(covered)) == len(covered) and shortest(state) == int(length):
            made.add(state)
    return len(made)


class Discs:
    """Connect Four on Python integers. A position is the mover's discs, and all the discs."""

    def __init__(self, rows: int, columns: int) -> None:
        self.steps = 1, rows, rows + 1, rows + 2
        self.bottoms = [1 << column * (rows + 1) for column in range(columns)]
        self.tops = [bottom << rows - 1 for bottom in self.bottoms]

    def has_four(self, discs: int) -> bool:
        return any((pair := discs & discs >> step) & pair >> 2 * step for step in self.steps)

    def after(self, position: tuple[int, int], column: int) -> tuple[int, int]:
        mover, filled = position
        return mover ^ filled, filled | filled + self.bottoms[column]

    def children(self, position: tuple[int, int]) -> list[tuple[int, int]]:
        if self.has_four(position[0] ^ position[1]):
            return []
        return [self.after(position, i) for i, top in enumerate(self.tops) if not position[1] & top]


def solve_connect_four(file: str, rows: str, columns: str) -> list[int]:
    """Negamax with a memory. It stops at a win, but at the root it values every column."""
    game = Discs(int(rows), int(columns))

    @cache
    def value(position: tuple[int, int]) -> int:
        children, best = game.children(position), -1
        if any(game.has_four(mover ^ filled) for mover, filled in children):
            return 1
        if not children:
            return -game.has_four(position[0] ^ position[1])
        for child in children:
            if (best := max(best, -value(child))) == 1:
                break
        return best

    values = []
    for line in Path(file).read_text().split():
        position = 0, 0
        for move in line:
            position = game.after(position, int(move) - 1)
        values.append(max(-value(child) for child in game.children(position)))
    return values


def count_connect_four(depth: str) -> list[int]:
    reached = zip(range(int(depth) + 1), levels((0, 0), Discs(6, 7).children), strict=False)
    return [sum(len(level) for _, level in reached)]


def match(games: str, table: str = "") -> int:
    """OpenSpiel's C++ bot at 40 playouts moves first, against itself or a pickled table."""
    import pyspiel

    game = pyspiel.load_game("connect_four", {"rows": 4, "columns": 5})
    bot = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 2, 40, 1000, False, 0, False)
    values = pickle.loads(gzip.decompress(Path(table).read_bytes())) if table else None
    digits, wins = str.maketrans(".xo", "012", "\n"), 0
    for _ in range(int(games)):
        state = game.new_initial_state()
        while not state.is_terminal():
            if values and state.current_player():
                board = str(state).translate(digits)
                worth = {a: values.get(f"{board}{a}", 0) for a in state.legal_actions()}
                state.apply_action(max(worth, key=worth.__getitem__))
            else:
                state.apply_action(bot.step(state))
        wins += state.returns()[0] > 0
    return wins


def torch_player(agent: str) -> Callable[[Any], int]:
    """From a grid to its greedy jump, by an exported network."""
    import torch
    import torch_baseline as board

    saved, network = torch.load(agent, weights_only=True), board.network()
    torch.nn.ModuleDict({"network": network}).load_state_dict(saved["q_network"])
    names = ["-".join(f"{'abcdefg'[c]}{r + 1}" for r, c in jump[::2]) for jump in board.JUMPS]
    order = [saved["moves"].index(name) for name in names]

    def choose(grid: Any) -> int:
        values = network(torch.from_numpy(grid.ravel())).detach().numpy()[order]
        return int((values - 1e9 * ~board.legal_mask(grid)[: len(order)]).argmax())

    return choose


def evaluate(agent: str, file: str) -> int:
    """A greedy game from each position, one board at a time."""
    import numpy as np
    import torch_baseline as board

    choose, wins = torch_player(agent), 0
    for rows in drawings(file):
        grid, is_over = np.float32(pegs_of(rows)).reshape(7, 7), False
        while not is_over:
            grid, _, reward, is_over = board.step(grid, choose(grid))
        wins += reward == 100
    return wins


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))

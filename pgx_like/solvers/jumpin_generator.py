"""New JumpIN' puzzles with a chosen optimal length.

A layout is the mushrooms, the foxes' lanes and the number of bunnies. Moves can be undone, so one
search outward from a layout's won positions gives the optimal length of every position that it has.
"""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from pgx_like import status
from pgx_like.errors import GoalError, InputError
from pgx_like.geometry.jumpin_board import SIZES, JumpInBoard
from pgx_like.geometry.pegboard import Pegboard
from pgx_like.jumpin import JumpIn, Puzzle
from pgx_like.notation.jumpin import MAX_MOVERS
from pgx_like.solvers.jumpin_search import BATCH, Search
from pgx_like.solvers.levels import Limits

POSITIONS_A_SEARCH = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Box:
    """What puzzles may be made from."""

    size: int = 5
    """The board's side: 5 or 7."""
    bunnies: int = 3
    """The most bunnies in a puzzle."""
    foxes: int = 2
    """The most foxes."""
    mushrooms: int = 3
    """The most mushrooms."""
    slides: bool = False
    """Count a fox's whole slide as one move."""

    def __post_init__(self) -> None:
        if self.size not in SIZES:
            raise InputError(f"`size` must be 5 or 7, not {self.size}")
        for name, low, high in ("bunnies", 1, 5), ("foxes", 0, 4), ("mushrooms", 0, 2 * self.size):
            if not low <= getattr(self, name) <= high:
                raise InputError(f"`{name}` must be from {low} to {high}")
        if self.bunnies + self.foxes > MAX_MOVERS:
            raise InputError(f"`bunnies` and `foxes` must add up to {MAX_MOVERS} at most")


def generate(
    lengths: Sequence[int], box: Box, seed: int, patience: int = 3000, limits: Limits | None = None
) -> list[Puzzle]:
    """A puzzle for each length, no two alike under any turn or mirror.

    Each has a layout of its own, while new ones come easily. Gives up after `patience` layouts in a
    row that bring nothing.
    """
    chance, limits, board = random.Random(seed), limits or Limits(), JumpInBoard(box.size)
    wanted, seen, idle = Counter(lengths), set[object](), 0
    made: dict[int, list[Puzzle]] = {length: [] for length in wanted}
    leaders: list[tuple[int, Puzzle]] = []  # the deepest layouts so far, to vary
    positions = math.comb(box.size**2, box.bunnies) * (box.size - 2) ** box.foxes
    batch = max(1, min(BATCH, POSITIONS_A_SEARCH // positions))
    patience = max(1, patience * min(positions, 25_000) // positions)  # large layouts take longer
    while wanted:
        if idle >= patience:
            length = max(wanted)
            raise GoalError(
                f"found only {len(made[length])} of the puzzles of length {length}; the longest "
                f"seen has {leaders[0][0]} moves. Allow more pieces, or raise `patience`."
            )
        layouts = [_layout(board, box, leaders, chance) for _ in range(batch)]
        game = JumpIn(tuple(layouts), board, box.slides)
        search = Search(game, game.starts, limits)
        goals = np.concatenate([search.keys(*_goals(game, i)) for i in range(batch)])
        with status.within(f"{len(lengths) - wanted.total():,} of {len(lengths):,} puzzles made"):
            reached = search.spread(
                np.unique(goals), lambda keys: np.zeros(len(keys), bool), max(wanted)
            )
        owners = [search.puzzles(level) for level in reached]
        depths = np.sum([np.isin(np.arange(batch), owner) for owner in owners], axis=0) - 1
        for index, depth in enumerate(depths.tolist()):
            idle += 1
            if depth >= 0 and layouts[index] not in (layout for _, layout in leaders):
                leaders = sorted([(depth, layouts[index]), *leaders], key=lambda x: -x[0])[:BATCH]
            # A layout's hardest positions make the best puzzles, so each gives its longest wanted.
            if length := max((length for length in wanted if length <= depth), default=0):
                keys = reached[length][owners[length] == index]
                puzzle = game.puzzle_at(search.positions(keys[[chance.randrange(len(keys))]])[0])
                shape, layout = _shapes(board, puzzle)
                if shape not in seen and (layout not in seen or idle > patience // 3):
                    seen |= {shape, layout}
                    made[length].append(puzzle)
                    wanted, idle = wanted - Counter([length]), 0
    return [made[length].pop()._replace(name=str(i)) for i, length in enumerate(lengths, start=1)]


def _layout(
    board: JumpInBoard, box: Box, leaders: list[tuple[int, Puzzle]], chance: random.Random
) -> Puzzle:
    """A won position: half the time a deep layout with one piece moved, else a fresh one."""
    places = [c for c in range(board.size**2, board.absent) if not board.raised & {*board.cells[c]}]
    while True:
        if leaders and chance.random() < 0.5:
            old = chance.choice(leaders)[1]
            bunnies, foxes, mushrooms = len(old.bunnies), list(old.foxes), list(old.mushrooms)
            if foxes and (not mushrooms or chance.random() < 0.3):
                foxes[chance.randrange(len(foxes))] = chance.choice(places)
            elif mushrooms:
                mushrooms[chance.randrange(len(mushrooms))] = chance.randrange(board.size**2)
        else:
            bunnies = chance.randint(1, box.bunnies)
            foxes = chance.sample(places, chance.randint(0, box.foxes))
            count = chance.randint(box.mushrooms // 2, box.mushrooms)
            mushrooms = chance.sample(range(board.size**2), count)
        free = tuple(burrow for burrow in board.burrows if burrow not in mushrooms)
        if len(free) >= bunnies and _apart(board, foxes + mushrooms):
            return Puzzle("", free[:bunnies], tuple(sorted(foxes)), tuple(sorted(mushrooms)))


def _goals(game: JumpIn, index: int) -> tuple[np.ndarray, np.ndarray]:
    """Every won position of a layout, and its number in the batch for each."""
    board, layout = game.board, game.puzzles[index]
    free = [burrow for burrow in board.burrows if burrow not in layout.mushrooms]
    lanes = []
    for fox in layout.foxes:
        first = fox - (fox - board.size**2) % (board.size - 1)
        lanes.append(
            [
                c
                for c in range(first, first + board.size - 1)
                if not board.raised & {*board.cells[c]}
            ]
        )
    goals = [
        game.position_of(layout._replace(bunnies=bunnies, foxes=foxes))
        for foxes in product(*lanes)
        if _apart(board, [*foxes, *layout.mushrooms])
        for bunnies in combinations(free, len(layout.bunnies))
    ]
    return np.array(goals), np.full(len(goals), index)


def _apart(board: JumpInBoard, codes: list[int]) -> bool:
    cells = [cell for code in codes for cell in board.cells[code]]
    return len(set(cells)) == len(cells)


def _shapes(board: JumpInBoard, puzzle: Puzzle) -> tuple[object, object]:
    """What a puzzle shares with its turns and mirrors, and what its layout shares with theirs."""
    cells, size = board.cells, board.size
    foxes = [cells[fox] for fox in puzzle.foxes]
    lanes = [board.lanes[(fox - size**2) // (size - 1)] for fox in puzzle.foxes]
    symmetries = Pegboard.from_row_lengths(*[size] * size).symmetries.tolist()

    def least(*kinds: Sequence[Sequence[int]]) -> object:
        def image(to: list[int]) -> tuple[object, ...]:
            return tuple(tuple(sorted(tuple(sorted(to[c] for c in x)) for x in k)) for k in kinds)

        return min(map(image, symmetries))

    layout = least([puzzle.mushrooms], lanes), len(puzzle.bunnies)
    return least([puzzle.mushrooms], foxes, [puzzle.bunnies]), layout

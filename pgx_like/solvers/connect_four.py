"""Exact answers for Connect Four, each within its own time, on all cores."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from itertools import chain, groupby, islice
from queue import SimpleQueue

import numpy as np

from pgx_like import status
from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.geometry import bitboard
from pgx_like.solvers.answers import Verdict
from pgx_like.solvers.connect_four_levels import ILLEGAL
from pgx_like.solvers.connect_four_search import (
    TABLE_BYTES,
    Node,
    OutOfTimeError,
    Searcher,
    node_of,
    table_of,
)
from pgx_like.solvers.levels import THREADS, Limits, require_seconds

SECONDS = 10.0
SHORT_SEARCH = 11
"""Moves. On the standard board that takes a few thousandths of a second."""
SHORT_JOB = 1.4**28
"""A search grows about 1.4 times with each free cell. A larger job is compiled from its start."""
SMALL_BOARD, TABLE_GB = 20, 0.1
"""With so few cells, to score the whole game is quicker than to compile, and fits in so much.
A larger one takes half a minute or more."""
AHEAD = 4096
"""Positions that may be solved while an earlier one is still awaited."""

type Question[T] = Callable[[Searcher], Iterator[T]]
"""It gives ever fuller answers. The last before the deadline counts."""


class Solver:
    """A verdict's line is perfect play by both: the fastest win, and the slowest loss."""

    def __init__(
        self,
        game: ConnectFour,
        limits: Limits | None = None,
        seconds: float = SECONDS,
        value_only: bool = False,
    ) -> None:
        require_seconds(seconds)
        self.game, self.limits, self.seconds = game, limits or Limits(), seconds
        self._value_only, self._has_table = value_only, False
        self._threads = min(THREADS, int(self.limits.memory_gb * 1e9) // TABLE_BYTES)
        self._searchers: list[Searcher] = []

    def solve(self, position: Discs) -> Verdict:
        return next(self.solve_all([position]))

    def solve_all(self, positions: list[Discs]) -> Iterator[Verdict]:
        """In order, each as soon as it is known."""
        nodes = self._nodes(positions)
        questions = (partial(_verdicts, node, self._value_only) for node in nodes)
        for verdict in self._ask(questions, len(nodes)):
            verdict = verdict or Verdict(None, None, [])
            is_whole = verdict.value is not None if self._value_only else verdict.lines
            yield verdict if is_whole else verdict._replace(reason=self.limit_reached)

    def best_columns(self, positions: list[Discs]) -> Iterator[list[int] | None]:
        """Each verdict's `best` alone."""
        questions = (partial(_best, node) for node in self._nodes(positions))
        return self._ask(questions, len(positions))

    def hint(self, position: Discs, must_answer: bool = False) -> tuple[int, int] | None:
        """An unfinished position's value, and a column that keeps it: if time allows, the fastest
        win or the slowest loss. With `must_answer`, the clock starts once there is a column."""
        (node,) = self._nodes([position])
        return next(self._ask([partial(_hints, node, self.seconds, must_answer)], 1))

    def losses(
        self, positions: list[Discs], columns: list[int], seconds: float = math.inf
    ) -> Generator[tuple[int, int] | None]:
        """For each move, the value before and after it, for its player. None: not known in time.
        `seconds` is a limit on all of them together."""
        moves, until = zip(self._nodes(positions), columns, strict=True), time.monotonic() + seconds
        return self._ask((partial(_loss, *move, until) for move in moves), len(columns))

    def short_scores(self, position: Discs) -> np.ndarray:
        """int8[columns]: 0 unless a win or a loss is forced within `SHORT_SEARCH` moves by both."""
        (node,), searcher = self._nodes([position]), Searcher(self.game)
        scores = np.full(self.game.columns, ILLEGAL)
        for column, score in _short_scores(node, searcher).items():
            scores[column] = score
        return scores

    @property
    def limit_reached(self) -> str:
        if self._threads:
            return f"the search reached its limit of {self.seconds:g} s; raise it with --seconds"
        return f"the search needs {TABLE_BYTES / 1e9:.2g} GB; raise --memory-gb"

    def _nodes(self, positions: list[Discs]) -> list[Node]:
        nodes = [node_of(self.game, position) for position in positions]
        free = (self.game.time_limit - node.filled.bit_count() for node in nodes)
        work = sum(1.4**cells + 100 for cells in free)
        if self.game.time_limit <= SMALL_BOARD and self.game.is_one_word:
            self._has_table |= work > SHORT_JOB / 4 and self.limits.memory_gb >= TABLE_GB
        elif work > SHORT_JOB:
            Searcher.patience = 0
        return nodes

    def _ask[T](self, questions: Iterable[Question[T]], count: int) -> Generator[T | None]:
        threads = min(self._threads, count if Searcher.patience <= 0 else 1)
        if not threads:  # or there is no question
            yield from [None] * count
            return
        self._searchers += [Searcher(self.game) for _ in range(threads - len(self._searchers))]
        idle: SimpleQueue[Searcher] = SimpleQueue()
        for searcher in self._searchers[:threads]:
            searcher.stop.clear()
            if self._has_table:
                searcher.look_up = table_of(self.game)
            idle.put(searcher)

        def answer(question: Question[T]) -> T | None:
            searcher, latest = idle.get(), deque[T | None]([None], maxlen=1)
            try:
                searcher.begin(self.seconds)
                with suppress(OutOfTimeError):
                    latest.extend(question(searcher))
                return latest[0]
            finally:
                idle.put(searcher)

        pool = ThreadPoolExecutor(threads)
        try:
            futures = (pool.submit(answer, question) for question in questions)
            pending = deque(islice(futures, AHEAD))
            for number in range(1, count + 1):
                found = _wait(pending.popleft(), number, count)
                pending.extend(islice(futures, 1))
                if number < count:
                    yield found
        finally:  # also at Ctrl-C, or when the caller has had enough
            for searcher in self._searchers:
                searcher.stop.set()
            pool.shutdown(cancel_futures=True)
        yield found


def _wait[T](future: Future[T], number: int, count: int) -> T:
    began, what = time.monotonic(), "Solving" + f" {number:,} of {count:,}" * (count > 1)
    status.tell(what)
    while not future.done() and not wait([future], 0.1).done:
        status.tell(f"{what}: {time.monotonic() - began:.0f} s")
    return future.result()


def late_mistakes(
    game: ConnectFour, positions: Discs, columns: np.ndarray, seconds: float
) -> np.ndarray:
    """bool: whether each of the latest moves threw away a win or a draw.

    It works back from the fullest boards. Those with the same number of discs count all or none,
    so that it does not favour the easy ones.
    """
    solver, found = Solver(game, seconds=seconds), list[bool]()
    each = map(Discs, *map(bitboard.each, positions))
    moves = Counter(zip(each, columns.tolist(), strict=True))
    ranked = sorted(moves, key=lambda move: -bitboard.to_int(move[0].filled).bit_count())
    answers = solver.losses([move[0] for move in ranked], [move[1] for move in ranked], seconds)
    for _, level in groupby(ranked, lambda move: bitboard.to_int(move[0].filled).bit_count()):
        judged = [(moves[move], next(answers)) for move in level]
        known = [[loss[0] > loss[1]] * repeats for repeats, loss in judged if loss]
        if len(known) < len(judged):
            break
        found += chain.from_iterable(known)
    answers.close()
    return np.array(found, bool)


def _verdicts(node: Node, value_only: bool, searcher: Searcher) -> Iterator[Verdict]:
    value = searcher.value(node)
    yield (verdict := Verdict(value, None, []))
    if value_only:
        return
    if searcher.is_over(node):
        yield Verdict(value, [], [[]])
        return
    best = searcher.keeping(node, value) if value >= 0 else searcher.legal(node)
    yield (verdict := verdict._replace(best=sorted(best)))
    score, line = searcher.score(node, value), []
    if value < 0:
        yield (verdict := verdict._replace(longest=sorted(searcher.keeping(node, score))))
    while not searcher.is_over(node):
        line.append(next(searcher.keeping(node, score)))
        node, score = searcher.after(node, line[-1]), -score
    yield verdict._replace(lines=[line])


def _best(node: Node, searcher: Searcher) -> Iterator[list[int]]:
    yield next(x.best for x in _verdicts(node, False, searcher) if x.best is not None)


def _hints(
    node: Node, seconds: float, must_answer: bool, searcher: Searcher
) -> Iterator[tuple[int, int]]:
    if must_answer:
        searcher.deadline = math.inf
    near = _short_scores(node, searcher)
    column = max(near, key=near.__getitem__)
    if near[column]:
        yield int(np.sign(near[column])), column
        return
    value = searcher.value(node)
    yield value, next(searcher.keeping(node, value)) if value >= 0 else column
    if must_answer:
        searcher.deadline = time.monotonic() + seconds
    yield value, next(searcher.keeping(node, searcher.score(node, value)))


def _loss(node: Node, column: int, until: float, searcher: Searcher) -> Iterator[tuple[int, int]]:
    searcher.deadline = min(searcher.deadline, until)
    before = after = -searcher.value(searcher.after(node, column))
    while before < 1 and searcher.reaches(node, before + 1):
        before += 1
    yield before, after


def _short_scores(node: Node, searcher: Searcher) -> dict[int, int]:
    least, scores = max(searcher.free(node) + 1 - SHORT_SEARCH, 1), {}
    for column in searcher.legal(node):
        after = searcher.after(node, column)
        value = 1 if searcher.reaches(after, least) else -(not searcher.reaches(after, 1 - least))
        scores[column] = -searcher.score(after, value)
    return scores

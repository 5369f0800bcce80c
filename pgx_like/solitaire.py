"""Peg solitaire: a peg jumps over a neighbour into a hole, and the neighbour is removed.

A position is uint32[W] with one bit a hole, set where there is a peg. The functions run on NumPy
and JAX arrays alike, and broadcast over leading axes.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import starmap
from operator import and_, or_

import numpy as np

from pgx_like.game import Array, Game, Outcome
from pgx_like.geometry.labels import Labels
from pgx_like.geometry.pegboard import ENGLISH, Pegboard

WIN, ELSEWHERE, STUCK, JUMP, ILLEGAL = map(np.float32, (100, 50, -50, 1, -10))
TEST_SAMPLE = 2000


@dataclass(frozen=True)
class Solitaire(Game):
    """A board, the hole that starts empty, and the finish: the hole for the last peg (None: any),
    or the holes for the last several."""

    board: Pegboard = ENGLISH
    vacancy: int = 16
    finish: int | tuple[int, ...] | None = 16
    time_limit: int = 200
    own_labels: Labels | None = None
    """Those of the drawing that it was read from, where they are not the usual ones."""

    start_names = ["1"]  # noqa: RUF012
    has_fixed_starts = True

    @property
    def labels(self) -> Labels:
        return self.own_labels or Labels.usual(*self.board.shape)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Of the holes."""
        return tuple(starmap(self.labels.name, self.board.holes))

    @cached_property
    def finishes(self) -> np.ndarray:
        """bool[goals, holes]: the pegs of each position that wins."""
        holes = np.arange(len(self.board.holes))
        return holes == holes[:, None] if self.finish is None else np.isin(holes, self.finish)[None]

    @property
    def last_pegs(self) -> int:
        """The game ends when so many are left."""
        return len(self.finish) if isinstance(self.finish, tuple) else 1

    @property
    def num_actions(self) -> int:
        return len(self.board.jumps)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        rows, columns = self.board.shape
        return (rows * columns,)

    @property
    def horizon(self) -> int:
        return min(len(self.board.holes) - 1 - self.last_pegs, self.time_limit)

    def start(self, key: Array = None) -> Array:
        return self.pack(np.arange(len(self.board.holes)) != self.vacancy)

    def practice_start(self, key: Array, level: Array) -> Array:
        """Reverse jumps from the goal. With pegs and holes swapped, they are ordinary jumps."""
        import jax  # here, as the solvers use these rules and never wait for JAX

        from pgx_like import rng

        xp, holes, seed = jax.numpy, len(self.board.holes), rng.fold(*jax.random.key_data(key))
        goal = rng.below(seed, (), holes) if self.finish is None else 0
        jumps = rng.uniform(rng.fold(seed, 1), ()) * level * self.horizon

        def jump(i: Array, position: Array) -> Array:
            legal = self.legal_action_mask(position)
            after = self.apply(position, rng.legal_action(rng.fold(~seed, i), legal))
            return xp.where(legal.any() & (i <= jumps), after, position)

        first = xp.asarray(self.pack(~self.finishes))[goal]
        position = self._swap(jax.lax.fori_loop(np.int32(0), np.int32(self.horizon), jump, first))
        return xp.where(self.outcome(position).terminated, self.start(), position)

    def test_starts(self, count: int, seed: int) -> Array:
        """Evenly by their pegs: reverse jumps from the goal, on a whole sample at once.

        Left alone, that mostly ends where nearly every move wins. So each sample favours the
        positions with few moves, where a policy that is nearly perfect still goes wrong.
        """
        generator, level, levels = np.random.default_rng(seed), self.pack(self.finishes), []
        while (can_undo := self.legal_action_mask(self._swap(level))).any():
            boards, actions = np.nonzero(can_undo)
            before = self.apply(level[boards], actions)
            before = np.unique(before.view(f"u{before[0].nbytes}"))[:, None].view(np.uint32)
            moves = self.legal_action_mask(before).sum(axis=1)
            ranks = generator.exponential(size=len(moves)) * moves**3
            levels.append(level := before[np.argsort(ranks)[:TEST_SAMPLE]])
        return np.array([generator.choice(levels[i % len(levels)]) for i in range(count)])

    def restart(self, position: Array) -> Array:
        """Swapped, a won game runs backwards to the hole where it began. That makes new boards."""
        return self._swap(position) if self.finish in (None, self.vacancy) else position

    def legal_action_mask(self, position: Array) -> Array:
        # A jump needs:  from over to      and flips all three.
        #                 1    1   0
        touched, needed = self.jump_masks
        words = range(position.shape[-1])
        return reduce(and_, (position[..., w, None] & touched[:, w] == needed[:, w] for w in words))

    def apply(self, position: Array, action: Array, key: Array = None) -> Array:
        touched, _ = self.jump_masks
        return position ^ position.__array_namespace__().asarray(touched)[action]

    def forfeit(self, position: Array) -> Outcome:
        return Outcome(np.array([ILLEGAL]), np.False_, np.False_)

    def observe(self, position: Array) -> Array:
        return _has_any(position, self._cell_masks).astype(np.float32)

    def outcome(self, position: Array) -> Outcome:
        xp = position.__array_namespace__()
        is_down = self.count_pegs(position) == self.last_pegs
        won = is_down & ~_has_any(position, self._outside_finish)[..., 0]
        stuck = ~self.legal_action_mask(position).any(axis=-1)
        if self.last_pegs > 1:  # one peg is stuck anyway
            stuck |= self.is_down_to_finish(position)
        reward = xp.where(is_down, xp.where(won, WIN, ELSEWHERE), xp.where(stuck, STUCK, JUMP))
        return Outcome(reward[..., None], stuck, won)

    def is_down_to_finish(self, position: Array) -> Array:
        return self.count_pegs(position) <= self.last_pegs

    def key(self, position: Array) -> Array:
        return position

    def metrics(self, position: Array) -> dict[str, Array]:
        pegs = self.count_pegs(position)
        return ({"one_peg_rate": pegs == 1} if self.last_pegs == 1 else {}) | {
            "mean_pegs_left": pegs
        }

    @cached_property
    def action_effects(self) -> np.ndarray | None:
        if (type(self).apply, type(self).observe) != (Solitaire.apply, Solitaire.observe):
            return None
        touched, needed = self.jump_masks
        return self.observe(touched ^ needed) - self.observe(needed)

    @cached_property
    def symmetries(self) -> np.ndarray:
        """The board's symmetries that keep the finish where it is."""
        every, ends = self.board.symmetries, self.finishes.any(axis=0)
        return every[(ends.take(every) == ends).all(axis=1)]

    @cached_property
    def action_permutations(self) -> np.ndarray:
        images = self.symmetries[:, self.board.jumps].tolist()
        return np.array([[self.board.actions[a, b] for a, _, b in x] for x in images], np.int32)

    def transform(self, position: Array, symmetry: Array) -> Array:
        xp = position.__array_namespace__()
        sources = xp.asarray(np.argsort(self.symmetries).astype(np.int32))[symmetry]
        return self.pack(self.unpack(position)[..., sources])

    def count_pegs(self, position: Array) -> Array:
        return position.__array_namespace__().bitwise_count(position).sum(axis=-1, dtype=np.int32)

    def pack(self, pegs: Array) -> Array:
        """bool[holes] to a position."""
        return (pegs[..., None] * self._hole_masks).sum(axis=-2, dtype=np.uint32)

    def unpack(self, position: Array) -> Array:
        """A position to bool[holes]."""
        return _has_any(position, self._hole_masks)

    @cached_property
    def jump_masks(self) -> tuple[np.ndarray, np.ndarray]:
        """uint32[num_actions, W] twice: the holes a jump touches, and those it needs pegs in."""
        source, over, to = self._hole_masks[self.board.jumps.T]
        return source | over | to, source | over

    def _swap(self, position: Array) -> Array:
        return position ^ self._hole_masks.sum(axis=0, dtype=np.uint32)

    @cached_property
    def _hole_masks(self) -> np.ndarray:
        holes = np.arange(len(self.board.holes))
        masks = np.zeros((len(holes), (len(holes) + 31) // 32), dtype=np.uint32)
        masks[holes, holes // 32] = 1 << holes % 32
        return masks

    @cached_property
    def _cell_masks(self) -> np.ndarray:
        masks = np.zeros((*self.board.shape, self._hole_masks.shape[1]), dtype=np.uint32)
        masks[tuple(np.transpose(self.board.holes))] = self._hole_masks
        return masks.reshape(-1, masks.shape[-1])

    @cached_property
    def _outside_finish(self) -> np.ndarray:
        return self.pack(~self.finishes.any(axis=0, keepdims=True))


def _has_any(position: Array, masks: np.ndarray) -> Array:
    """bool[len(masks)]. Words are unrolled, as XLA does not vectorise a reduction over two."""
    words = range(position.shape[-1])
    return reduce(or_, (position[..., w, None] & masks[:, w] for w in words)) != 0

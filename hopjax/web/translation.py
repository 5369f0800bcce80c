"""Any game's rules and its agent as a JavaScript module, which `translated.js` wraps.

A position crosses as its bits, in words of 32.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like.appearance import Appearance
from pgx_like.blocks import at
from pgx_like.core import position_shapes
from pgx_like.errors import InputError
from pgx_like.game import Array, Position, is_scrambled, pack_words, result_of, unpack_words
from pgx_like.opponent import without_opponent
from train.export.javascript.module import Module
from train.networks import legal_moves, lookahead
from train.search import searching, unscrambling
from train.search.policy import Policy

COARSE_SIZE = 2**22
"""An array of more weights than this is stored with 256 different values."""
KEY = np.zeros(2, np.uint32)


class Translation:
    def __init__(self, policy: Policy, look: Appearance) -> None:
        self.policy, self.game, self._look = policy, without_opponent(policy.game), look
        self._like, self.module = position_shapes(self.game), Module()
        self._numbers = look.numbers or (lambda _: {})
        self.number_names = [*jax.eval_shape(self._numbers, self._like)]
        is_exact = policy.network.kind == "table"  # whose values may be one move apart
        coded = [(x, None) if is_exact else _coded(x) for x in jax.tree.leaves(policy.params)]
        built = partial(jax.tree.unflatten, jax.tree.structure(policy.params))
        self.params = built(x if book is None else book[x] for x, book in coded)
        self.is_coarse = any(book is not None for _, book in coded)
        params = built(self.module.program.constant(*x) for x in coded)
        words = jax.eval_shape(pack_words, self._like)
        self.module.add("start", self.start, KEY, np.float32(0))
        self.module.add("step", self.step, words, np.int32(0), KEY)
        self.module.add("look", self.look, words)
        for name in self._opinions:
            self.module.add(name, getattr(self, name), params, words)

    def start(self, key: Array, level: Array) -> Array:
        """Where starts are listed, the key is a number. Below `level` 1, a scramble is short."""
        game, number, key = self.game, key[1], _key(key)
        if is_scrambled(game):
            short = partial(game.practice_start, key, level)
            return jax.lax.cond(
                level < 1, lambda: self._words(short()), lambda: self._words(game.start(key))
            )
        if game.has_fixed_starts:
            return self._words(jax.tree.map(lambda x: jnp.asarray(x)[number], game.starts))
        return self._words(game.start(key))

    def step(self, words: Array, action: Array, key: Array) -> tuple[Array, Array]:
        after, outcome = self.game.step(self._position(words), action, _key(key))
        return self._words(after), outcome.rewards

    def look(self, words: Array) -> tuple[Array, ...]:
        game, position = self.game, self._position(words)
        rewards, terminated, won = game.outcome(position)
        result = won if game.num_players == 1 else result_of(rewards)
        numbers = jax.tree.leaves(self._numbers(position))  # by name, as `number_names` are
        facts = terminated, result, game.current_player(position), *numbers
        cells = self._look.cells(position)  # type: ignore[misc]
        return game.legal_action_mask(position), jnp.stack(facts, dtype=np.int32), cells

    def weigh(self, params: Any, words: Array) -> tuple[Array, ...]:
        """Each action's score, whether the rules prove it, and whether the position is known."""
        policy, game, one = self.policy, self.game, self._batch(words)
        is_known = jnp.all(policy.network.has_seen(policy.game, params, one))
        legal = jax.vmap(game.legal_action_mask)(one)

        def of_move(positions: Position, actions: Array) -> tuple[Array, Array]:
            after = lookahead.successors(game, positions, actions[None])
            given = policy.game, params, positions, actions[None], after
            return policy.searched_network.move_values(*given)[0], (after.least == after.most)[0]

        if game.num_players == 2 and game.deterministic:
            return *legal_moves.value_each(of_move, one, legal), is_known
        scores = policy.searched_network.scores(policy.game, params, one)
        scores = unscrambling.ranks(scores, legal) if policy.unscrambles else scores
        return jnp.where(legal, scores, 0), jnp.zeros_like(legal), is_known

    def search(self, params: Any, words: Array) -> Array:
        network = searching.through_chance(self.policy, self.policy.usual_search)
        return network.scores(self.game, params, self._batch(words))

    def check(self, positions: Position, actions: np.ndarray, run: Any = None) -> bool:
        """Refuses a translation that differs from Python on these moves, as Node.js runs it, or
        `run`. False, if there is neither."""
        keys = np.random.default_rng(0).integers(2**32, size=(len(actions), 2), dtype=np.uint32)
        words, calls = np.asarray(jax.jit(jax.vmap(self._words))(positions)), list[Any]()
        for one, action, key in zip(words, actions, keys, strict=True):
            calls += [("step", one, action, key), ("look", one), ("weigh", one)]
        for key, level in zip(keys * (not self.game.has_fixed_starts), (0.5, 1), strict=False):
            calls.append(("start", key, np.float32(level)))
        if (found := (run or self.module.run)(calls)) is None:
            return False
        params = jax.device_put(self.params)
        compiled = {name: jax.jit(getattr(self, name)) for name, *_ in calls}
        for (name, *given), theirs in zip(calls, found, strict=True):
            with jax.default_matmul_precision("highest"):
                ours = compiled[name](*[params] * (name == "weigh"), *given)
            if not self._agree(name, jax.tree.leaves(jax.device_get(ours)), theirs):
                raise InputError(f"the page's `{name}` differs from Python's, so none is written")
        return True

    def _agree(self, name: str, ours: list[Any], theirs: list[Any]) -> bool:
        if name in ("start", "step"):  # floats in a position may round differently
            ours, theirs = (
                jax.tree.leaves((self._unpacked(np.uint32(x[0])), x[1:])) for x in (ours, theirs)
            )
        pairs = ((np.ravel(a), np.ravel(b)) for a, b in zip(ours, theirs, strict=True))
        return all(
            np.allclose(a, b, 1e-4, 1e-4 * (1 + abs(a).max(initial=0, where=np.isfinite(a))), True)
            if a.dtype.kind == "f"
            else np.array_equal(a, b)
            for a, b in pairs
        )

    @cached_property
    def _unpacked(self) -> Callable[[Array], Position]:
        return jax.jit(self._position)

    @property
    def _opinions(self) -> tuple[str, ...]:
        return ("weigh", "search")[: 1 + searching.sees_through_chance(self.policy)]

    def _words(self, position: Position) -> Array:
        return pack_words(
            jax.tree.map(lambda x, like: jnp.asarray(x, like.dtype), position, self._like)
        )

    def _position(self, words: Array) -> Position:
        return unpack_words(self._like, words)

    def _batch(self, words: Array) -> Position:
        return at(self._position(words), None)


def _key(words: Array) -> Array:
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def _coded(weights: Array) -> tuple[Array, Array | None]:
    """The weights; or indices into a book of values, which lie closer together near 0."""
    weights = np.asarray(weights)
    if weights.size <= COARSE_SIZE or weights.dtype != np.float32 or not np.isfinite(weights).all():
        return weights, None
    unit = np.sqrt(abs(weights).max() or 1) / 127
    steps, codes = np.arange(-127, 129), np.rint(np.copysign(np.sqrt(abs(weights)), weights) / unit)
    return np.uint8(codes + 127), np.float32(np.sign(steps) * (steps * unit) ** 2)

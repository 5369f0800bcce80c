"""Gumbel AlphaZero (Danihelka and others, 2022) on mctx, sized for a small CPU.

It takes only the game from hopjax. Each round plays some moves on every board by Gumbel search, and
then fits the policy to the search's improved policy and the value to the games' results, from a
replay of the last games, on a random one of the board's symmetries.
"""

import pickle
import time
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import mctx
import numpy as np
import optax
import tyro

from pgx_like import GameOptions
from pgx_like.core import select
from pgx_like.geometry.grids import image_of

BOARDS, MOVES, BATCH, REPLAY, REUSE = 128, 32, 256, 100_000, 4


class Settings(NamedTuple):
    game: str
    simulations: int = 8
    channels: int = 16
    layers: int = 3
    dense: int = 0
    """If above 0, the layers are dense and this wide, and not convolutions."""


class Network(nn.Module):
    settings: Settings
    actions: int

    @nn.compact
    def __call__(self, observation: Any) -> tuple[Any, Any]:
        x, (_, _, channels, layers, dense) = observation.astype(jnp.float32), self.settings
        count, rows, columns, _ = x.shape
        x = x.reshape(count, -1) if dense else x
        for layer in range(layers):
            inputs = x
            if not dense:  # as one matrix product, whose gradient is far faster on a CPU
                padded = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
                near = [padded[:, i : i + rows, j : j + columns] for i, j in np.ndindex(3, 3)]
                inputs = jnp.concatenate(near, axis=-1)
            x = nn.relu(nn.Dense(dense or channels)(inputs) + (x if layer else 0))
        if dense:
            return nn.Dense(self.actions)(x), jnp.tanh(nn.Dense(1)(x))[:, 0]
        summary = nn.relu(nn.Dense(32)(nn.relu(nn.Dense(4)(x)).reshape(count, -1)))
        on_cells = nn.Dense(self.actions // (rows * columns))(x).reshape(count, -1)
        logits = nn.Dense(self.actions)(summary).at[:, : on_cells.shape[1]].add(on_cells)
        return logits, jnp.tanh(nn.Dense(1)(summary))[:, 0]


@cache
def game_of(name: str) -> Any:
    return GameOptions(game=name).build_game()


def as_seen(game: Any, state: Any, by_action: Any) -> Any:
    """In Ludax's draughts the second player sees the board turned, so its actions turn too."""
    is_turned = jax.vmap(game.current_player)(state) * game.env_id.endswith("draughts")
    return jnp.where(is_turned[:, None], by_action[:, ::-1], by_action)


def move(game: Any, state: Any, action: Any) -> tuple[Any, Any, Any]:
    """The next state, the mover's reward, and 1 if it moves again, -1 if not, or 0 at the end."""
    after, outcome = jax.vmap(game.step)(state, action)
    mover, next_mover = (jax.vmap(game.current_player)(x) for x in (state, after))
    reward = jnp.take_along_axis(outcome.rewards, mover[:, None], 1)[:, 0]
    return after, reward, jnp.where(mover == next_mover, 1.0, -1.0) * ~outcome.terminated


@partial(jax.jit, static_argnums=(0, 1, 2))
def search(
    settings: Settings, simulations: int, noise: float, params: Any, state: Any, key: Any
) -> Any:
    game = game_of(settings.game)
    legal = jax.vmap(game.legal_action_mask)

    def judge(state: Any) -> tuple[Any, Any]:
        network = Network(settings, game.num_actions)
        logits, value = network.apply(params, jax.vmap(game.observe)(state))
        return jnp.where(legal(state), as_seen(game, state, logits), -1e9), value

    def step(params: Any, key: Any, action: Any, state: Any) -> Any:
        after, reward, sign = move(game, state, action)
        logits, value = judge(after)
        return mctx.RecurrentFnOutput(
            reward=reward, discount=sign, prior_logits=logits, value=value * abs(sign)
        ), after

    logits, value = judge(state)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
    return mctx.gumbel_muzero_policy(
        params, key, root, step, simulations, ~legal(state), gumbel_scale=noise
    )


def train(settings: Settings, out: Path, seconds: float = 480, seed: int = 0) -> None:
    """The time counts from here, compiling included. The learning rate falls over it."""
    began, game, luck = time.perf_counter(), game_of(settings.game), np.random.default_rng(seed)
    network, optimizer = Network(settings, game.num_actions), optax.scale_by_adam()
    starts = jax.tree.map(lambda x: jnp.stack([x] * BOARDS), game.start())
    state = starts, jnp.zeros(BOARDS, jnp.int32)
    params = network.init(jax.random.key(seed), jax.vmap(game.observe)(starts))
    cells = np.arange(np.prod(game.observation_shape[:2])).reshape(game.observation_shape[:2])
    images = [image_of(cells, name).ravel() for name in ("identity", *game.grid_symmetries)]

    @jax.jit
    def play(params: Any, state: Any, key: Any) -> Any:
        def turn(carry: Any, key: Any) -> Any:
            state, moves = carry
            found = search(settings, settings.simulations, 1.0, params, state, key)
            after, reward, sign = move(game, state, found.action)
            sign *= moves + 1 < game.time_limit
            policy = as_seen(game, state, found.action_weights)
            carry = select(sign == 0, (starts, 0 * moves), (after, moves + 1))
            return carry, (jax.vmap(game.observe)(state), policy, reward, sign)

        return jax.lax.scan(turn, state, jax.random.split(key, MOVES))

    @jax.jit
    def update(params: Any, moments: Any, rate: Any, boards: Any, policy: Any, result: Any) -> Any:
        def loss(params: Any) -> Any:
            logits, value = network.apply(params, boards)
            return (optax.softmax_cross_entropy(logits, policy) + (value - result) ** 2).mean()

        steps, moments = optimizer.update(jax.grad(loss)(params), moments)
        return jax.tree.map(lambda x, step: x - rate * (step + 1e-2 * x), params, steps), moments

    moments, moves, replay = optimizer.init(params), 0, []
    open_games: list[list[Any]] = [[] for _ in range(BOARDS)]
    while (share := (time.perf_counter() - began) / seconds) < 1:
        state, played = play(params, state, jax.random.key(luck.integers(2**31)))
        boards, policies, rewards, signs = jax.device_get(played)
        for i, j in np.ndindex(signs.shape):
            open_games[j].append((boards[i, j], policies[i, j], signs[i, j]))
            result, is_over = rewards[i, j], not signs[i, j]
            while is_over and open_games[j]:
                board, policy, sign = open_games[j].pop()
                replay.append((board, policy, result := result * (sign or 1)))
        moves, replay = moves + signs.size, replay[-REPLAY:]
        for _ in range(REUSE * signs.size // BATCH if replay else 0):
            drawn = (replay[i] for i in luck.integers(len(replay), size=BATCH))
            boards, policy, result = map(np.array, zip(*drawn, strict=True))
            image = images[luck.integers(len(images))]
            boards = boards.reshape(BATCH, len(image), -1)[:, image].reshape(boards.shape)
            policy[:, : len(image)] = policy[:, image]
            rate = np.float32(2e-3 * max(1 - share, 0.05))
            params, moments = update(params, moments, rate, boards, policy, result)
    out.write_bytes(pickle.dumps((tuple(settings), jax.device_get(params))))
    print(f"{settings}: {moves:,} moves in {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    tyro.cli(train, config=(tyro.conf.OmitArgPrefixes,))

"""Gumbel AlphaZero (Danihelka and others, 2022) on mctx and Pgx, sized for a small CPU.

It shares no code with hopjax. Each round plays some moves on every board by Gumbel search, and then
fits the policy to the search's improved policy and the value to the games' results, from a replay
of the last games, on a random one of the board's symmetries.
"""

import pickle
import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import mctx
import numpy as np
import optax
import pgx
import tyro
from pgx.experimental import auto_reset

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
        on_cells = nn.Dense(1)(x).reshape(count, -1)
        logits = nn.Dense(self.actions)(summary).at[:, : rows * columns].add(on_cells)
        return logits, jnp.tanh(nn.Dense(1)(summary))[:, 0]


@partial(jax.jit, static_argnums=(0, 1, 2))
def search(
    settings: Settings, simulations: int, noise: float, params: Any, state: Any, key: Any
) -> Any:
    env = pgx.make(settings.game)

    def judge(state: Any) -> tuple[Any, Any]:
        logits, value = Network(settings, env.num_actions).apply(params, state.observation)
        return jnp.where(state.legal_action_mask, logits, -1e9), value

    def step(params: Any, key: Any, action: Any, state: Any) -> Any:
        after = jax.vmap(env.step)(state, action)
        (logits, value), is_open = judge(after), ~after.terminated
        reward = jnp.take_along_axis(after.rewards, state.current_player[:, None], 1)[:, 0]
        return mctx.RecurrentFnOutput(
            reward=reward, discount=-1.0 * is_open, prior_logits=logits, value=value * is_open
        ), after

    logits, value = judge(state)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
    return mctx.gumbel_muzero_policy(
        params, key, root, step, simulations, ~state.legal_action_mask, gumbel_scale=noise
    )


def images_of(game: str, side: int) -> np.ndarray:
    """int[symmetries, cells]"""
    cells = np.arange(side * side).reshape(side, side)
    every = [np.rot90(grid, turns).ravel() for grid in (cells, cells.T) for turns in range(4)]
    return np.array(every if game == "othello" else every[:3:2])


def train(settings: Settings, out: Path, seconds: float = 600, seed: int = 0) -> None:
    """The time counts from here, compiling included. The learning rate falls over it."""
    began, env, luck = time.perf_counter(), pgx.make(settings.game), np.random.default_rng(seed)
    network, optimizer = Network(settings, env.num_actions), optax.scale_by_adam()
    state = jax.vmap(env.init)(jax.random.split(jax.random.key(seed), BOARDS))
    params = network.init(jax.random.key(seed), state.observation)
    images = images_of(settings.game, state.observation.shape[1])

    @jax.jit
    def play(params: Any, state: Any, key: Any) -> Any:
        def move(state: Any, key: Any) -> Any:
            found = search(settings, settings.simulations, 1.0, params, state, key)
            keys = jax.random.split(key, BOARDS)
            after = jax.vmap(auto_reset(env.step, env.init))(state, found.action, keys)
            reward = jnp.take_along_axis(after.rewards, state.current_player[:, None], 1)[:, 0]
            played = state.observation, found.action_weights, reward, after.terminated
            # A new board still carries the last game's end, and a search could not move from it.
            return after.replace(terminated=jnp.zeros_like(after.terminated)), played

        return jax.lax.scan(move, state, jax.random.split(key, MOVES))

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
        boards, policies, rewards, ended = jax.device_get(played)
        for i, j in np.ndindex(ended.shape):
            open_games[j].append((boards[i, j], policies[i, j]))
            if ended[i, j]:
                backward = enumerate(reversed(open_games[j]))
                replay += [(*one, rewards[i, j] * (-1) ** back) for back, one in backward]
                open_games[j] = []
        moves, replay = moves + ended.size, replay[-REPLAY:]
        for _ in range(REUSE * ended.size // BATCH if replay else 0):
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

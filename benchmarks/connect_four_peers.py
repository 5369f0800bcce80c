"""Connect Four beside Pgx, mctx and OpenSpiel. For one core, start it under `taskset`."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx
import pyspiel
import tyro

import pgx_like
from pgx_like import rng
from pgx_like.connect_four import ConnectFour, Discs
from pgx_like.core import auto_reset, select
from train import match
from train.mcts import MCTS, play_out

GAME = ConnectFour()
SPIEL = pyspiel.load_game("connect_four", {"rows": GAME.rows, "columns": GAME.columns})


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    """The median of seven calls, after one that compiles."""
    times = []
    for _ in range(8):
        began = time.perf_counter()
        jax.block_until_ready(function(*arguments))
        times.append(time.perf_counter() - began)
    return median(times[1:])


def step_rate(env: Any, boards: int, is_summed: bool, length: int = 64) -> float:
    """Either environment, through the same loop, with moves that were drawn beforehand."""
    keys = jax.random.split(jax.random.key(0), boards)
    step, start = jax.vmap(auto_reset(env.step, env.init)), jax.jit(jax.vmap(env.init))(keys)

    def draw(state: Any, seed: jax.Array) -> tuple[Any, jax.Array]:
        action = rng.legal_action(seed, state.legal_action_mask)
        return step(state, action, keys), action

    def turn(state: Any, action: jax.Array) -> tuple[Any, Any]:
        state = step(state, action, keys)
        if is_summed:
            return state, state.observation.sum()
        # The barrier makes every step build its observation, though nothing here reads it.
        return jax.lax.optimization_barrier(state), None

    actions = jax.lax.scan(draw, start, jnp.arange(length, dtype=jnp.uint32))[1]
    play = jax.jit(lambda state, actions: jax.lax.scan(turn, state, actions))
    return boards * length / seconds(play, start, actions)


def mctx_search(positions: Discs, key: jax.Array, playouts: int) -> jax.Array:
    """mctx's search, on our bitboards and our playouts."""

    def assess(position: Discs, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        last = play_out(GAME, position, jax.random.bits(key, position.mover.shape))
        rewards = GAME.outcome(last).rewards
        value = jnp.where(GAME.current_player(position), rewards[:, 1], rewards[:, 0])
        return jnp.where(GAME.legal_action_mask(position), 0.0, -1e9), value

    def expand(_: None, key: jax.Array, action: jax.Array, position: Discs) -> Any:
        was_over = GAME.is_over(position)
        after = select(was_over, position, GAME.apply(position, action))
        outcome, (logits, value) = GAME.outcome(after), assess(after, key)
        reward, discount = 1.0 * (outcome.won & ~was_over), -1.0 * ~outcome.terminated
        step = mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits, value=value
        )
        return step, after

    logits, value = assess(positions, key)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=positions)
    return mctx.muzero_policy(None, key, root, expand, playouts, dirichlet_fraction=0.0).action


def spiel_bot(playouts: int, seed: int) -> Any:
    evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
    return pyspiel.MCTSBot(SPIEL, evaluator, MCTS.exploration, playouts, 1000, False, seed, False)


def openings(boards: int) -> Discs:
    return GAME.pack(np.zeros((boards, GAME.rows, GAME.columns), int))


def score_against_spiel(playouts: int, games: int) -> float:
    """Half the games in each seat. A draw is half a point."""
    bot, points = spiel_bot(playouts, 1), 0.0
    for seat in (0, 1):
        states = [SPIEL.new_initial_state() for _ in range(games // 2)]
        position = openings(games // 2)
        for ply in range(GAME.time_limit):
            if ply % 2 == seat:
                seeds = rng.bits(ply, (len(states),))
                actions = np.asarray(MCTS(playouts).choose(GAME, position, seeds).action)
            else:
                actions = np.array([0 if x.is_terminal() else bot.step(x) for x in states])
            for state, action in zip(states, actions.tolist(), strict=True):
                if not state.is_terminal():
                    state.apply_action(action)
            position = select(GAME.is_over(position), position, GAME.apply(position, actions))
        points += sum(state.returns()[seat] + 1 for state in states) / 2
    return points / games


def main(boards: int = 4096, playouts: int = 40) -> None:
    for is_summed, how in (False, "built"), (True, "summed"):
        ours = step_rate(pgx_like.make("connect-four", rows=6, columns=7), boards, is_summed)
        theirs = step_rate(pgx.make("connect_four"), boards, is_summed)
        print(f"6×7 steps a second, {how}: {ours:,.0f}; Pgx {theirs:,.0f}; {ours / theirs:.1f}x")

    def rate(function: Callable[..., Any], *arguments: Any, count: int = boards) -> float:
        return count * playouts / seconds(function, *arguments)

    ours = rate(MCTS(playouts).choose, GAME, openings(boards), rng.bits(0, (boards,)))
    search, bot = jax.jit(mctx_search, static_argnums=2), spiel_bot(playouts, 0)
    peers = {
        "mctx": max(
            rate(search, openings(n), jax.random.key(0), playouts, count=n) for n in (256, boards)
        ),
        "OpenSpiel": rate(lambda: [bot.step(SPIEL.new_initial_state()) for _ in range(boards)]),
    }
    shown = "; ".join(f"{name} {x:,.0f}, {ours / x:.1f}x" for name, x in peers.items())
    print(f"4×5 playouts a second: {ours:,.0f}; {shown}", flush=True)

    print(f"Score against OpenSpiel, 4,000 games: {score_against_spiel(playouts, 4000):.1%}")
    for more in (10, 40, 160, 640):
        sides = MCTS(more), MCTS(40)
        as_x, as_o = (match.play(GAME, *pair, 1000).results.mean() for pair in (sides, sides[::-1]))
        print(f"mcts:{more} against mcts:40, 2,000 games: {0.5 + (as_x - as_o) / 4:.1%}")


if __name__ == "__main__":
    tyro.cli(main)

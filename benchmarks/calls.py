"""Python calls and adapters, each beside its baseline. Usage: calls.py CALL ARGUMENT...

Each function gets ready, and gives what is to be timed. The seconds that it takes are printed.
"""

import gzip
import pickle
import sys
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

import dict_baseline
import numpy as np
import plain

Call = Callable[[], object]


def best_move(run: str, file: str, search: str) -> Call:
    """With no help from the searches that the policy remembers."""
    import hopjax

    policy, boards = hopjax.load(run), cycle(["\n".join(x) for x in plain.drawings(file)])

    def call() -> None:
        policy._planner._searched.clear()
        policy.best_move(next(boards), search=int(search))

    return call


def best_moves(run: str, file: str, search: str) -> Call:
    import hopjax

    policy, boards = hopjax.load(run), Path(file).read_text()

    def call() -> None:
        policy._planner._searched.clear()
        policy.best_moves(boards, search=int(search))

    return call


def own_moves(run: str, game: str, file: str, search: str) -> Call:
    """In a game that is not built in."""
    import hopjax
    from hopjax.games import own

    policy, boards = hopjax.load(run, game=own(game)), Path(file).read_text()

    def call() -> None:
        policy._known._lines.clear()
        policy.best_moves(boards, search=int(search))

    return call


def torch_moves(agent: str, file: str) -> Call:
    move, count = torch_move(agent, file), len(list(plain.drawings(file)))
    return lambda: [move() for _ in range(count)]


def torch_move(agent: str, file: str) -> Call:
    choose, boards = plain.torch_player(agent), cycle(plain.drawings(file))
    return lambda: choose(np.float32(plain.pegs_of(next(boards))).reshape(7, 7))


def solve(game: str, file: str) -> Call:
    import hopjax

    boards = ["\n".join(rows) for rows in plain.drawings(file)]
    return lambda: [hopjax.solve(game, board).moves for board in boards]


def plain_solve(game: str, file: str) -> Call:
    return lambda: getattr(plain, f"solve_{game}")(file)


def load(path: str) -> Call:
    import hopjax

    return lambda: hopjax.load(path)


def page(run: str) -> Call:
    import hopjax

    return lambda: hopjax.page(run)


def unpickle(path: str) -> Call:
    return lambda: pickle.loads(gzip.decompress(Path(path).read_bytes()))


def torch_load(path: str) -> Call:
    return lambda: plain.torch_player(path)


def env_step(name: str, boards: str) -> Call:
    """One call steps every board, with its first legal move."""
    import jax
    import pgx

    import pgx_like
    from pgx_like.core import auto_reset

    size = {"rows": 6, "columns": 7} if name == "connect-four" else {}
    env = pgx.make("connect_four") if name == "pgx" else pgx_like.make(name, **size)
    keys = jax.random.split(jax.random.key(0), int(boards))
    states, step = [jax.jit(jax.vmap(env.init))(keys)], jax.vmap(auto_reset(env.step, env.init))
    turn = jax.jit(lambda state: step(state, state.legal_action_mask.argmax(axis=1), keys))
    return lambda: states.append(jax.block_until_ready(turn(states.pop())))


def plain_step(name: str, boards: str, file: str = "") -> Call:
    """As `env_step`, or with one board, as `gym_step`."""

    def solitaire() -> Any:
        import torch_baseline as board

        while True:
            grid, is_over = board.opening(), False
            mask = board.legal_mask(grid)
            while not is_over:
                grid, mask, _, is_over = board.step(grid, mask.argmax())
                yield

    def jumpin() -> Any:
        for rows in cycle(plain.drawings(file)):
            state = dict_baseline.read(rows)
            for _ in range(200):
                state = dict_baseline.successors(state)[0]
                yield dict_baseline.is_won(state)

    def connect_four() -> Any:
        import pyspiel

        game = pyspiel.load_game("connect_four", {"rows": 4, "columns": 5})
        evaluator = pyspiel.RandomRolloutEvaluator(1, 0)
        bot = pyspiel.MCTSBot(game, evaluator, 2, 40, 1000, False, 0, False)
        while True:
            state = game.new_initial_state()
            while not state.is_terminal():
                state.apply_action(bot.step(state))
                if not state.is_terminal():
                    yield np.float32(state.observation_tensor())
                    state.apply_action(state.legal_actions()[0])

    steps = {"Solitaire": solitaire, "JumpIn": jumpin, "ConnectFour": connect_four}[name]()
    return lambda: [next(steps) for _ in range(int(boards))]


def gym_step(name: str) -> Call:
    import gymnasium

    env = gymnasium.make(f"hopjax.gym:hopjax/{name}-v0")
    infos = [env.reset(seed=0)[1]]

    def step() -> None:
        *_, terminated, truncated, info = env.step(infos.pop()["action_mask"].argmax())
        infos.append(env.reset()[1] if terminated or truncated else info)

    return step


def gym_vector_step(name: str, boards: str) -> Call:
    import gymnasium

    env = gymnasium.make_vec(f"hopjax.gym:hopjax/{name}-v0", int(boards))
    infos = [env.reset(seed=0)[1]]
    return lambda: infos.append(env.step(infos.pop()["action_mask"].argmax(axis=1))[-1])


def seconds(call: Call) -> float:
    """The median of three batches of at least 0.2 s, after one that compiles."""
    times = []
    for _ in range(4):
        began, count = time.perf_counter(), 0
        while (spent := time.perf_counter() - began) < 0.2:
            call()
            count += 1
        times.append(spent / count)
    return median(times[1:])


if __name__ == "__main__":
    print(seconds(globals()[sys.argv[1]](*sys.argv[2:])))

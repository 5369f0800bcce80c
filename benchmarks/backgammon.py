"""Cubeless games of `pgx:backgammon` against GNU Backgammon at 0 plies (Debian's `gnubg`).

hopjax train --game pgx:backgammon --run-dir RUN
python benchmarks/backgammon.py RUN

Pgx lets a player leave a die unused where the real rules do not. Here the agent may not.
"""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np
import tyro

import hopjax
from pgx_like.blocks import at, in_blocks
from pgx_like.opponent import Choice
from train import match
from train.data.arena import interval
from train.networks.agent import scores
from train.search.searching import through_chance

ORACLE = """
import gnubg, json, sys
cube = gnubg.cubeinfo(1, -1, 1, 0, (0, 0), 0, 0)
plies = {"cubeful": 0, "plies": 0, "deterministic": 1, "noise": 0.0, "prune": 0}
for line in sys.stdin:
    board, dice = json.loads(line)
    move = gnubg.findbestmove(tuple(map(tuple, board)), cube, plies, tuple(dice))
    print("move", list(move), flush=True)
"""
BAR = 25
type Board = tuple[tuple[int, ...], tuple[int, ...]]
"""The other's checkers and the mover's, each on its own points from 0, which is off, to the bar."""


def read(observation: np.ndarray) -> tuple[Board, tuple[int, ...]]:
    """The board, and the dice that are left."""
    x = observation.tolist()
    own = x[26], *(max(n, 0) for n in x[23::-1]), x[24]
    other = -x[27], *(max(-n, 0) for n in x[:24]), -x[25]
    return (other, own), tuple(die for die in range(1, 7) for _ in range(x[27 + die]))


def moved(board: Board, start: int, end: int) -> Board:
    other, own = map(list, board)
    own[start] -= 1
    own[end] += 1
    if end and other[BAR - end]:
        other[BAR - end], other[BAR] = 0, other[BAR] + 1
    return tuple(other), tuple(own)


def steps(board: Board, dice: tuple[int, ...]) -> Iterator[tuple[int, Board, tuple[int, ...]]]:
    """Each move of one checker: Pgx's action, and the board and the dice that it leaves."""
    other, own = board
    points = [BAR] if own[BAR] else [point for point in range(1, BAR) if own[point]]
    for die, start in ((die, start) for die in set(dice) for start in points):
        end, i = start - die, dice.index(die)
        bears_off = points[-1] <= 6 and (end == 0 or start == points[-1])
        if other[BAR - end] < 2 if end > 0 else bears_off:
            action = 6 * (1 if start == BAR else 26 - start) + die - 1
            yield action, moved(board, start, max(end, 0)), dice[:i] + dice[i + 1 :]


@cache
def endings(board: Board, dice: tuple[int, ...]) -> frozenset[tuple[Board, int]]:
    """Where the turn may end, and with how many pips unused."""
    later = [endings(after, left) for _, after, left in steps(board, dice)]
    return (
        frozenset().union(*later) if later else frozenset({(board, sum(dice) * any(board[1][1:]))})
    )


class Gnubg:
    def __init__(self, program: str, script: Path) -> None:
        script.write_text(ORACLE)
        command = [program, "-t", "-q", "-r", "-p", script]
        self.process = subprocess.Popen(command, stdin=-1, stdout=-1, text=True)
        self.aims: dict[int, Board] = {}

    def choose(self, game: Any, positions: Any, seeds: np.ndarray) -> Choice:
        positions = jax.device_get(positions)
        actions = positions.legal_action_mask.argmax(axis=1)
        for i in np.flatnonzero((positions.current_player == self.seat) & ~positions.terminated):
            board, dice = read(positions.observation[i])
            if actions[i] >= 6:  # else it must pass
                if positions._played_dice_num[i] == 0:
                    self.aims[i] = self.best(board, dice)
                leads = (x for x in steps(board, dice) if self.aims[i] in dict(endings(*x[1:])))
                actions[i] = max(leads, key=lambda x: x[0] % 6)[0]
                assert positions.legal_action_mask[i, actions[i]]
        endings.cache_clear()
        return Choice(np.int32(actions), seeds * np.float32(np.nan))

    def best(self, board: Board, dice: tuple[int, ...]) -> Board:
        print(json.dumps([[x[1:] for x in board], dice[:2]]), file=self.process.stdin, flush=True)
        move = json.loads(next(x for x in self.process.stdout if x.startswith("move "))[5:])
        for start, end in zip(move[::2], move[1::2], strict=True):
            board = moved(board, start, max(end, 0))
        return board


class ByTheRules:
    """An agent that uses both dice if it can, and else the higher."""

    def __init__(self, policy: Any, search: int) -> None:
        self.policy, self.network = policy, through_chance(policy, search)

    def choose(self, game: Any, positions: Any, seeds: np.ndarray) -> Choice:
        positions = jax.device_get(positions)
        actions = positions.legal_action_mask.argmax(axis=1)
        is_own = (positions.current_player == self.seat) & ~positions.terminated & (actions >= 6)
        if len(boards := np.flatnonzero(is_own)):
            given = game, self.network, self.policy.device_params
            values = in_blocks(lambda x: scores(*given, x), at(positions, boards), sizes=(64,))
            for i, own in zip(boards, values, strict=True):
                board, dice = read(positions.observation[i])
                unused = {
                    action: min(n for _, n in endings(*rest)) if len(set(dice)) == 2 else 0
                    for action, *rest in steps(board, dice)
                }
                actions[i] = max(unused, key=lambda action: (-unused[action], own[action]))
                assert positions.legal_action_mask[i, actions[i]]
        return Choice(np.int32(actions), seeds * np.float32(np.nan))


def main(runs: list[Path], /, games: int = 1000, search: int = 0, gnubg: str = "gnubg") -> None:
    with tempfile.TemporaryDirectory() as folder:
        rival = Gnubg(gnubg, Path(folder, "oracle.py"))
        for run in runs:
            policy, wins = hopjax.load(run), 0
            own = ByTheRules(policy, search)
            for own.seat, rival.seat in (0, 1), (1, 0):
                players = (rival, own) if own.seat else (own, rival)
                played = match.play(policy.game, *players, games // 2, seed=own.seat)
                wins += played.rates(own.seat)["win_rate"] / 2
            low, high = interval(wins, games)
            print(f"{run} wins {wins:.1%} of {games:,} games ({low:.1%} to {high:.1%})", flush=True)
        rival.process.kill()


if __name__ == "__main__":
    tyro.cli(main)

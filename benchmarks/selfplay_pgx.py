"""Self-play against Gumbel AlphaZero on Pgx's games, with the same simulations for each move."""

import pickle
from pathlib import Path
from typing import Any

import alphazero_baseline as baseline
import jax
import numpy as np
import tyro

import hopjax
from pgx_like.opponent import Choice, RandomPlayer
from pgx_like.pgx import make
from train import match
from train.data import arena
from train.search.puct import Searching

OPENING = 4
"""Random moves, so that the games differ. Each opening is played from both seats."""


class Gumbel:
    def __init__(self, path: Path, simulations: int) -> None:
        """The file is a pickle: give only one that you made."""
        settings, self.params = pickle.loads(path.read_bytes())
        self.settings, self.simulations = baseline.Settings(*settings), simulations

    def choose(self, game: Any, positions: Any, seeds: Any) -> Choice:
        how = self.settings, self.simulations, 0.0, self.params
        return Choice(baseline.search(*how, positions, jax.random.key(0)).action, seeds * np.nan)


def main(
    game: str, theirs: Path, ours: list[Path], /, search: int = 32, openings: int = 50
) -> None:
    """`theirs` is from alphazero_baseline.py. Each of `ours` is a run's folder or such a file."""
    rules, luck = make(game), np.random.default_rng(0)
    starts, step = arena.draw_starts(rules, openings, np.uint32(0)), jax.jit(jax.vmap(rules.apply))
    for seeds in luck.integers(2**32, size=(OPENING, openings), dtype=np.uint32):
        starts = step(starts, RandomPlayer().choose(rules, starts, seeds).action)
    starts, rival = jax.device_get(starts), Gumbel(theirs, search)
    for path in ours:
        own = Gumbel(path, search) if path.is_file() else Searching(hopjax.load(path), search)
        first = match.play(rules, own, rival, openings, starts=starts).results
        second = -match.play(rules, rival, own, openings, starts=starts).results
        score = (np.mean([first, second]) + 1) / 2
        print(f"{path} scores {score:.1%} in {2 * openings} games against {theirs}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)

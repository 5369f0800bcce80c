"""Self-play's agents at games that hopjax has no recipe for, each against its own yardstick.

Train them by `hopjax train --game G --minutes 4`. All search as `play` does, unless told.
"""

import pickle
import time
from pathlib import Path
from typing import Any, Literal

import jax
import numpy as np
import tyro
import yardsticks
from more_games import Breakthrough, DotsAndBoxes

import hopjax
from pgx_like import user_games
from pgx_like.blocks import at
from pgx_like.opponent import Choice, RandomPlayer
from pgx_like.problems import Labelled
from train import match
from train.mcts import MCTS
from train.scoring import openings
from train.scoring.mistakes import mistake_rate
from train.search.puct import USUAL
from train.search.searching import Searching


def mistakes(
    game: Literal["dots", "breakthrough"],
    runs: list[Path],
    /,
    count: int = 3000,
    searches: tuple[int, ...] = (0, USUAL),
) -> None:
    """In the games of more_games.py, by solvers that share no code with hopjax."""
    positions = getattr(yardsticks, f"{game}_positions")(count, seed=1)
    labelled = Labelled(*positions, [""] * count)
    for run in runs:
        policy = hopjax.load(run, game=DotsAndBoxes() if game == "dots" else Breakthrough())
        for search in searches:
            rate = mistake_rate(policy, labelled, search)["mistake_rate"]
            print(f"{run}, search {search}: {rate:.2%} of {count:,} positions", flush=True)


def together(run: Path, /) -> None:
    """The time for a move, in batches of some positions of random games."""
    policy = hopjax.load(run)
    played = openings.play(policy.game, [RandomPlayer()] * 2, 100, 0, keep_positions=True)
    for size, batches in (1, 10), (10, 1), (100, 1):
        for _ in range(2):  # the first time compiles
            began = time.perf_counter()
            for first in range(0, size * batches, size):
                policy.best_actions(at(played.positions, (slice(first, first + size), 6)))
        print(f"{size} together: {(time.perf_counter() - began) / size / batches:.4f} s each")


def onitama(game: str, runs: list[Path], /, depth: int = 4, games: int = 50) -> None:
    """Against alpha-beta that counts pieces. `game` is FILE.py:Onitama."""
    rules = user_games.load(game)
    for run in runs:
        own = Searching(hopjax.load(run, game=rules), USUAL)
        score = yardsticks.score(rules, own, yardsticks.Material(rules, depth), games // 2)
        print(f"{run} scores {score:.1%} in {games} games against depth {depth}", flush=True)


def mcts(runs: list[Path], /, playouts: int = 1000, games: int = 20) -> None:
    """So many games from the start, in each seat."""
    for run in runs:
        own, other = Searching(hopjax.load(run), USUAL), MCTS(playouts)
        for seat, players in enumerate(((own, other), (other, own))):
            played = match.play(own.agent.game, *players, games)
            score = (1 + (1 - 2 * seat) * played.results.mean()) / 2
            distinct = played.count_distinct()
            print(f"{run}, seat {seat}: {score:.1%} in {distinct} distinct games", flush=True)


class Gumbel:
    def __init__(self, path: Path, simulations: int) -> None:
        """The file is a pickle: give only one that you made."""
        import alphazero_baseline as baseline

        settings, self.params = pickle.loads(path.read_bytes())
        self.search, self.settings = baseline.search, baseline.Settings(*settings)
        self.game, self.simulations = baseline.game_of(self.settings.game), simulations

    def choose(self, game: Any, positions: Any, seeds: Any) -> Choice:
        how = self.settings, self.simulations, 0.0, self.params
        return Choice(self.search(*how, positions, jax.random.key(0)).action, seeds * np.nan)


def sizes(first: Path, others: list[Path], /, simulations: int = 4, games: int = 60) -> None:
    """Files of alphazero_baseline.py against the first, to choose its size."""
    rival = Gumbel(first, simulations)
    for other in others:
        score = yardsticks.score(rival.game, Gumbel(other, simulations), rival, games // 2)
        print(f"{other} scores {score:.0%} against {first}", flush=True)


def gumbel(theirs: Path, runs: list[Path], /, search: int = USUAL, games: int = 40) -> None:
    """Against a file of alphazero_baseline.py, with as many simulations as take it as long. Both
    are timed on a batch of positions from the agent's own games."""
    count, rival = games // 2, Gumbel(theirs, max(search // 2, 1))
    game, policy = rival.game, hopjax.load(runs[0])
    played = openings.play(game, (policy, policy), count, 1, None, 4, keep_positions=True)
    turns = [np.flatnonzero(actions >= 0) for actions in played.actions]
    chosen = [some[i * len(some) // count] for i, some in enumerate(turns)]
    sample = game, at(played.positions, (np.arange(count), chosen)), np.zeros(count, np.uint32)

    def seconds(player: Any) -> float:
        jax.block_until_ready(player.choose(*sample))
        began = time.perf_counter()
        jax.block_until_ready(player.choose(*sample))
        return (time.perf_counter() - began) / count

    ours = seconds(Searching(policy, search))
    while not 1 <= (ratio := (taken := seconds(rival)) / ours) <= 1.3:
        rival.simulations = round(rival.simulations * (1.12 / ratio) ** 0.7)
    print(
        f"A move takes {ours:.3f} s, and theirs {taken:.3f} s for {rival.simulations} simulations"
    )
    for run in runs:
        score = yardsticks.score(game, Searching(hopjax.load(run), search), rival, count)
        print(f"{run} scores {score:.1%} in {games} games against {theirs}", flush=True)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict(
        {f.__name__: f for f in (mistakes, together, onitama, mcts, sizes, gumbel)}
    )

"""Players of a two-player game, by name: random, mcts:N, perfect, or a trained run."""

import re
from pathlib import Path

from pgx_like.connect_four import ConnectFour
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.opponent import SEATS, Player, RandomPlayer, Versus
from pgx_like.solvers.perfect import PerfectPlayer, require_whole_game
from train.mcts import MAX_PLAYOUTS, MCTS
from train.policy import Policy


def is_built_in(name: str) -> bool:
    return bool(re.fullmatch(r"random|perfect|mcts(:.*)?", name.strip().lower()))


def built_in(name: str, rules: Game) -> Player:
    kind, _, playouts = name.strip().lower().partition(":")
    if not is_built_in(name):
        raise InputError(f"there is no opponent {name!r}; choose random, mcts:N or perfect")
    if kind == "random":
        return RandomPlayer()
    if kind == "perfect":
        require_whole_game(rules)
        return PerfectPlayer()
    if not re.fullmatch(r"\s*\d{1,9}", playouts) or not 1 <= int(playouts) <= MAX_PLAYOUTS:
        raise InputError(f"{name!r} needs from 1 to {MAX_PLAYOUTS:,} playouts, as in mcts:40")
    return MCTS(int(playouts))


def trained(name: str, rows: int | None, columns: int | None) -> Policy:
    from train import saved  # here, as Flax and Orbax take a second to import

    if not Path(name).exists():
        raise InputError(f"{name!r} is not random, mcts:N, perfect, a run folder or a table's file")
    policy = saved.load(Path(name), rows=rows, columns=columns)
    if not isinstance(policy.game, Versus):
        raise InputError(f"{name} plays a puzzle, not connect-four")
    return policy


def seat(name: str, rules: Game, place: int, policy: Policy | None = None) -> Player:
    """The player of that name, to move first (0) or second (1). `policy` saves loading it."""
    if is_built_in(name):
        return built_in(name, rules)
    assert isinstance(rules, ConnectFour)
    policy = policy or trained(name, rules.rows, rules.columns)
    assert isinstance(policy.game, Versus)
    if policy.game.seat != place:
        raise InputError(
            f"{name} has learnt to move {SEATS[policy.game.seat]}, and knows nothing of moving "
            f"{SEATS[place]}; change the seats"
        )
    return policy

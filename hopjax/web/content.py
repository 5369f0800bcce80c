"""What a page needs besides the JSON export: its words, its pictures, and more starts."""

from typing import Any

import numpy as np

from hopjax.terminal.formatting import out_of, repeats
from pgx_like.jumpin import JumpIn
from pgx_like.opponent import SEATS, without_opponent
from pgx_like.registry import entry_for
from pgx_like.render import connect_four, jumpin, solitaire
from pgx_like.solitaire import Solitaire
from pgx_like.tables.patterns import Data
from train.runner.progress import percent
from train.search.policy import Policy

LEARNERS = {
    "dqn": "a neural network, trained by deep Q-learning",
    "qtable": "a table of values, filled in by Q-learning",
    "selfplay": "a neural network, trained by playing against itself",
}


def describe(policy: Policy) -> Data:
    game = without_opponent(policy.game)
    empty, page = _of_game(game)
    board = str(entry_for(game).draw_svg(game, empty, [], ""))
    lines = about(policy)
    if game.num_players == 1:  # what its run measured may be of quite other positions
        starts = page.pop("positions", game.starts)
        wins = policy.play(starts).metrics["win_rate"]
        lines.append(
            f"With no search, it wins {wins.sum()} of the {len(wins)} puzzles on this page."
        )
    return page | {"board": board, "about": lines, "shortest": game.only_costs}


def _of_game(game: Any) -> tuple[Any, Data]:
    """A position with no pieces, and the rest. A shape is drawn on a piece's first cell."""
    if isinstance(game, Solitaire):
        return 0 * game.start(), {
            "title": "Peg solitaire",
            "goal": solitaire.goal(game),
            "shapes": {"o": solitaire.PEG},
            "marked": {"name": "the finish", "cells": solitaire.finish_holes(game)},
            **_endgames(game),
        }
    if isinstance(game, JumpIn):
        foxes = {"H": jumpin.FOX, "V": f'<g transform="rotate(90)">{jumpin.FOX}</g>'}
        return np.full_like(game.start(), game.board.absent), {
            "title": "JumpIN'",
            "goal": f"{jumpin.GOAL} The burrows are the dark holes: {_names(game)}.",
            "shapes": {"B": jumpin.BUNNY, "M": jumpin.MUSHROOM} | foxes,
            "marked": {"name": "a burrow", "cells": game.board.burrows},
        }
    ring = '<circle r="9" fill="none" stroke="#000" stroke-opacity=".3" stroke-width="2"/>'
    red, yellow = connect_four.DISCS
    return game.start(), {
        "title": "Connect Four",
        "goal": connect_four.GOAL,
        "columns": True,
        "sides": ["red", "yellow"],
        "shapes": {"X": red + ring, "O": yellow},  # not told apart by colour alone
    }


def _names(game: JumpIn) -> str:
    return ", ".join(game.names[cell] for cell in game.board.burrows)


def _endgames(game: Solitaire) -> Data:
    """The opening, and a position that can be won for about every third number of pegs."""
    positions = np.concatenate([game.starts, game.test_starts(game.horizon - 1, 0)[4::3][::-1]])
    names = ["The opening", *(f"{pegs} pegs" for pegs in game.count_pegs(positions[1:]))]
    texts = entry_for(game).tables.to_text(game, positions)
    starts = [{"name": name, "position": text} for name, text in zip(names, texts, strict=True)]
    return {"starts": starts, "positions": positions}


def about(policy: Policy) -> list[str]:
    if not (run := policy.training) or not run["steps"]:
        return ["There is no record of how this agent was trained."]
    minutes = run["seconds"] / 60
    took = f"{minutes:.0f} minutes" if minutes >= 2 else f"{run['seconds']:.0f} seconds"
    kind = LEARNERS.get(run["learner"], "an agent that was trained")
    if run["learner"] == "selfplay" and policy.game.num_players == 1:
        kind = "a value function, trained by temporal-difference learning"
    kind = "a neural network, trained to undo scrambles" if policy.unscrambles else kind
    lines = [f"It is {kind}, over {run['steps']:,} moves in {took}."]
    if policy.seat is not None:
        lines.append(f"It learnt to move {SEATS[policy.seat]}, against {_player(run['opponent'])}.")
        if policy.game.rules.deterministic:
            lines.append("In the other seat it judges a move by your best reply.")
    if policy.knows_one_line:
        lines.append("It has learnt one line from the opening. Elsewhere its hints rest on search.")
    found = run["measured"]
    if policy.game.rules.num_players == 2 and {"win_rate", "games"} <= found.keys():
        lines.append(_measured(policy))
    elif {"win_rate", "games"} <= found.keys() and not entry_for(policy.game.rules).tables:
        starts = "scrambles of any length" if policy.unscrambles else "test games"
        wins = out_of(found["win_rate"], found["games"])
        lines.append(f"With no search, it won {wins} {starts}.")
    elif not policy.game.has_goal and {"mean_return", "games"} <= found.keys():
        mean = f"{found['mean_return']:,.{2 * (abs(found['mean_return']) < 100)}f}"
        lines.append(f"With no search, its mean score in {found['games']:,} games was {mean}.")
    return lines


def _measured(policy: Policy) -> str:
    run, found = policy.training, policy.training["measured"]
    count = found["games"]
    wins = f"Measured with no search, it won {out_of(found['win_rate'], count)}"
    parts = [
        f"{wins} games against {_player(run.get('opponent', 'random'))}{repeats(found, count)}"
    ]
    for tag in (tag for tag in found if tag.startswith("ladder/")):
        parts.append(f"scored {percent(found[tag])} against {_player(tag.partition('/')[2])}")
    if "mistake_rate" in found:
        parts.append(f"made a mistake in {percent(found['mistake_rate'])} of the test positions")
    return "; ".join(parts) + "."


def _player(name: str) -> str:
    kind, _, playouts = name.partition(":")
    if kind == "mcts":
        return f"a tree search of {playouts} playouts a move"
    return f"a {name} player" if name in ("random", "perfect") else "another agent"

"""Boards, lines and lengths on the terminal."""

import textwrap
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.columns import Columns
from rich.console import Console
from rich.text import Text

from hopjax.games import game_flag
from pgx_like.game import Array, Game
from pgx_like.problems import Problem
from pgx_like.registry import entry_for, write_line
from pgx_like.shell import quote
from pgx_like.solvers.answers import Verdict
from train.runner.progress import percent

if TYPE_CHECKING:
    from train.configs.base import RunConfig

ONE_LINE = (
    "This policy was trained from the opening only, and knows one line. For one that plays from\n"
    "any position, give train-dqn --preset general."
)


def resume_command(config: "RunConfig", folder: Path) -> str:
    return (
        f"hopjax train-{config.learner}{game_flag(config.game)} --run-dir {quote(folder)} --resume"
    )


def out_of(share: float, count: float) -> str:
    return f"{round(share * count):,} of {count:,.0f} ({percent(share)})"


def repeats(metrics: dict[str, Any], games: float) -> str:
    """Words to add to a count of games, where many of them are the same one."""
    distinct = metrics.get("distinct_games", games)
    return f" (distinct games: {distinct:,})" * (2 * distinct <= games)


def plain_console(stderr: bool = False) -> Console:
    """A console where text is never read as markup."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def show_problem(console: Console, problem: Problem) -> None:
    """The board as it was read, under its name and goal."""
    name, game, position = problem
    print(f"# {name}: {entry_for(game).summary(game, position)}")
    console.print(entry_for(game).draw_text(game, position, ""))


def draw_line(game: Game, position: Array, actions: list[int]) -> Columns:
    """In a game without chance."""
    positions = accumulate(actions, lambda x, a: game.apply(x, np.int32(a), None), initial=position)
    return draw_game(game, list(positions), actions)


def draw_game(game: Game, positions: list[Array], actions: list[int]) -> Columns:
    """The board, and the board after each move, side by side as far as they fit."""
    entry = entry_for(game)
    pictures = [Text.assemble("Start\n", entry.draw_text(game, positions[0], ""))]
    for i, action in enumerate(actions):
        move = entry.write_move(game, positions[i], action)
        board = entry.draw_text(game, positions[i + 1], move.rpartition("-")[2])
        pictures.append(Text.assemble(f"{i + 1}. {move}\n", board))
    return Columns(pictures, padding=(1, 3))


def on_board(size: dict[str, int]) -> str:
    """Words to add, where a game has a size."""
    return ", on {rows} rows, {columns} columns".format(**size) if size else ""


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table's lines: a name at the left, and then figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
        for name, *cells in rows
    ]


def wrap_moves(moves: list[str]) -> str:
    return textwrap.indent(textwrap.fill(" ".join(moves), 72, break_on_hyphens=False), "  ")


def describe_rates(rates: dict[str, Any], games: int, labels: tuple[str, str, str]) -> str:
    """Wins, draws and losses."""
    width, lines = max(map(len, labels)), []
    if moves := rates["opening_moves"]:
        lines.append(
            f"So that they differ, each opens with random moves: {moves} (--opening-moves)"
        )
    if rates["distinct_games"] < games:
        lines.append(f"Distinct games, which the intervals count: {rates['distinct_games']:,}")
    for label, name in zip(labels, ("win", "draw", "loss"), strict=True):
        rate = percent(rates[f"{name}_rate"], 2)
        low, high = (f"{x:.2%}" for x in rates[f"{name}_interval"])
        count = f"{round(games * rates[f'{name}_rate']):,}".rjust(len(f"{games:,}"))
        lines.append(f"{label:<{width}}  {rate:>7}  {count}  (95% interval {low} to {high})")
    return "\n".join(lines)


def describe_verdict(game: Game, position: Array, verdict: Verdict) -> str:
    if verdict.value is None:
        return f"Not settled: {verdict.reason}."
    if game.outcome(position).terminated:
        return f"The game is over. Value: {verdict.value}."
    entry, fate = entry_for(game), ("draws", "wins", "loses")[verdict.value]
    text = f"Value: {verdict.value} ({entry.players(game)[game.current_player(position)]} {fate})."
    title, actions = (
        (f"{entry.move_noun.title()}s that hold out longest", verdict.longest)
        if verdict.value < 0
        else (f"Best {entry.move_noun}s", verdict.best)
    )
    if actions:
        text += f" {title}: {' '.join(entry.write_move(game, position, a) for a in actions)}"
    if verdict.lines:
        text += f"\nPerfect play:\n{wrap_moves(write_line(game, position, verdict.lines[0]))}"
    return text + f"\nThe rest is not settled: {verdict.reason}." * bool(verdict.reason)


def describe_lengths(
    games: list[dict[str, Any]], how: str = "Greedy play", lists_each: bool = True
) -> str:
    """Each puzzle's length beside its optimum."""
    width = max(6, *(len(game["name"]) for game in games))
    lines = [f"{'Puzzle':<{width}}    {'Greedy' if 'Greedy' in how else '  Beam'}  Optimal"]
    for game in games:
        length = len(game["moves"]) if game["won"] else "unsolved"
        optimum = "-" if game["optimal"] is None else game["optimal"]
        lines.append(
            f"{game['name']:<{width}}  {length:>8}  {optimum:>7}  {game.get('note', '')}".rstrip()
        )
    lines *= lists_each
    solved = [game for game in games if game["won"]]
    excess = [len(g["moves"]) - g["optimal"] for g in solved if g["optimal"] is not None]
    lines.append(
        f"{how} solves {len(solved)} of {len(games)}, {excess.count(0)} of them optimally."
    )
    if any(excess):
        lines.append(
            f"Its solutions are {sum(excess) / len(excess):.2f} moves too long on average."
        )
    return "\n".join(lines)

"""`hopjax evaluate`"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tyro.conf import FlagCreatePairsOff, Positional

import hopjax
from hopjax import jax_setup
from hopjax.arguments import parse
from hopjax.showing import describe_lengths, describe_rates, draw_line, plain_console
from pgx_like.errors import InputError

if TYPE_CHECKING:
    from train.policy import Policy

FIGURES = {
    "one_peg_rate": "One peg left   {:.0%}",
    "win_rate": "On the finish  {:.0%}",
    "mean_return": "Return         {:.1f}",
    "mean_pegs_left": "Pegs left      {:.1f}",
    "mean_steps": "Steps          {:.1f}",
}


@dataclass(frozen=True)
class Arguments:
    """Play a policy greedily and report how it did."""

    run_or_file: Positional[Path]
    """A run folder, or a reference's file: .pt, q_data.dat or q_data.dat.gz."""
    checkpoint: Literal["best", "latest"] = "best"
    """Which of a run's policies to play."""
    episodes: int | None = None
    """Games from each start. None: 2,000 against an opponent; 1 of a puzzle, whose greedy game is
    the same every time."""
    opponent: str | None = None
    """connect-four: random, mcts:N, perfect or another run. None: the one it trained against, or
    for a file, mcts:40."""
    rows: int | None = None
    """connect-four: of a file's board. None: 4."""
    columns: int | None = None
    """connect-four: of a file's board. None: 5."""
    seed: int = 0
    """For whatever is left to chance."""
    render: FlagCreatePairsOff[bool] = False
    """Show each board of each start's game (on stderr, with --json)."""
    json: FlagCreatePairsOff[bool] = False
    """Print the report as JSON."""


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "evaluate", argv)
    jax_setup.configure()
    size = {"rows": arguments.rows, "columns": arguments.columns}
    policy = hopjax.load(arguments.run_or_file, arguments.checkpoint, **size)
    if policy.game.rules.num_players == 2:
        _against_opponent(policy, arguments)
    elif arguments.opponent:
        raise InputError("--opponent is for a game of two players")
    else:
        _alone(policy, arguments)
    return 0


def _against_opponent(policy: "Policy", arguments: Arguments) -> None:
    from train import players
    from train.evaluate import evaluate_against

    game: Any = policy.game
    rules, episodes = game.rules, 2000 if arguments.episodes is None else arguments.episodes
    opponent = (
        players.seat(arguments.opponent, rules, 1 - game.seat) if arguments.opponent else None
    )
    report = evaluate_against(policy, opponent, episodes, arguments.seed)
    if arguments.render:
        line = [int(move) - 1 for move in report["games"][0]["moves"]]
        plain_console(stderr=arguments.json).print(draw_line(rules, rules.start(), line), "")
    if arguments.json:
        print(json.dumps(report))
        return
    print(f"Greedy games as {'XO'[game.seat]}: {episodes:,}")
    print(describe_rates(report, ("Wins", "Draws", "Losses")))
    print(f"Mean return: {report['mean_return']:.1f}")
    share = report["blunder_rate"]
    shown = "not known, as the board is too large to solve" if share is None else f"{share:.2%}"
    print(f"Moves that threw away a win or a draw: {shown}")


def _alone(policy: "Policy", arguments: Arguments) -> None:
    from train.evaluate import evaluate

    episodes = 1 if arguments.episodes is None else arguments.episodes
    report, game = evaluate(policy, episodes), policy.game
    games = report["games"][::episodes]  # one from each start
    if arguments.render:
        console = plain_console(stderr=arguments.json)
        for name, start, line in zip(
            game.start_names, game.starts, policy.play(game.starts).lines(), strict=True
        ):
            console.print(
                *([f"# {name}"] if len(games) > 1 else []), draw_line(game, start, line), ""
            )
    if arguments.json:
        print(json.dumps(report))
    elif "optimal" in games[0]:
        print(describe_lengths(games))
    else:
        print(f"Greedy games   {episodes:,}")
        print("\n".join(text.format(report[name]) for name, text in FIGURES.items()))

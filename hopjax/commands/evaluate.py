"""`hopjax evaluate`"""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tyro.conf import FlagCreatePairsOff, Positional

import hopjax
from hopjax import jax_setup
from hopjax.arguments import parse
from hopjax.showing import (
    describe_lengths,
    describe_rates,
    draw_line,
    out_of,
    percent,
    plain_console,
)
from pgx_like.errors import InputError
from pgx_like.files import read_text, require_output, source_name, write_output
from pgx_like.kits import kit_for, write_line
from pgx_like.options import Problem, problems_for, starting_problems
from pgx_like.render.connect_four import size
from train.config import require_seed

if TYPE_CHECKING:
    from train.policy import Policy

RATES = {"one_peg_rate": "One peg left", "win_rate": "On the finish"}
MEANS = {
    "mean_return": "Return         {:.1f}",
    "mean_pegs_left": "Pegs left      {:.1f}",
    "mean_steps": "Steps          {:.1f}",
}


@dataclass(frozen=True)
class Arguments:
    """Play a policy and report how it did, beside the exact solver."""

    run_or_file: Positional[Path]
    """A run folder, or a reference's file: .pt, q_data.dat or q_data.dat.gz."""
    checkpoint: Literal["best", "latest"] = "best"
    """Which of a run's policies to play."""
    episodes: int | None = None
    """Games from each start. None: 1 of a puzzle, whose greedy game is always the same; 2,000 in
    all against an opponent."""
    positions: str | None = None
    """A file of positions to play from; - is standard input. None: the game's starts."""
    peg: str | None = None
    """solitaire: the symbol that stands for a peg, where a drawing leaves it open."""
    score: FlagCreatePairsOff[bool] = False
    """solitaire: play from 100 solvable positions of each peg count."""
    beam: int | None = None
    """Search, keeping the positions of the N best moves at each level. None: play greedily."""
    samples: int | None = None
    """Play this many games with luck from one start, and count the distinct winning lines."""
    temperature: float = 1.0
    """With --samples: of the softmax over Q-values. 0: the greedy move."""
    epsilon: float = 0.0
    """With --samples: the chance of a random legal move."""
    out: Path | None = None
    """With --samples: write the lines to this file, one a line."""
    force: FlagCreatePairsOff[bool] = False
    """Replace --out if it exists."""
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
    """Show each board of a game from each start (on stderr, with --json)."""
    json: FlagCreatePairsOff[bool] = False
    """Print the report as JSON."""

    def __post_init__(self) -> None:
        require_seed(self.seed)
        require_output(self.out, "text")
        if self.score and self.positions:
            raise InputError("--score draws its own positions; leave out it or --positions")
        if self.samples is None and (self.out or self.epsilon or self.temperature != 1):
            raise InputError("--temperature, --epsilon and --out go with --samples N")
        if self.samples is not None and (self.beam or self.episodes or self.score or self.render):
            raise InputError("--samples goes with none of --beam, --episodes, --score and --render")


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "evaluate", argv)
    text = arguments.positions and read_text(arguments.positions)
    jax_setup.configure()
    size = {"rows": arguments.rows, "columns": arguments.columns}
    policy, problems = hopjax.load(arguments.run_or_file, arguments.checkpoint, **size), None
    if arguments.positions:
        source = source_name(arguments.positions)
        problems = problems_for(policy.game, text or "", source, arguments.peg)
    if policy.game.rules.num_players == 2:
        report, words = _against_opponent(policy, problems, arguments)
    elif arguments.opponent:
        raise InputError("--opponent is for a game of two players")
    else:
        report, words = (_alone if arguments.samples is None else _sampled)(
            policy, problems, arguments
        )
    if arguments.render:
        starts = problems or starting_problems(policy.game.rules)
        _render(starts, report["games"], arguments.json)
    print(json.dumps(report) if arguments.json else words)
    return 0


def _against_opponent(
    policy: "Policy", problems: list[Problem] | None, arguments: Arguments
) -> tuple[dict[str, Any], str]:
    from train import players
    from train.evaluate_versus import evaluate_against

    if arguments.beam is not None or arguments.samples is not None or arguments.score:
        raise InputError("--beam, --samples and --score are for the puzzles, where nobody replies")
    game: Any = policy.game
    name = arguments.opponent
    opponent = players.seat(name, game.rules, 1 - game.seat) if name else None
    report = evaluate_against(policy, opponent, arguments.episodes, arguments.seed, problems)
    share, count = report["blunder_rate"], len(report["games"])
    shown = "not known on a board this large" if share is None else percent(share, 2)
    return report, (
        f"Greedy games as {'XO'[game.seat]}, on {size(game.rules)}: {count:,}\n"
        f"{describe_rates(report, count, ('Wins', 'Draws', 'Losses'))}\n"
        f"Mean return: {report['mean_return']:.1f}\n"
        f"Moves that threw away a win or a draw: {shown}"
    )


def _alone(
    policy: "Policy", problems: list[Problem] | None, arguments: Arguments
) -> tuple[dict[str, Any], str]:
    from train.evaluate import evaluate, solvable_problems

    episodes = 1 if arguments.episodes is None else arguments.episodes
    problems = solvable_problems(policy.game) if arguments.score else problems
    report = evaluate(policy, episodes, problems, arguments.beam)
    how = f"A beam of {arguments.beam:,}" if arguments.beam else "Greedy play"
    if "optimal" in report["games"][0]:
        return report, describe_lengths(report["games"][::episodes], how)
    count = len(report["games"])
    lines = [f"{'Beam games' if arguments.beam else 'Greedy games':<15}{count:,}"]
    lines += [f"{label:<15}{out_of(report[name], count)}" for name, label in RATES.items()]
    lines += [text.format(report[name]) for name, text in MEANS.items()]
    if problems and report.get("blunder_rate") is not None:
        rate, by_pegs = report["solvable_win_rate"], report["win_rate_by_pegs"]
        lines.append(f"\nOf those that can be won, it wins {out_of(rate, report['solvable'])}.")
        blunders = percent(report["blunder_rate"], 2)
        lines.append(f"Moves that turned a won position into a lost one: {blunders}")
        lines += [
            "Pegs    Wins",
            *(f"{pegs:>4}  {percent(rate):>6}" for pegs, rate in by_pegs.items()),
        ]
    return report, "\n".join(lines)


def _sampled(
    policy: "Policy", problems: list[Problem] | None, arguments: Arguments
) -> tuple[dict[str, Any], str]:
    from train.sampling import winning_lines

    game, samples, began = policy.game, arguments.samples or 0, time.perf_counter()
    starts = problems or starting_problems(game)
    if len(starts) > 1:
        raise InputError("--samples plays from one start; give it in a file, as --positions")
    if arguments.out and arguments.out.exists() and not arguments.force:
        raise InputError(f"{arguments.out} already exists; add --force, or name another")
    luck = arguments.temperature, arguments.epsilon, arguments.seed
    lines, wins = winning_lines(policy, starts[0].position, samples, *luck)
    seconds = time.perf_counter() - began
    if arguments.out:
        text = "".join(" ".join(write_line(*starts[0][1:], line)) + "\n" for line in lines)
        write_output(arguments.out, text.encode(), arguments.force)
    report = {"samples": samples, "win_rate": wins / samples, "distinct_lines": len(lines)}
    return report | {"seconds": seconds}, (
        f"It won {wins:,} of {samples:,} games in {seconds:.1f} s. "
        f"Distinct lines, up to symmetry: {len(lines):,}"
    )


def _render(problems: list[Problem], games: list[dict[str, Any]], on_stderr: bool) -> None:
    console = plain_console(stderr=on_stderr)
    for (name, game, start), played in zip(
        problems, games[:: len(games) // len(problems)], strict=True
    ):
        position, line = start, []
        for move in played["moves"]:
            line += kit_for(game).read_moves(game, position, move)
            position = game.apply(position, line[-1])
        console.print(
            *([f"# {name}"] if len(problems) > 1 else []), draw_line(game, start, line), ""
        )

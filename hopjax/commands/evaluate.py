"""`hopjax evaluate`"""

import json
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from tyro.conf import FlagCreatePairsOff, Positional

import hopjax
from hopjax import games, jax_setup
from hopjax.arguments import parse
from hopjax.terminal.formatting import (
    describe_lengths,
    describe_rates,
    draw_game,
    draw_line,
    on_board,
    out_of,
    plain_console,
    repeats,
)
from pgx_like.errors import InputError
from pgx_like.files import (
    read_table,
    read_text,
    require_new,
    require_output,
    source_name,
    write_output,
)
from pgx_like.game import Game
from pgx_like.problems import Problem, starting_problems
from pgx_like.registry import entry_for, is_stock, problems_for, size_in_json, write_line
from train.configs.base import require_seed
from train.runner.progress import ProgressLine, percent

if TYPE_CHECKING:
    from pgx_like.opponent import Player, Versus
    from train.search.policy import Policy

LABELS = {
    "one_peg_rate": "One peg left",
    "win_rate": "Wins",
    "mean_return": "Return",
    "mean_pegs_left": "Pegs left",
    "mean_steps": "Steps",
}
"""The metrics that are shown, where a game has them."""


@dataclass(frozen=True)
class Arguments:
    """Play a policy and report how it did, beside the exact solver."""

    run_or_file: Positional[Path]
    """A run folder, or a file: .pt, q_data.dat or q_data.dat.gz."""
    game: str | None = None
    """A game of your own, as FILE.py:Class, module:Class or FILE.ldx. A run knows others."""
    checkpoint: Literal["best", "latest"] = "best"
    """Which of a run's policies to play."""
    episodes: int | None = None
    """Games from each start. None: 1 of a puzzle, whose greedy game is always the same; 2,000 in
    all where chance has a part."""
    positions: str | None = None
    """A file of positions to play from; - is standard input. None: the game's starts.
    For a self-play run, or a table with a column headed best, it gives the mistake rate."""
    peg: str | None = None
    """solitaire: the symbol that stands for a peg, where a drawing leaves it open."""
    first: str | None = None
    """connect-four: the first player's symbol, where a grid has as many of each."""
    seconds: float = 10.0
    """With two players: how long the solver may judge moves, from the last back."""
    score: FlagCreatePairsOff[bool] = False
    """Set a puzzle's games beside the exact solver's: from --positions, or from many starts. In
    solitaire, those are 100 solvable positions of each peg count.
    With two players: the mistake rate."""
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
    """With two players: random, mcts:N, perfect or another run. None: the one it trained against,
    or else mcts:40 in connect-four and random in other games."""
    seat: Literal["first", "second"] | None = None
    """With two players: the policy's. None: the one it learnt, or else the next to move."""
    search: int = 0
    """With two players or chance: positions to open for each of the policy's moves. 0: it plays
    greedily."""
    opening_moves: int | None = None
    """With two players: random moves that begin each game. None: none, unless the games would all
    be the same."""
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
        if self.samples is None and (self.out or self.epsilon or self.temperature != 1):
            raise InputError("--temperature, --epsilon and --out go with --samples N")
        if self.samples is not None and (self.beam or self.episodes or self.score or self.render):
            raise InputError("--samples goes with none of --beam, --episodes, --score and --render")


def main(argv: list[str]) -> int:
    arguments = parse(Arguments, "evaluate", argv)
    text = arguments.positions and read_text(arguments.positions)
    jax_setup.configure()
    jax_setup.fall_back_on_cpu()
    from train.search.searching import require_searchable

    path, own = arguments.run_or_file, games.own(arguments.game)
    size = {"rows": arguments.rows, "columns": arguments.columns}
    policy, problems = hopjax.load(path, arguments.checkpoint, **size, game=own), None
    games.require_learnt(arguments.game, policy.game, path)
    if arguments.positions:
        source = source_name(arguments.positions)
        problems = problems_for(policy.game, text or "", source, arguments.peg or arguments.first)
    require_searchable(policy, arguments.search)
    has_best = any("best" in row for row in read_table(text or "", "moves").values())
    wants_games = arguments.opponent or arguments.seat or arguments.render or arguments.episodes
    wants_games = wants_games or arguments.opening_moves is not None
    is_test = problems and (has_best or policy.seat is None) and policy.game.rules.deterministic
    is_test = is_test or (arguments.score and not arguments.beam)
    with ProgressLine(quiet_seconds=1):
        if policy.game.rules.num_players == 2 and is_test and not wants_games:
            report, words = _mistakes(policy, problems, text or "", arguments)
        elif versus := _seated(policy, arguments, problems, own):
            report, words = _against(versus, policy, problems, arguments)
        else:
            play = _alone if arguments.samples is None else _sampled
            report, words = play(policy, problems, arguments)
    if arguments.render and (entry_for(policy.game.rules).has_solver or (problems and not versus)):
        _render(problems or starting_problems(policy.game.rules), report["games"], arguments.json)
    elif arguments.render:
        _render_one(policy, versus, arguments)
    caveat = {name: x for name, x in policy.training.items() if name == "caveat"}
    print(json.dumps(report | caveat) if arguments.json else words)
    return 0


def _seated(
    policy: "Policy", arguments: Arguments, problems: list[Problem] | None, own: Game | None
) -> "Versus | None":
    from pgx_like.opponent import SEATS
    from train.runner import saved
    from train.scoring.reports import seated

    if policy.game.rules.num_players == 1:
        if arguments.opponent or arguments.seat or arguments.opening_moves is not None:
            raise InputError("--opponent, --seat and --opening-moves are for a game of two players")
        return None
    versus = seated(policy, None, arguments.seat and SEATS.index(arguments.seat), problems)
    if not arguments.opponent:
        return versus
    return replace(
        versus, opponent=saved.player(arguments.opponent, versus.inner, 1 - versus.seat, own)
    )


def _mistakes(
    policy: "Policy", problems: list[Problem] | None, text: str, arguments: Arguments
) -> tuple[dict[str, Any], str]:
    from train.scoring.mistakes import mistake_rate, of_own_seat

    rules = policy.game.rules
    report: dict[str, Any] = dict(size_in_json(rules))
    if problems:
        labelled = entry_for(rules).labelled(rules, problems, text, arguments.seconds)
    else:
        labelled, report["from_move"] = entry_for(rules).late_positions(rules, arguments.seconds)
    labelled = of_own_seat(policy, labelled) if arguments.score else labelled
    report |= mistake_rate(policy, labelled, arguments.search)
    lines = [f"Mistakes, {_how(arguments)}: {out_of(report['mistake_rate'], report['positions'])}"]
    for name, rate in report.get("mistake_rate_by_set", {}).items():
        lines.append(f"  {name:<8} {percent(rate):>6}")
    if not problems:
        lines.append(f"Those are from random games, after {report['from_move']} moves or more.")
    elif left_out := len(problems) - int(report["positions"]):
        other = ", of the other seat" * (arguments.score and policy.seat is not None)
        lines.append(f"Left out, as finished{other} or not solved within --seconds: {left_out:,}")
    return report, "\n".join(lines)


def _how(arguments: Arguments) -> str:
    return f"with {arguments.search:,} simulations a move" if arguments.search else "with no search"


def _against(
    game: "Versus",
    policy: "Policy",
    problems: list[Problem] | None,
    arguments: Arguments,
) -> tuple[dict[str, Any], str]:
    from pgx_like.opponent import SEATS
    from train.evaluate import evaluate

    if arguments.beam is not None or arguments.samples is not None or arguments.score:
        raise InputError("--beam and --samples are for the puzzles, and --score plays no opponent")
    how = (
        game.opponent,
        arguments.seconds,
        SEATS[game.seat],
        arguments.search,
        arguments.opening_moves,
    )
    report = evaluate(policy, arguments.episodes, problems, None, arguments.seed, *how)
    share, count = report["blunder_rate"], len(report["games"])
    lines = [
        f"{'Games' if arguments.search else 'Greedy games'} as {'XO'[game.seat]}"
        f"{on_board(size_in_json(game.rules))}{f', {_how(arguments)}' * bool(arguments.search)}: "
        f"{count:,}",
        describe_rates(report, count, ("Wins", "Draws", "Losses")),
        f"Mean return: {report['mean_return']:,.2f}",
    ]
    if entry_for(game.rules).has_solver:
        shown = "not known" if share is None else percent(share, 2)
        if report["scored_share"] < 1:
            shown += (
                f" (the solver reached the latest {percent(report['scored_share'])} of them all)"
            )
        lines.append(f"Moves that threw away a win or a draw: {shown}")
    return report, "\n".join(lines)


def _alone(
    policy: "Policy", problems: list[Problem] | None, arguments: Arguments
) -> tuple[dict[str, Any], str]:
    from train.evaluate import evaluate

    given = arguments.episodes, problems, arguments.beam, arguments.seed
    report = evaluate(policy, *given, search=arguments.search, score=arguments.score)
    how = f"A beam of {arguments.beam:,}" if arguments.beam else "Greedy play"
    if "optimal" in report["games"][0]:
        each, is_drawn = (
            report["games"][:: arguments.episodes or 1],
            arguments.score and not problems,
        )
        return report, describe_lengths(each, how, not is_drawn)
    count = len(report["games"])
    labels = LABELS | ({"win_rate": "On the finish"} if is_stock(policy.game, "solitaire") else {})
    played = "Beam games" if arguments.beam else "Games" if arguments.search else "Greedy games"
    lines = [f"{played:<15}{count:,}{repeats(report, count)}"]
    lines[0] += f", {_how(arguments)}" * bool(arguments.search)
    for name in (name for name in labels if name in report):
        shown = out_of(report[name], count) if name.endswith("_rate") else f"{report[name]:,.1f}"
        if name == "mean_return" and (error := report.get("return_standard_error")) is not None:
            shown = f"{report[name]:,.2f} ± {error:,.2f} (standard error)"
        lines.append(f"{labels[name]:<15}{shown}")
    if policy.unscrambles and not arguments.beam:
        lines.append("This agent has learnt to guide a beam: add --beam 1024, or use hopjax solve.")
    if (problems or arguments.score) and report.get("blunder_rate") is not None:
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
    from train.scoring.sampling import winning_lines

    game, samples, began = policy.game, arguments.samples or 0, time.perf_counter()
    if not (game.deterministic and game.has_goal and game.has_fixed_starts):
        raise InputError("--samples is for a puzzle with a fixed start and no chance")
    starts = problems or starting_problems(game)
    if len(starts) > 1:
        raise InputError("--samples plays from one start; give it in a file, as --positions")
    require_new(arguments.out, arguments.force)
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


def _render(problems: list[Problem], played_games: list[Any], on_stderr: bool) -> None:
    """The first game from each problem, played again from its moves."""
    console = plain_console(stderr=on_stderr)
    for (name, game, start), played in zip(
        problems, played_games[:: len(played_games) // len(problems)], strict=True
    ):
        position, line = start, []
        for move in played["moves"]:
            line += entry_for(game).read_moves(game, position, move)
            position = game.apply(position, np.int32(line[-1]), None)
        console.print(
            *([f"# {name}"] if len(problems) > 1 else []), draw_line(game, start, line), ""
        )


def _render_one(policy: "Policy", versus: "Versus | None", arguments: Arguments) -> None:
    """One more game: chance may have a part, so the moves alone would not tell the boards."""
    import jax

    from pgx_like.opponent import without_opponent
    from train.data import arena
    from train.search.searching import Searching

    game, players = without_opponent(policy.game), [versus.opponent] if versus else []
    player: Player = Searching(policy, arguments.search) if arguments.search else policy
    players.insert(versus.seat if versus else 0, player)
    if game.has_fixed_starts:
        start = jax.tree.map(lambda x: np.asarray(x)[:1], game.starts)
    else:
        start = arena.draw_starts(game, 1, np.uint32(arguments.seed))
    played = arena.play_match(game, players, start, arguments.seed, keep_positions=True)
    console = plain_console(stderr=arguments.json)
    console.print(draw_game(game, played.positions_of(0), played.lines()[0]), "")

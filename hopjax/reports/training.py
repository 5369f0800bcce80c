"""The last words of a training command: what was learnt, and what to type next."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from hopjax.games import game_flag
from hopjax.reports.advice import Advice, advise
from hopjax.terminal.formatting import (
    ONE_LINE,
    describe_lengths,
    on_board,
    out_of,
    repeats,
    resume_command,
    wrap_moves,
)
from pgx_like.errors import GoalError
from pgx_like.game import Game, is_plain_puzzle
from pgx_like.problems import starting_problems
from pgx_like.registry import entry_for, is_users, size_in_json
from pgx_like.shell import quote
from train.configs import recipes
from train.configs.base import RunConfig
from train.data.arena import interval
from train.runner import hosts, saved
from train.runner.progress import percent, say
from train.runner.result import Result
from train.scoring.reports import describe_games, from_a_sample
from train.search.searching import usual_simulations

BEAM, BEAM_GAMES = 1024, 8
"""A quick look at an agent that has learnt from scrambles."""


class Report(NamedTuple):
    json: dict[str, Any]  # beside the result's own
    lines: list[str]
    evaluate_flags: str  # to suggest


def show(result: Result, config: RunConfig, rules: Game, as_json: bool) -> None:
    """Raises `GoalError` afterwards, if the run gave up."""
    if hosts.is_first():
        kind = _each_start if result.lines else _sample
        kind = _strength if config.is_self_play and rules.num_players == 2 else kind
        report, lines, flags = (_by_beam if config.unscrambles else kind)(result, config, rules)
        advice = advise(result, config, rules, report.get("beam", {}).get("win_rate"))
        advice = advice if is_content(config, result) else advice._replace(lines=[])
        if as_json:
            report |= {"has_learnt": advice.has_learnt, "advice": advice.lines}
            print(json.dumps(result.to_json() | report))
        else:
            print(
                *lines, *advice.lines, *_next_steps(result, config, rules, advice, flags), sep="\n"
            )
    if is_content(config, result):
        return
    if config.practises or not result.lines:
        missing = "win from every test start"
    elif result.won:
        missing = "proof that its play is optimal"
    else:
        missing = "greedy win" + " on some puzzles" * (len(result.wins) > 1)
    if is_users(config.game) and not any(result.wins):
        say("A game is won where its Outcome has won=True. With no goal, set has_goal = False.")
    more = f" --give-up-steps {2 * result.steps}" * bool(config.give_up_steps)
    raise GoalError(
        f"gave up after {result.episodes:,} episodes with no {missing}. To go on: "
        f"{resume_command(config, result.run_dir)} --give-up-episodes "
        f"{max(2 * result.episodes, config.give_up_episodes or 0)}{more}"
    )


def is_content(config: RunConfig, result: Result) -> bool:
    """Whether the run has done what was asked. One that aims at a high return always has."""
    return result.goal != "win" or config.is_content(result.settled, result.won)


def _each_start(result: Result, config: RunConfig, rules: Game) -> Report:
    screened = entry_for(rules).screen(rules)
    game, optima, remarks = screened.game, screened.kept_optima, screened.describe(rules)
    report = describe_games(starting_problems(game), result.wins, result.lines, optima, {})
    games, spent = report["games"], _spent(result)
    report |= {"moves": games[0]["moves"]} if len(games) == 1 else {}
    report |= {"remarks": remarks} if remarks else {}
    if optima:
        lines = [describe_lengths(games), f"That took {spent}."]
    elif len(games) > 1 or not game.has_goal:
        lines = [f"After {spent}, the best greedy policy {_outcome(result.greedy)}."]
    elif result.won:
        lines = [f"The greedy policy wins, after {spent}:", wrap_moves(games[0]["moves"])]
    else:
        lines = [f"No greedy win after {spent}. Its best game:", wrap_moves(games[0]["moves"])]
    if result.won and recipes.learns_one_line(config):
        lines.append(ONE_LINE)
    flags = " --render" * (len(games) == 1)
    if config.practises:
        wins = out_of(result.greedy["win_rate"], result.greedy["games"])
        lines.append(f"From new starts of every length, it wins {wins}.")
        flags = " --score" * entry_for(game).can_score(game)
    return Report(report, lines + _if_best_is_earlier(result), flags)


def _sample(result: Result, config: RunConfig, rules: Game) -> Report:
    from hopjax.reports import curves  # here, as Matplotlib is slow to import

    picture, size, best = curves.draw_training(result.run_dir), size_in_json(rules), result.greedy
    lines = [f"After {_spent(result)}{on_board(size)}, the best greedy policy"]
    if "loss_rate" in best:
        for verb, name in ("wins", "win_rate"), ("draws", "draw_rate"), ("loses", "loss_rate"):
            lines.append(f"  {verb} {out_of(best[name], best['games'])}")
        lines.append(
            f"with a mean return of {best['mean_return']:,.2f}{repeats(best, best['games'])}."
        )
    else:
        lines.append(f"{_outcome(best)}.")
    lines += [*_if_best_is_earlier(result), f"The curves are in {picture}"]
    return Report(size | {"picture": str(picture)}, lines, _search_flags(config, rules))


def _by_beam(result: Result, config: RunConfig, rules: Game) -> Report:
    policy = saved.load(result.run_dir, game=rules)
    games = from_a_sample(policy, BEAM_GAMES, beam=BEAM)["games"]
    lengths = [game["steps"] for game in games if game["won"]]
    mean = sum(lengths) / len(lengths) if lengths else None
    lines = [
        f"After {_spent(result)}, a beam of {BEAM:,} solves {len(lengths)} of {BEAM_GAMES} new",
        "scrambles" + (f", in a mean of {mean:.1f} moves." if mean else "."),
    ]
    lines[-1] += f" hopjax solve begins with a beam of {policy.usual_width:,}."
    found = {"width": BEAM, "games": BEAM_GAMES, "win_rate": len(lengths) / BEAM_GAMES}
    return Report({"beam": found | {"mean_steps": mean}}, lines, f" --beam {BEAM}")


def _strength(result: Result, config: RunConfig, rules: Game) -> Report:
    from hopjax.reports import curves

    picture, size, last = curves.draw_strength(result.run_dir), size_in_json(rules), result.final

    def scores(score: float, games: float | None, player: str) -> str:
        line = f"  scores {percent(score)} against {player}"
        if games is None:  # a run of format 2 did not count them
            return line
        low, high = (f"{x:.0%}" for x in interval(score, games))
        return f"{line} (distinct games: {games:,}; 95% interval {low} to {high})"

    lines = [f"After {_spent(result)}{on_board(size)}, with no search, it"]
    for name in (ladder := [tag[7:] for tag in last if tag.startswith("ladder/")]):
        lines.append(scores(last[f"ladder/{name}"], last.get(f"ladder_games/{name}"), name))
    score = (1 + last["mean_return"]) / 2
    lines.append(scores(score, last.get("distinct_games", last["games"]), "a random player"))
    if "mistake_rate" in last:
        lines.append(f"  makes a mistake in {percent(last['mistake_rate'])} of the test positions")
    if "elo" in last:
        elo = f"about {round(last['elo'], -1):,.0f} Elo or more"
        lines.append(f"  is {elo} above a random player, by games against its earlier selves")
    lines.append("A score counts a draw as half a win.")
    if not ladder:
        lines[-1] += " Beating a random player says little; `hopjax rank` tells more."
    flags = _search_flags(config, rules)
    return Report(size | {"picture": str(picture)}, [*lines, f"The curves are in {picture}"], flags)


def _search_flags(config: RunConfig, rules: Game) -> str:
    return f" --search {usual_simulations(rules)} --episodes 100" * config.is_self_play


def _if_best_is_earlier(result: Result) -> list[str]:
    if result.best_steps == result.steps:
        return []
    if result.best_steps == 0:
        best = "Training did not better the policy that it started from, which is still the best."
    elif result.best_steps:
        best = f"The best policy is unchanged since step {result.best_steps:,}."
    else:
        best = "The best policy is unchanged since before the run was resumed."
    return [best, f"The final one (--checkpoint latest) {_outcome(result.final)}."]


def _outcome(metrics: dict[str, float]) -> str:
    mean, games = f"a mean return of {metrics['mean_return']:,.2f}", metrics["games"]
    if "win_rate" in metrics:
        return f"wins {out_of(metrics['win_rate'], games)}, with {mean}{repeats(metrics, games)}"
    return f"has {mean} (games: {games:,}){repeats(metrics, games)}"


def _next_steps(
    result: Result, config: RunConfig, rules: Game, advice: Advice, evaluate_flags: str
) -> list[str]:
    folder, game = quote(result.run_dir), game_flag(config.game)
    lines = ["Next:", f"  hopjax evaluate {folder}{game}{evaluate_flags}"]
    if rules.num_players == 2 and advice.has_learnt:
        lines.append(f"  hopjax play {quote(config.game)} --opponent {folder}")
    if is_plain_puzzle(rules) and type(rules).from_text is not Game.from_text:
        lines.append(f"  hopjax solve {quote(config.game)} FILE --run {folder}")
    if (kind := recipes.export_format(config, rules.has_perfect_information)) and advice.has_learnt:
        lines.append(f"  hopjax export {folder}{game} --format {kind}")
    logs = "logs" if result.run_dir.parent == Path("logs") else folder
    return [*lines, f"  tensorboard --logdir {logs}"]


def _spent(result: Result) -> str:
    return f"{result.steps:,} steps, {result.episodes:,} episodes and {result.seconds:.1f} s"

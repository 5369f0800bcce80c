"""The last words of a training command: what was learnt, and what to type next."""

import json
from pathlib import Path

from hopjax.games import game_flag
from hopjax.terminal.formatting import (
    ONE_LINE,
    describe_lengths,
    on_board,
    out_of,
    resume_command,
    wrap_moves,
)
from pgx_like.errors import GoalError
from pgx_like.game import Game
from pgx_like.problems import starting_problems
from pgx_like.registry import entry_for, is_users, size_in_json
from pgx_like.shell import quote
from train.configs import recipes
from train.configs.base import RunConfig
from train.runner import hosts
from train.runner.progress import percent, say
from train.runner.result import Result
from train.scoring import describe_games
from train.search.puct import usual_simulations


def show(result: Result, config: RunConfig, rules: Game, as_json: bool) -> None:
    """Raises `GoalError` afterwards, if the run gave up."""
    if result.lines:
        _show_each_start(result, config, rules, as_json)
    elif hosts.is_first() and config.plays_both_seats:
        _show_strength(result, config, rules, as_json)
    elif hosts.is_first():
        _show_sample(result, config, rules, as_json)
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


def _show_each_start(result: Result, config: RunConfig, rules: Game, as_json: bool) -> None:
    screened = entry_for(rules).screen(rules)
    game, optima, remarks = screened.game, screened.kept_optima, screened.describe(rules)
    report = describe_games(starting_problems(game), result.wins, result.lines, optima, {})
    games, spent = report["games"], _spent(result)
    if as_json:
        report |= {"moves": games[0]["moves"]} if len(games) == 1 else {}
        print(json.dumps(result.to_json() | report | ({"remarks": remarks} if remarks else {})))
        return
    if optima:
        print(f"{describe_lengths(games)}\nThat took {spent}.")
    elif len(games) > 1 or not game.has_goal:
        print(f"After {spent}, the best greedy policy {_outcome(result.greedy)}.")
    elif result.won:
        print(f"The greedy policy wins, after {spent}:\n{wrap_moves(games[0]['moves'])}")
    else:
        print(f"No greedy win after {spent}. Its best game:\n{wrap_moves(games[0]['moves'])}")
    if result.won and recipes.learns_one_line(config):
        print(ONE_LINE)
    flags = " --render" * (len(games) == 1)
    if config.practises:
        wins = out_of(result.greedy["win_rate"], result.greedy["games"])
        print(f"From new starts of every length, it wins {wins}.")
        flags = " --score" * entry_for(game).can_score(game)
    _show_if_best_is_earlier(result)
    _show_next_steps(result.run_dir, config, rules, flags)


def _show_sample(result: Result, config: RunConfig, rules: Game, as_json: bool) -> None:
    from hopjax.reports import curves  # here, as Matplotlib is slow to import

    picture, size, best = curves.draw_training(result.run_dir), size_in_json(rules), result.greedy
    if as_json:
        print(json.dumps(result.to_json() | size | {"picture": str(picture)}))
        return
    opening = f"After {_spent(result)}{on_board(size)}, the best greedy policy"
    if "loss_rate" in best:
        print(opening)
        for verb, name in ("wins", "win_rate"), ("draws", "draw_rate"), ("loses", "loss_rate"):
            print(f"  {verb} {out_of(best[name], best['games'])}")
        print(f"with a mean return of {best['mean_return']:,.2f}.")
    else:
        print(f"{opening}\n{_outcome(best)}.")
    _show_if_best_is_earlier(result)
    print(f"The curves are in {picture}")
    _show_next_steps(result.run_dir, config, rules, "")


def _show_strength(result: Result, config: RunConfig, rules: Game, as_json: bool) -> None:
    from hopjax.reports import curves

    picture, size, last = curves.draw_strength(result.run_dir), size_in_json(rules), result.final
    if as_json:
        print(json.dumps(result.to_json() | size | {"picture": str(picture)}))
        return
    print(f"After {_spent(result)}{on_board(size)}, with no search, it")
    print(f"  wins {out_of(last['win_rate'], last['games'])} against a random player")
    for tag in (tag for tag in last if tag.startswith("ladder/")):
        print(f"  scores {percent(last[tag])} against {tag.partition('/')[2]}")
    if "mistake_rate" in last:
        print(f"  makes a mistake in {percent(last['mistake_rate'])} of the test positions")
    print(f"The curves are in {picture}")
    _show_next_steps(
        result.run_dir, config, rules, f" --search {usual_simulations(rules)} --episodes 100"
    )


def _show_if_best_is_earlier(result: Result) -> None:
    if result.best_steps == result.steps:
        return
    if result.best_steps == 0:
        print("Training did not better the policy that it started from, which is still the best.")
    elif result.best_steps:
        print(f"The best policy is unchanged since step {result.best_steps:,}.")
    else:
        print("The best policy is unchanged since before the run was resumed.")
    print(f"The final one (--checkpoint latest) {_outcome(result.final)}.")


def _outcome(metrics: dict[str, float]) -> str:
    mean, games = f"a mean return of {metrics['mean_return']:,.2f}", metrics["games"]
    if "win_rate" in metrics:
        return f"wins {out_of(metrics['win_rate'], games)}, with {mean}"
    return f"has {mean} (games: {games:,})"


def _show_next_steps(run_dir: Path, config: RunConfig, rules: Game, evaluate_flags: str) -> None:
    folder, game = quote(run_dir), game_flag(config.game)
    print(f"Next:\n  hopjax evaluate {folder}{game}{evaluate_flags}")
    if rules.num_players == 2:
        print(f"  hopjax play {quote(config.game)} --opponent {folder}")
    if kind := recipes.export_format(config):
        print(f"  hopjax export {folder}{game} --format {kind}")
    print(f"  tensorboard --logdir {'logs' if run_dir.parent == Path('logs') else folder}")


def _spent(result: Result) -> str:
    return f"{result.steps:,} steps, {result.episodes:,} episodes and {result.seconds:.1f} s"

"""The last words of a training command: what was learnt, and what to type next."""

import json
from pathlib import Path

from hopjax.showing import ONE_LINE, describe_lengths, out_of, resume_command, wrap_moves
from pgx_like.errors import GoalError
from pgx_like.options import size_in_json, starting_problems
from pgx_like.shell import quote
from pgx_like.solitaire import Solitaire
from pgx_like.solvers.peg_scoring import can_score
from pgx_like.solvers.screening import screen
from train import hosts, presets
from train.config import RunConfig
from train.evaluate import describe_games
from train.journal import Result


def show(result: Result, config: RunConfig, as_json: bool) -> None:
    """Raises `GoalError` afterwards, if the run gave up."""
    if not config.build_game().deterministic:
        if hosts.is_first():
            _show_chance(result, config, as_json)
        return
    _show_puzzles(result, config, as_json)
    if config.is_content(result.settled, result.won):
        return
    if config.practice:
        missing = "win from every test start"
    elif result.won:
        missing = "proof that its play is optimal"
    else:
        missing = "greedy win" + " on some puzzles" * (len(result.wins) > 1)
    resume = resume_command(config.learner, result.run_dir)
    raise GoalError(
        f"gave up after {result.episodes:,} episodes with no {missing}. To go on: "
        f"{resume} --give-up-episodes {2 * result.episodes}"
    )


def _show_puzzles(result: Result, config: RunConfig, as_json: bool) -> None:
    whole = config.build_game()
    screened = screen(whole)
    game, optima, remarks = screened.game, screened.kept_optima, screened.describe(whole)
    report = describe_games(starting_problems(game), result.wins, result.lines, optima, {})
    games, spent = report["games"], _spent(result)
    if as_json:
        report |= {"moves": games[0]["moves"]} if len(games) == 1 else {}
        print(json.dumps(result.to_json() | report | ({"remarks": remarks} if remarks else {})))
        return
    if optima:
        print(f"{describe_lengths(games)}\nThat took {spent}.")
    elif result.won:
        print(f"The greedy policy wins, after {spent}:\n{wrap_moves(games[0]['moves'])}")
    else:
        print(f"No greedy win after {spent}. Its best game:\n{wrap_moves(games[0]['moves'])}")
    if result.won and presets.learns_one_line(config):
        print(ONE_LINE)
    flags = " --render" * (len(games) == 1)
    if config.practice:
        print(f"From new starts of every length, it wins {_wins(result.greedy)}.")
        flags = " --score" * (isinstance(game, Solitaire) and can_score(game))
    _show_if_best_is_earlier(result)
    _show_next_steps(result.run_dir, flags, "torch" if config.learner == "dqn" else None)


def _show_chance(result: Result, config: RunConfig, as_json: bool) -> None:
    from hopjax import curves  # here, as Matplotlib is slow to import

    picture, size = curves.draw_training(result.run_dir), size_in_json(config.build_game().rules)
    if as_json:
        print(json.dumps(result.to_json() | size | {"picture": str(picture)}))
        return
    best, board = result.greedy, "{rows} rows and {columns} columns".format(**size)
    print(f"After {_spent(result)} on {board}, the best greedy policy")
    for verb, name in ("wins", "win_rate"), ("draws", "draw_rate"), ("loses", "loss_rate"):
        print(f"  {verb} {out_of(best[name], best['games'])}")
    print(f"with a mean return of {best['mean_return']:.1f}.")
    _show_if_best_is_earlier(result)
    print(f"The curves are in {picture}")
    _show_next_steps(result.run_dir, "", "torch" if config.learner == "dqn" else "pickle")


def _show_if_best_is_earlier(result: Result) -> None:
    if result.best_steps == result.steps:
        return
    if result.best_steps == 0:
        print("Training did not better the table that it started from, which is still the best.")
    elif result.best_steps:
        print(f"The best policy is unchanged since step {result.best_steps:,}.")
    else:
        print("The best policy is unchanged since before the run was resumed.")
    print(
        f"The final one (--checkpoint latest) wins {_wins(result.final)}, "
        f"with a mean return of {result.final['mean_return']:.1f}."
    )


def _wins(figures: dict[str, float]) -> str:
    return out_of(figures["win_rate"], figures["games"])


def _show_next_steps(run_dir: Path, evaluate_flags: str, export_format: str | None) -> None:
    folder = quote(run_dir)
    print(f"Next:\n  hopjax evaluate {folder}{evaluate_flags}")
    if export_format:
        print(f"  hopjax export {folder} --format {export_format}")
    print(f"  tensorboard --logdir {'logs' if run_dir.parent == Path('logs') else folder}")


def _spent(result: Result) -> str:
    return f"{result.steps:,} steps, {result.episodes:,} episodes and {result.seconds:.1f} s"

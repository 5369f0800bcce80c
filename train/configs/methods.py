"""The method that `hopjax train` takes, by what a game is."""

from importlib import import_module
from typing import Any, NamedTuple

from pgx_like import registry
from pgx_like.game import Game, is_scrambled, trims_replay
from train.configs import recipes
from train.configs.dqn import DQNConfig
from train.configs.qtable import can_plan, count_for_a_table

STEPS_AN_ENTRY = 80

SELF_PLAY = "one network learns both seats by self-play, valuing the position after each move"
TABLE = "a Q-table learns a value for each move in each of them"
AFTERSTATES = "a network learns to value the position after each move, by tree backup and Muon"
CHANCE = "it learns by TD(λ) to value each move as it stands before chance"
SCRAMBLES = "a network learns to undo random walks from the goal, to guide a beam search"
DQN = "a Double DQN learns from what the player sees"


class Method(NamedTuple):
    learner: str
    settings: dict[str, Any]
    game_is: str
    learning: str
    """Those two complete "The game ..." and "So ..."."""


def for_game(name: str, own: Game | None = None, has_opponent: bool = False) -> Method:
    """`own` is the game, if it is a user's. For a built-in one, this does not start JAX."""
    if has_opponent:
        return Method("dqn", {}, "is to be learnt in one seat, against one opponent", DQN)
    entry = registry.named(name) if own is None else registry.entry_for(own)
    if entry.name in registry.BUILT_IN and entry is registry.BUILT_IN[entry.name]:
        return _for_built_in(entry.name)
    game = own or entry.build()
    if game.num_players == 2:
        return _for_two(game)
    if not game.has_perfect_information:
        return Method("dqn", {}, "has one player, and hidden information", DQN)
    if not game.deterministic:
        return Method("selfplay", {}, "has one player, chance and nothing hidden", CHANCE)
    kind = "is a puzzle" if game.has_goal else "is played alone for a score"
    if count := count_for_a_table(game):
        steps = max(STEPS_AN_ENTRY * count * game.num_actions, 1_000_000)
        length: dict[str, Any] = {"give_up_steps": steps, "give_up_episodes": steps}
        if can_plan(game) and count_for_a_table(game, whenever=True):
            length |= {"all_positions": True, "goal": "win"}
        return Method("qtable", length, f"{kind}, with no chance and {count:,} positions", TABLE)
    game_is = f"{kind}, with no chance and too many positions for a table"
    if is_scrambled(game) and import_module("pgx_like.solvers.breadth_first").undoes_in_one(game):
        game_is = f"{kind}, with moves that can be undone and too many positions for a table"
        return Method("dqn", recipes.for_scrambles(game), game_is, SCRAMBLES)
    if trims_replay(game):
        return Method("dqn", {}, f"{game_is}, and its `for_replay` rules out afterstates", DQN)
    recipe = recipes.for_afterstates(game, _learns_by_wins(game))
    return Method("dqn", recipe, game_is, AFTERSTATES)


def _for_built_in(name: str) -> Method:
    return {
        "solitaire": Method(
            "dqn",
            recipes.preset(DQNConfig, "general", "solitaire"),
            "is a puzzle, to be learnt from any position",
            AFTERSTATES,
        ),
        "jumpin": Method("qtable", {}, "is a set of puzzles with few positions", TABLE),
        "connect-four": Method("selfplay", {}, "has two players, and no chance", SELF_PLAY),
    }[name]


def _for_two(game: Game) -> Method:
    from pgx_like.tally import hides_lead  # here, as it imports JAX

    if not game.has_perfect_information:
        obstacle = "hidden information"
    elif hides_lead(game):
        obstacle = "a score that its observation does not show"
    else:
        game_is = f"has two players, {'no ' * game.deterministic}chance and nothing hidden"
        return Method("selfplay", {}, game_is, SELF_PLAY)
    game_is = f"has two players, and {obstacle}, which rules out self-play"
    return Method("dqn", {}, game_is, f"{DQN}, in one seat, against one opponent")


def _learns_by_wins(game: Game) -> bool:
    """A win is the easier target, as it is bounded. But where random games never win and their
    returns differ, the rewards may lead the way."""
    from pgx_like.core import Env
    from pgx_like.random_games import random_games

    states, _, won = random_games(Env(game))
    return game.has_goal and bool(won.any() or not states.rewards.sum(axis=0).std())

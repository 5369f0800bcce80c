"""The method that `hopjax train` takes, by what a game is."""

from typing import Any, NamedTuple

from pgx_like import registry
from pgx_like.game import Game, trims_replay
from train.configs import recipes
from train.configs.dqn import DQNConfig
from train.configs.qtable import MAX_KEY_WORDS

MOST_MINUTES = 8.8
"""With its deadline, a run then ends within 10."""
MOST_POSITIONS, MOST_ENTRIES = 1_000_000, 8_000_000
"""Of a table. An entry is a position and an action."""
STEPS_AN_ENTRY = 80

SELF_PLAY = "one network learns both seats by self-play, valuing the position after each move"
TABLE = "a Q-table learns a value for each move in each of them"
AFTERSTATES = "a network learns to value the position after each move, by tree backup and Muon"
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
    obstacles = ["chance"] * (not game.deterministic)
    obstacles += ["hidden information"] * (not game.has_perfect_information)
    if game.num_players == 2:
        return _for_two(game, obstacles)
    if obstacles:
        return Method("dqn", {}, f"has one player, and {' and '.join(obstacles)}", DQN)
    kind = "is a puzzle" if game.has_goal else "is played alone for a score"
    most = min(MOST_POSITIONS, MOST_ENTRIES // game.num_actions)
    if count := _count_for_a_table(game, most):
        steps = max(STEPS_AN_ENTRY * count * game.num_actions, 1_000_000)
        length = {"give_up_steps": steps, "give_up_episodes": steps}
        return Method("qtable", length, f"{kind}, with no chance and {count:,} positions", TABLE)
    game_is = f"{kind}, with no chance and too many positions for a table"
    if trims_replay(game):
        return Method("dqn", {}, f"{game_is}, and its `for_replay` rules out afterstates", DQN)
    return Method("dqn", recipes.for_afterstates(game, _learns_by_wins(game)), game_is, AFTERSTATES)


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


def _for_two(game: Game, obstacles: list[str]) -> Method:
    from pgx_like.tally import hides_lead  # here, as it imports JAX

    if not obstacles and hides_lead(game):
        obstacles = ["a score that its observation does not show"]
    if not obstacles:
        return Method("selfplay", {}, "has two players, no chance and nothing hidden", SELF_PLAY)
    game_is = f"has two players, and {' and '.join(obstacles)}, which rules out self-play"
    return Method("dqn", {}, game_is, f"{DQN}, in one seat, against one opponent")


def _learns_by_wins(game: Game) -> bool:
    """A win is the easier target, as it is bounded. But where random games never win and their
    returns differ, the rewards may lead the way."""
    from pgx_like.core import Env
    from pgx_like.random_games import random_games

    states, _, won = random_games(Env(game))
    return game.has_goal and bool(won.any() or not states.rewards.sum(axis=0).std())


def _count_for_a_table(game: Game, most: int) -> int | None:
    import jax

    from pgx_like.census import count_positions
    from pgx_like.core import position_shapes

    has_room = jax.eval_shape(game.key, position_shapes(game)).size <= MAX_KEY_WORDS
    return count_positions(game, most) if has_room else None

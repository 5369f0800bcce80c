"""Importing this registers the three games with Gymnasium."""

from typing import Any

from hopjax import shadowing
from pgx_like.extras import need
from pgx_like.options import GameOptions

NAMES = {"Solitaire": "solitaire", "JumpIn": "jumpin", "ConnectFour": "connect-four"}


def make(
    game: str,
    opponent: str | None = None,
    seat: str | None = None,
    render_mode: str | None = None,
    num_envs: int | None = None,
    max_episode_steps: int | None = None,
    **options: Any,
) -> Any:
    """The options are those of the commands. `gymnasium.make_vec` gives the two counts."""
    shadowing.refuse()
    from pgx_like.gymnasium import GameEnv, GameVectorEnv
    from train.scoring.players import for_one

    played = for_one(GameOptions(game=game, **options).build_game(), opponent, seat)
    if num_envs is None:
        return GameEnv(played, render_mode)
    return GameVectorEnv(played, num_envs, render_mode, max_episode_steps)


for _name, _game in NAMES.items():
    need("gymnasium").register(
        f"hopjax/{_name}-v0",
        entry_point="hopjax.gym:make",
        vector_entry_point="hopjax.gym:make",
        kwargs={"game": _game},
    )

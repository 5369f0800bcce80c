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
    **options: Any,
) -> Any:
    """The options are those of the commands."""
    shadowing.refuse()
    from pgx_like.gymnasium import GameEnv
    from train.config import for_one

    rules = GameOptions(game=game, **options).build_game()
    return GameEnv(for_one(rules, opponent, seat), render_mode)


for _name, _game in NAMES.items():
    need("gymnasium").register(f"hopjax/{_name}-v0", "hopjax.gym:make", kwargs={"game": _game})

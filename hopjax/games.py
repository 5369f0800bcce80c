"""What `--game` names. A user's own game is imported here, and only from a command line."""

from pathlib import Path

from pgx_like import registry
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.shell import quote


def own(name: str | None, plays: bool = False) -> Game | None:
    """The game, if it is a user's. Call it after `jax_setup.configure`."""
    if name is None or not registry.is_users(name):
        return None
    if registry.is_text(name):
        from pgx_like import ludax

        return ludax.read(name)
    from pgx_like import user_games

    return user_games.load(name, plays)


def require_learnt(name: str | None, game: Game, source: str | Path) -> None:
    """Refuses a run of another game than the one that is named, if one is."""
    learnt = registry.entry_for(game.rules).name
    if name is not None and not registry.is_users(name) and registry.named(name).name != learnt:
        raise InputError(f"{source} plays {learnt}, not {name}")


def game_flag(name: str) -> str:
    """What a command on a run of this game must add."""
    return f" --game {quote(name)}" * registry.is_users(name)

"""What the page of a game that is not built in needs: its board, its pieces and its program."""

import re
from typing import Any

import jax
import numpy as np

from hopjax.web import layout
from hopjax.web.translation import Translation
from pgx_like.appearance import NO_CELL, Appearance
from pgx_like.blocks import at
from pgx_like.core import position_shapes
from pgx_like.errors import InputError
from pgx_like.game import Game, is_scrambled
from pgx_like.geometry.labels import Labels
from pgx_like.opponent import without_opponent
from pgx_like.random_games import some_moves
from pgx_like.render import svg
from pgx_like.tables.patterns import Data
from pgx_like.tally import Tally
from train.runner.progress import say
from train.search import unscrambling
from train.search.policy import Policy

CHECKED = 24
"""Positions on which an export tries its translation."""
DIRECTIONS = {"left", "right", "up", "down"}


def describe(policy: Policy) -> tuple[Data, Data, Translation]:
    """The page's words and pictures, the facts that `translated.js` needs, and the program."""
    game = without_opponent(policy.game)
    if not game.has_perfect_information:
        raise InputError(
            "a page would show what this game hides; export a network with `format` onnx or json"
        )
    look = appearance(game)
    translation = Translation(policy, look)
    before, actions, after = some_moves(game, layout.MOVES)
    tried = np.linspace(0, len(actions) - 1, CHECKED, dtype=int)
    if not translation.check(*at((before, actions), tried)):
        say("Note: Node.js is not installed, so the page was not checked against Python.")
    grids, later = (layout.each(look.cells, x) for x in (before, after))  # type: ignore[arg-type]
    places, size = np.argwhere((grids != NO_CELL).any(axis=0)), grids[0].size
    labels, shear = Labels.usual(*grids.shape[1:]), game.is_hexagonal / 2
    changes = (grids != later).reshape(len(actions), -1)[np.arange(len(actions)), actions % size]
    by_cell = game.num_actions - size in (0, 1) and changes[actions < size].mean() > 0.9
    names = [*(look.moves or game.action_names)]
    has_keys = {name.lower() for name in names} <= DIRECTIONS and not game.deterministic
    is_grid = bool(look.pieces) or len(game.observation_shape) > 1
    moves_pieces = is_grid and np.median((grids != later).sum(axis=(1, 2))) <= 4
    has_clicks = by_cell or (moves_pieces and not has_keys and not look.moves)
    facts = {
        "cells": [
            {"name": labels.name(y, x), "x": x + shear * y, "y": y, "place": y * grids.shape[2] + x}
            for y, x in places.tolist()
        ],
        "actions": names,
        "clicks": "cells" if by_cell else "pieces" if has_clicks else "keys" if has_keys else "",
        "players": game.num_players,
        "pieces": [
            {k: bool(x) if k == "is_ground" else str(x) for k, x in piece._asdict().items()}
            for piece in look.pieces
        ],
        "starts": [*game.start_names] if game.has_fixed_starts else [],
        "scrambled": is_scrambled(game),
        "chance": not game.deterministic,
        "has_goal": game.has_goal,
        "time_limit": int(game.time_limit),
        "seat": policy.seat,
        "numbers": translation.number_names,
        "carry": unscrambling.CARRY * policy.unscrambles,
    }
    page = {
        "title": look.title,
        "goal": look.rules,
        "board": _board(
            grids.shape[1:], facts["cells"], shear, labels if has_clicks else Labels((), ())
        ),
        "columns": game.num_actions == grids.shape[2] and game.num_players == 2 and not by_cell,
        "one_seat": policy.seat is not None and not game.deterministic,
        "taps": game.num_players == 1,
        "sides": _sides(look, grids, later, layout.each(game.current_player, before)),
    }
    if game.num_players == 1 and not (game.has_goal and game.deterministic):
        is_legal = layout.each(game.legal_action_mask, before)
        values = np.append(policy.values_at(before)[is_legal], 0)
        values = values[np.isfinite(values)]
        page |= {"scale": [float(values.min()), float(values.max())], "outputs": policy.outputs}
    return page, facts, translation


def appearance(game: Game) -> Appearance:
    """The game's own, with all that it leaves out."""
    rules, look = game.rules, game.rules.appearance()
    name = (
        re.sub(r"^\w+:|\.ldx$", "", rules.env_id)
        if rules.env_id != type(rules).__name__.lower()
        else type(rules).__name__
    )
    look = look._replace(
        title=look.title or re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).capitalize()
    )
    if len(look.moves) not in (0, game.num_actions):
        raise InputError(f"the `moves` of its appearance must be {game.num_actions} names, or none")
    for piece in look.pieces:
        if not re.fullmatch("#[0-9a-fA-F]{6}", piece.colour):
            raise InputError(f"a piece's colour is written as #d23b30, not {piece.colour!r:.40}")
    if told := look.numbers:
        look = look._replace(numbers=lambda position: told(_untallied(position)))
    if not (own := look.cells):
        found = layout.from_observations(game)
        pieces, numbers = look.pieces or found.pieces, look.numbers or found.numbers
        return look._replace(cells=found.cells, pieces=pieces, numbers=numbers)

    def cells(position: Any) -> Any:
        return jax.numpy.asarray(own(_untallied(position))).astype(np.int32)

    shape = jax.eval_shape(cells, position_shapes(game)).shape
    if len(shape) != 2 or not 0 < min(shape) <= max(shape) <= layout.MOST_SIDE:
        raise InputError(
            f"the `cells` of its appearance must give [rows, columns], up to {layout.MOST_SIDE} of "
            f"each, not {list(shape)}"
        )
    return look._replace(cells=cells)


def _untallied(position: Any) -> Any:
    return position.inner_position if isinstance(position, Tally) else position


def _sides(look: Appearance, grids: Any, later: Any, movers: Any) -> list[str] | None:
    """The first word of the piece that each of two players most often puts on a cell."""
    placed = (later[(later != grids) & (later > 0) & (movers == i)[:, None, None]] for i in (0, 1))
    kinds = [int(np.bincount(x).argmax()) - 1 for x in placed if len(x)]
    names = [look.pieces[kind].name.partition(" ")[0] for kind in kinds if kind < len(look.pieces)]
    return names if len(set(names)) == 2 else None


def _board(shape: tuple[int, ...], cells: Any, shear: float, labels: Labels) -> str:
    form = (
        '<circle cx="{}" cy="{}" r="19.5"'
        if shear
        else '<rect x="{}" y="{}" width="38" height="38" rx="4"'
    )
    centres = (np.subtract(svg.centre(cell["y"], cell["x"]), 0 if shear else 19) for cell in cells)
    parts = [form.format(*centre) + ' fill="#c9b48a"/>' for centre in centres]
    return str(svg.frame((shape[0], shape[1] + shear * (shape[0] - 1)), labels, "", parts, []))

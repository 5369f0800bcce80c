"""An agent and its game as plain data, which docs/format.md defines. The web page runs on it."""

import json
from base64 import b64encode
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import jax
import numpy as np

from pgx_like.blocks import in_blocks
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.registry import entry_for
from pgx_like.tables.patterns import Data
from train.export.portable import portable, require_room
from train.networks.base import Layer, Portable
from train.search.policy import Policy

VERSION = 1
OF_CHANCE = "chance", "observations", "gamma", "keys"
MAX_POSITIONS = 3_000_000
"""Of a table. A browser holds them all in memory."""
MAX_BYTES = 100_000_000
"""Of weights, which a browser reads as one string."""


def write(policy: Policy) -> bytes:
    return encode(describe(policy))


def encode(data: Data) -> bytes:
    return json.dumps(data, separators=(",", ":"), allow_nan=False).encode()


def describe(policy: Policy) -> Data:
    game = policy.game.rules
    entry = entry_for(game)
    place = {name: i for i, name in enumerate(entry.export_order(game))}
    renumbered = [place[name] for name in entry.describe(game)[1]]
    if policy.network.kind == "table":
        observation, model = None, _table(policy, game, renumbered)
    else:
        require_room(network := portable(policy), MAX_BYTES, "a JSON file holds")
        observation, model = _observation(game, network), _network(policy, network)
    if policy.versus:
        scaled = policy.searched_network
        model |= {"seat": policy.seat, "win": scaled.win, "loss": scaled.loss}
    return {
        "format": "hopjax",
        "version": VERSION,
        "game": entry.name,
        "training": policy.training,
        "actions": list(place),
        "rules": entry.tables and _rules(game, renumbered),
        "observation": observation,
        "model": {"outputs": policy.outputs} | model,
    }


def _rules(game: Game, renumbered: list[int]) -> Data:
    tables = entry_for(game).tables
    rules: Data = tables.rules(game)
    starts = zip(game.start_names, tables.to_text(game, jax.device_get(game.starts)), strict=True)
    return rules | {
        "moves": [move | {"action": renumbered[move["action"]]} for move in rules["moves"]],
        "starts": [{"name": name, "position": position} for name, position in starts],
    }


def _observation(game: Game, network: Portable) -> Data:
    tables, observe = entry_for(game).tables, (game.observe, game.features)[network.takes_features]
    return {
        "shape": network.card["sizes"][:1] if network.takes_features else game.observation_shape,
        "description": network.card["observation"],
        "inputs": tables and tables.inputs(game, observe),
    }


def _network(policy: Policy, network: Portable) -> Data:
    model: Data = {"kind": policy.network.kind, "layers": _layers(network.layers)}
    model |= {name: x for name, x in network.card.items() if name == "adds_reward"}
    if network.convolutions:
        model |= {"grid": network.card["grid"], "convolutions": _layers(network.convolutions)}
    model |= {name: network.card[name] for name in OF_CHANCE if name in network.card}
    if network.look_ups:
        told = "grid", "playable", "kind_planes", "kinds", "plane_weights", "bounds"
        model |= {name: network.card[name] for name in told if name in network.card}
        for name, array in network.look_ups.items():
            model[name] = array.tolist() if name == "tuples" else _array(array)
    return model


def _table(policy: Policy, game: Game, renumbered: list[int]) -> Data:
    """Every unfinished position that it has met, with its images if those share their values."""
    tables, keys = entry_for(game).tables, np.asarray(policy.params.keys)[1 : policy.params.used]
    images = len(game.action_permutations) if getattr(policy.network, "is_folded", False) else 1
    if tables is None:
        raise InputError("a Q-table can be exported only for solitaire, jumpin and connect-four")
    if len(keys) * images > MAX_POSITIONS:
        raise InputError(
            f"this table has {len(keys) * images:,} positions, and a page or a JSON file holds up "
            f"to {MAX_POSITIONS:,}; train a network instead"
        )
    found: Data = {}
    met = tables.from_keys(game, keys)
    met = jax.tree.map(lambda x: x[~game.outcome(met).terminated], met)
    order, transform = np.argsort(renumbered), jax.jit(jax.vmap(game.transform, (0, None)))
    for image in range(images):
        positions = in_blocks(lambda x, i=image: transform(x, i), met) if image else met
        legal = game.legal_action_mask(positions)[:, order]
        values = policy.values_at(positions)[:, order][legal].astype(float)
        values = [int(x) if x.is_integer() else float(f"{x:.9g}") for x in values.tolist()]
        bounds = pairwise([0, *legal.sum(axis=1).cumsum().tolist()])
        rows = (values[first:last] for first, last in bounds)
        found |= dict(zip(tables.to_text(game, positions), rows, strict=True))
    return {"kind": "table", "values": found}


def _layers(layers: Sequence[Layer]) -> list[Data]:
    return [{"kernel": _array(kernel), "bias": _array(bias)} for kernel, bias in layers]


def _array(array: Any) -> Data:
    return {"shape": array.shape, "float32": b64encode(np.asarray(array, "<f4").tobytes()).decode()}

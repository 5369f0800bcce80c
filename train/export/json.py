"""A JumpIN' Q-table as JSON: for each position that it knows, the value of each legal move."""

import json
from itertools import pairwise

import numpy as np

from pgx_like.errors import InputError
from pgx_like.jumpin import JumpIn
from train.data.hash_table import Table
from train.policy import Policy

VERSION = 1


def write(policy: Policy) -> bytes:
    game, table = policy.game, policy.params
    if not (isinstance(game, JumpIn) and isinstance(table, Table)):
        raise InputError("`format` json holds a JumpIN' Q-table; for a network, use onnx or torch")
    positions = game.from_key(np.asarray(table.keys)[1 : table.used])
    is_open = ~game.outcome(positions).terminated
    positions, values = positions[is_open], np.asarray(table.values)[1 : table.used][is_open]
    boards, actions = np.nonzero(game.legal_action_mask(positions))
    ends = game.targets(positions[boards], actions)
    numbers = (int(x) if x.is_integer() else x for x in values[boards, actions].tolist())
    moves = list(zip(*(x.tolist() for x in ends), numbers, strict=True))
    bounds = pairwise(boards.searchsorted(np.arange(len(positions) + 1)).tolist())
    record = {
        "version": VERSION,
        "game": "jumpin",
        "size": game.board.size,
        "slides": game.slides,
        "burrows": game.board.burrows,
        "slots": dict(zip(("bunnies", "foxes", "mushrooms"), game.room, strict=True)),
        "cells": game.board.cells,
        "puzzles": list(zip(game.start_names, game.starts.tolist(), strict=True)),
        "model": {
            "kind": "table",
            "outputs": policy.outputs,
            "positions": positions.tolist(),
            "moves": [moves[first:last] for first, last in bounds],
        },
    }
    return json.dumps(record, separators=(",", ":")).encode()

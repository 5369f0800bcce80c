"""An agent's mistake rate: how often its move fails to keep a position's exact value."""

from functools import partial
from typing import Any

import numpy as np

from pgx_like import expansion
from pgx_like.blocks import at, in_blocks
from pgx_like.errors import InputError
from pgx_like.opponent import without_opponent
from pgx_like.problems import Labelled
from train.search.policy import Policy
from train.search.searching import Searching


def of_own_seat(policy: Policy, labelled: Labelled) -> Labelled:
    if policy.seat is None or not len(labelled.keeps):
        return labelled
    mover = expansion.look(without_opponent(policy.game), labelled.positions).mover
    own = np.flatnonzero(mover == policy.seat)
    return Labelled(
        at(labelled.positions, own), labelled.keeps[own], [labelled.sets[i] for i in own]
    )


def mistake_rate(policy: Policy, labelled: Labelled, search: int = 0) -> dict[str, Any]:
    """Over all the positions, whoever is to move, and over each set of them."""
    if not len(labelled.keeps):
        raise InputError("no position is unfinished and within the solver's reach")
    if search:
        actions = Searching(policy, search).choose(policy.game, labelled.positions, None).action
    else:
        choose = partial(policy.choose, without_opponent(policy.game), seeds=None)
        actions = in_blocks(choose, labelled.positions).action
    is_mistake, sets = ~labelled.keeps[np.arange(len(actions)), actions], np.array(labelled.sets)
    by_set = {name: float(is_mistake[sets == name].mean()) for name in dict.fromkeys(labelled.sets)}
    report = {"positions": len(actions), "search": search, "mistake_rate": float(is_mistake.mean())}
    return report | ({"mistake_rate_by_set": by_set} if any(by_set) else {})

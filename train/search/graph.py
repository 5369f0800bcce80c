"""The bookkeeping of `puct`: nodes and edges in two arrays, and the walks down and up them.

Values are from -1 to 1: a node's for the player to move, and an edge's for the one who takes it.
`least` and `most` are bounds, which the rules set and minimax carries up. Once they meet, the value
is exact, and `plies` is how many moves the proof takes. Two lines that reach one position share its
node, so a value is always worked out anew from those below (Monte Carlo graph search).

It is plain Python, which runs through `compiled`.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from pgx_like import machine_code

_JUDGED = [("value", "f4"), ("least", "f4"), ("most", "f4"), ("plies", "i4"), ("visits", "i4")]
NODE = np.dtype([*_JUDGED, ("first", "i4"), ("valued", "i4"), ("end", "i4")])
"""Its edges run from `first` to `end`, the likeliest first. Those before `valued` have a value."""
EDGE = np.dtype(
    [
        *_JUDGED,
        *((name, "i4") for name in ("parent", "action", "child")),
        *((name, "f4") for name in ("logit", "prior", "guess", "sign")),
    ]
)
"""`guess` is the network's value, and `sign` is -1 if the other player moves next, else 1."""
WALK = np.dtype([(name, "i4") for name in ("root", "leaf", "edge", "depth", "width", "left")])
"""A board's search. Its last walk ended at the node `leaf`, or went on by an `edge` that has no
node yet. `width` more of the last node's edges are to be valued, and `left` walks are to come."""
NONE, ALL = -1, 2**30
EXPLORATION = 0.75
"""PUCT's c."""
SOFTNESS = 0.3
"""An edge that is so far below the best counts for 1/e of its visits."""

type Records = Any


def descend(nodes: Records, edges: Records, walks: Records, paths: np.ndarray, width: int) -> None:
    """One more walk for each board. Where the search is over, its `leaf` is `NONE`."""
    for board in range(len(walks)):
        walk = walks[board]
        if walk.leaf == NONE:
            continue
        walk.leaf, walk.edge, walk.depth, walk.width = walk.root, NONE, 0, 0
        walk.left -= 1
        if _is_proved(nodes[walk.root]):
            walk.leaf = NONE
        elif walk.left < 0:
            _check(nodes, edges, walk, paths[board])
        else:
            _walk(nodes, edges, walk, paths[board], width)


def _walk(nodes: Records, edges: Records, walk: Any, path: np.ndarray, width: int) -> None:
    while not _is_proved(nodes[walk.leaf]):
        node = nodes[walk.leaf]
        chosen = _select(edges, node)
        if chosen == node.valued:
            walk.width = width
            return
        path[walk.depth] = chosen
        walk.depth += 1
        if _is_proved(edges[chosen]):
            return
        if edges[chosen].child == NONE:
            walk.edge, walk.width = chosen, width
            return
        walk.leaf = edges[chosen].child
        _refresh(nodes, edges, nodes[walk.leaf])
    walk.left += 1  # another line has proved this node, and to say so is free


def _check(nodes: Records, edges: Records, walk: Any, path: np.ndarray) -> None:
    """After the last simulation, every reply to the chosen move is tried, in case one wins."""
    chosen = _best(edges, nodes[walk.root])
    edge = edges[chosen]
    path[0], walk.depth, walk.width = chosen, 1, ALL
    if _is_proved(edge):
        walk.leaf = NONE
    elif edge.child == NONE:
        walk.edge = chosen
    else:
        walk.leaf = edge.child if nodes[edge.child].valued < nodes[edge.child].end else NONE


def _select(edges: Records, node: Any) -> int:
    """By PUCT. An edge that has no value yet is taken to be worth as little as any that has."""
    chosen, highest, lowest = node.valued, -math.inf, 1.0
    exploration = EXPLORATION * math.sqrt(node.visits + node.valued - node.first)
    for i in range(node.first, node.valued):
        edge = edges[i]
        if _is_candidate(edge, node):
            score = edge.value + exploration * edge.prior / (1 + edge.visits)
            lowest = min(lowest, edge.value)
            if score > highest:
                chosen, highest = i, score
    if node.valued < node.end and lowest + exploration * edges[node.valued].prior > highest:
        return node.valued
    return chosen


def ask(nodes: Records, walks: Records, asked: np.ndarray) -> int:
    """Lists the edges that are to be valued now, and says how many they are."""
    count = 0
    for walk in walks:
        if walk.leaf != NONE:
            node = nodes[walk.leaf]
            for _ in range(min(walk.width, node.end - node.valued)):
                asked[count] = node.valued
                count, node.valued = count + 1, node.valued + 1
    return count


def back_up(nodes: Records, edges: Records, walks: Records, paths: np.ndarray) -> None:
    for board in range(len(walks)):
        walk = walks[board]
        if walk.leaf == NONE:
            continue
        if not nodes[walk.leaf].visits:
            _set_priors(edges, nodes[walk.leaf])
            nodes[walk.leaf].visits = 1
        _refresh(nodes, edges, nodes[walk.leaf])
        for depth in range(walk.depth - 1, -1, -1):
            edge = edges[paths[board, depth]]
            edge.visits += 1
            nodes[edge.parent].visits += 1
            _refresh(nodes, edges, nodes[edge.parent])


def _set_priors(edges: Records, node: Any) -> None:
    highest, total = -math.inf, 0.0
    for edge in edges[node.first : node.end]:
        highest = max(highest, edge.logit)
    for edge in edges[node.first : node.end]:
        total += math.exp(edge.logit - highest)
    for edge in edges[node.first : node.end]:
        edge.prior = math.exp(edge.logit - highest) / total


def _refresh(nodes: Records, edges: Records, node: Any) -> None:
    """A node's value is the mean of its edges', by their visits. An edge counts for less the
    further it is below the best, so that a refuted move does not drag it down."""
    valued, best = edges[node.first : node.valued], -1.0
    node.least, node.most = -1, 1 if node.valued < node.end else -1
    for edge in valued:
        if edge.child != NONE:
            child = nodes[edge.child]
            ends = edge.sign * child.least, edge.sign * child.most
            edge.least, edge.most, edge.plies = min(ends), max(ends), child.plies + 1
            mean = (edge.guess + child.visits * edge.sign * child.value) / (1 + child.visits)
            edge.value = min(max(mean, edge.least), edge.most)
        node.least, node.most = max(node.least, edge.least), max(node.most, edge.most)
        best = max(best, edge.value)
    total, weights = best, 1.0
    for edge in valued:
        if edge.visits:
            weight = edge.visits * math.exp((edge.value - best) / SOFTNESS)
            total, weights = total + weight * edge.value, weights + weight
    node.value = min(max(total / weights, node.least), node.most)
    if _is_proved(node) and len(valued):
        node.plies = edges[_best(edges, node)].plies


def choose(nodes: Records, edges: Records, chosen: np.ndarray) -> None:
    """The edge to play, for each of the first nodes."""
    for root in range(len(chosen)):
        chosen[root] = _best(edges, nodes[root])


def _best(edges: Records, node: Any) -> int:
    """The quickest win, or the slowest loss; else the move with the most visits."""
    chosen, highest = NONE, -math.inf
    for i in range(node.first, node.valued):
        edge = edges[i]
        score = edge.visits + edge.value / 2
        if _is_proved(node) and node.least:
            score = -node.least * edge.plies + edge.guess / 4
        if _is_candidate(edge, node) and score > highest:
            chosen, highest = i, score
    return chosen


def _is_candidate(edge: Any, node: Any) -> bool:
    """Unless another move is proved to be at least as good."""
    return edge.most > node.least or (
        edge.least == node.least and (node.least > -1 or node.most == -1)
    )


def _is_proved(judged: Any) -> bool:
    return judged.least == judged.most


@cache
def compiled() -> tuple[Any, ...]:
    """`descend`, `ask`, `back_up` and `choose`, as machine code."""
    from numba import from_dtype, int32, int64

    nodes, edges, walks = (from_dtype(kind)[::1] for kind in (NODE, EDGE, WALK))
    helpers = _walk, _check, _select, _set_priors, _refresh, _best, _is_candidate, _is_proved
    return (
        machine_code.compiled(descend, helpers, nodes, edges, walks, int32[:, ::1], int64),
        machine_code.compiled(ask, (), nodes, walks, int32[::1]),
        machine_code.compiled(back_up, (), nodes, edges, walks, int32[:, ::1]),
        machine_code.compiled(choose, (), nodes, edges, int32[::1]),
    )

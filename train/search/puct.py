"""PUCT (Rosin, 2011), guided by an agent, with proven results backed up as in MCTS-Solver.

    for each simulation:
        descend  from each board's root, to a move that has no node yet
        open     the position that it leaves, and list its legal moves
        weigh    those moves by the network; or if it has a policy, the likeliest few
        back up  the new values

The boards go in step, so that the rules and the network get batches, on the device. A batch holds
only the moves that are wanted. The rest is bookkeeping on the host: see `graph`.
"""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pgx_like import backend, expansion
from pgx_like.blocks import at, in_blocks, joined
from pgx_like.core import position_shapes
from pgx_like.game import Array, Game, Position, pack_words, unpack_words
from pgx_like.opponent import without_opponent
from train.networks import lookahead, precision
from train.networks.agent import Agent
from train.search import graph
from train.search.graph import ALL, NONE

PRIOR_TEMPERATURE = 0.4
"""Without a policy, the priors are a softmax of the moves' values."""
WIDTH = 4
"""With a policy: how many moves a simulation weighs."""
USUAL = 600
"""Simulations for a move, unless told otherwise."""
MOST_BYTES, NODE_BYTES = 2**27, 200
"""About how much the boards that are searched together may hold; and a node's own share."""
BATCHES = {False: (1, 8, 64, 256), True: (64, 4096)}
"""The sizes that are compiled, for a CPU and for an accelerator."""
WEIGHED = "guess", "least", "most", "sign", "plies"
"""What is learnt of an edge when it is weighed."""


class Found(NamedTuple):
    """[boards]. Where a game is over, they mean nothing."""

    action: np.ndarray
    value: np.ndarray  # from -1 to 1
    is_proved: np.ndarray
    is_forced: np.ndarray  # whether every other move is proved to lose


def search(agent: Agent, simulations: int, positions: Position) -> Found:
    """The first simulation weighs all the root's moves. Equal positions are searched once."""
    boards = expansion.look(without_opponent(agent.game), positions)
    if not len(boards.over):
        return Found(*(np.zeros(0, kind) for kind in "if??"))
    _, firsts, places = np.unique(boards.codes * ~boards.over, True, True)
    position_bytes = sum(x[:1].nbytes for x in jax.tree.leaves(boards.positions))
    moves = boards.legal.sum(axis=1).max(initial=1)
    tree_bytes = simulations * (NODE_BYTES + 3 * position_bytes + moves * graph.EDGE.itemsize)
    blocks = min(len(firsts), 1 + len(firsts) * tree_bytes // MOST_BYTES)
    with precision.rounded():
        found = [
            _Search(agent, at(boards, block)).run(simulations)
            for block in np.array_split(firsts, blocks)
        ]
    return at(joined(found), places)


class _Search:
    """Of some boards. Their roots are the first nodes."""

    def __init__(self, agent: Agent, roots: expansion.Boards) -> None:
        self.agent, self.count = agent, len(roots.over)
        self.sizes = BATCHES[backend.is_accelerator()]
        self.programs = _programs(agent.game, agent.searched_network)
        self.nodes, self.edges = np.zeros(0, graph.NODE), np.zeros(1, graph.EDGE)
        self.known: dict[tuple[int, int, bytes], int] = {}
        words, logits = in_blocks(
            partial(self.programs.begin, agent.device_params), roots.positions
        )
        self.words, self.size, self.edge_count = words[:0], 0, 0
        self.add_nodes(words, roots.legal & ~roots.over[:, None], logits)
        self.walks = np.zeros(self.count, graph.WALK)
        self.walks["root"] = self.walks["leaf"] = np.arange(self.count)

    def run(self, simulations: int) -> Found:
        descend, ask, back_up, choose = graph.compiled()
        walks, paths = self.walks, np.zeros((self.count, simulations + 1), np.int32)
        asked = np.zeros(self.count * self.agent.game.num_actions, np.int32)
        width = WIDTH if self.agent.searched_network.has_policy else ALL
        walks["width"], walks["left"] = ALL, simulations - 1
        while (walks["leaf"] != NONE).any():
            self.weigh(asked[: ask(self.nodes, walks, asked)])
            back_up(self.nodes, self.edges, walks, paths)
            descend(self.nodes, self.edges, walks, paths, width)
            self.open(np.flatnonzero(walks["edge"] != NONE))
        choose(self.nodes, self.edges, chosen := np.zeros(self.count, np.int32))
        roots, edges = self.nodes[: self.count], self.edges[chosen]
        moves = self.edges[: roots["end"].max(initial=0)]
        playable = np.bincount(moves["parent"], moves["most"] > -1, self.count)
        return Found(
            edges["action"], edges["value"], roots["least"] == roots["most"], playable == 1
        )

    def open(self, boards: np.ndarray) -> None:
        """A position that its search has met at this depth costs no simulation."""
        if not len(boards):
            return
        edges, walks = self.walks["edge"][boards], self.walks
        found, *logits = self.call(self.programs.open, edges)
        ends = self.words.shape[1], self.words.shape[1] + self.agent.game.num_actions
        words, legal, keys = found[:, : ends[0]], found[:, ends[0] : ends[1]], found[:, ends[1] :]
        opened = words, legal > 0, *logits
        children, new = [], list[int]()
        for i, (board, depth) in enumerate(walks[["root", "depth"]][boards].tolist()):
            unused = self.size + len(new)
            children.append(self.known.setdefault((board, depth, keys[i].tobytes()), unused))
            new += [i] * (children[-1] == unused)
        self.edges["child"][edges] = walks["leaf"][boards] = children
        if len(new) < len(boards):
            walks["left"][np.delete(boards, new)] += 1
            opened = at(opened, new)
        self.add_nodes(*opened)

    def weigh(self, edges: np.ndarray) -> None:
        if len(edges):
            facts = self.call(self.programs.weigh, edges)[0].T
            for name, column in zip(WEIGHED, facts, strict=True):
                self.edges[name][edges] = column
            self.edges["value"][edges] = facts[0]
            if not self.agent.searched_network.has_policy:
                self.edges["logit"][edges] = facts[0] / PRIOR_TEMPERATURE

    def add_nodes(
        self, words: np.ndarray, legal: np.ndarray, logits: np.ndarray | None = None
    ) -> None:
        rows, actions = np.nonzero(legal)
        nodes, edges = np.zeros(len(legal), graph.NODE), np.zeros(len(rows), graph.EDGE)
        if logits is not None:
            actions = actions[np.lexsort((-logits[rows, actions], rows))]
            edges["logit"] = logits[rows, actions]
        edges["parent"], edges["action"], edges["child"] = self.size + rows, actions, NONE
        counts = legal.sum(axis=1)
        nodes["end"] = self.edge_count + counts.cumsum()
        nodes["first"] = nodes["valued"] = nodes["end"] - counts
        self.nodes = _appended(self.size, self.nodes, nodes)
        self.words = _appended(self.size, self.words, words)
        self.edges = _appended(self.edge_count, self.edges, edges)
        self.size, self.edge_count = self.size + len(nodes), self.edge_count + len(edges)

    def call(self, program: Any, edges: np.ndarray) -> list[np.ndarray]:
        """On these moves, in batches of the largest size that is at least half full."""
        count = len(edges)
        size = max(n for n in self.sizes if n <= max(2 * count, self.sizes[0]))
        edges = edges.take(np.arange(count + -count % size), mode="wrap")
        moves = np.empty((len(edges), self.words.shape[1] + 1), np.uint32)
        moves[:, :-1] = self.words[self.edges["parent"][edges]]
        moves[:, -1] = self.edges["action"][edges]
        batches = moves.reshape(-1, size, moves.shape[1])
        parts = [program(self.agent.device_params, batch) for batch in batches]
        return [np.concatenate([*map(np.asarray, x)])[:count] for x in zip(*parts, strict=True)]


def _appended(used: int, array: np.ndarray, more: np.ndarray) -> np.ndarray:
    """In place, while there is room."""
    if used + len(more) > len(array):
        old, array = array, np.zeros((2 * (used + len(more)), *array.shape[1:]), array.dtype)
        array[:used] = old[:used]
    array[used : used + len(more)] = more
    return array


class _Programs(NamedTuple):
    """Each takes the parameters and a batch: of positions; or of moves, each a position's words and
    then an action. A call costs as much for each array as for its work, so the arrays are few."""

    begin: Any
    open: Any
    weigh: Any


@lru_cache(maxsize=16)
def _programs(game: Game, network: Any) -> _Programs:
    rules = without_opponent(game)
    like = position_shapes(rules)

    def begin(params: Any, positions: Position) -> tuple[Array, Array]:
        """Their words, and any policy's logits."""
        positions = jax.tree.map(lambda x, kind: x.astype(kind.dtype), positions, like)
        logits = network.logits(game, params, positions) if network.has_policy else None
        return jax.vmap(pack_words)(positions), logits

    def read(moves: Array) -> tuple[Position, Array]:
        return jax.vmap(partial(unpack_words, like))(moves[:, :-1]), moves[:, -1].astype(jnp.int32)

    def open_(params: Any, moves: Array) -> list[Array]:
        """The new positions' words, masks and keys, side by side; and any logits."""
        after = jax.vmap(rules.apply)(*read(moves), None)
        words, logits = begin(params, after)
        keys = jax.vmap(partial(expansion.whole_key, rules))(after)
        parts = words, jax.vmap(rules.legal_action_mask)(after), keys
        return jax.tree.leaves((jnp.hstack(parts, dtype=jnp.uint32), logits))

    def weigh(params: Any, moves: Array) -> list[Array]:
        positions, actions = read(moves)
        after = lookahead.successors(rules, positions, actions[None])
        values = network.move_values(game, params, positions, actions[None], after)
        plies = 2.0 - jax.vmap(rules.outcome)(after.positions).terminated[None]
        return [jnp.concatenate([values, after.least, after.most, after.sign, plies]).T]

    return _Programs(jax.jit(begin), jax.jit(open_), jax.jit(weigh))

"""Self-play and its search, at games that are unlike Connect Four."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import yardsticks
from more_games import Breakthrough, DotsAndBoxes
from test_two_players import Web

from pgx_like import expansion
from pgx_like.blocks import at
from pgx_like.core import position_shapes
from pgx_like.game import Game, Outcome, unpack_words
from pgx_like.opponent import RandomPlayer
from pgx_like.solvers import two_players
from train import selfplay
from train.afterstates import strength
from train.configs.selfplay import SelfPlayConfig
from train.mcts import MCTS
from train.networks import votes
from train.networks.planes import Planes
from train.networks.tuples import LINES
from train.runner import saved, setup
from train.runner.events import read_scalars
from train.scoring import openings
from train.search import puct
from train.search.policy import Policy
from train.search.searching import Searching

WINDOWS = np.lib.stride_tricks.sliding_window_view(np.arange(36).reshape(6, 6), (4, 4))
FOURS = np.concatenate(
    [
        x.reshape(-1, 4)
        for w in (WINDOWS, np.rot90(WINDOWS, axes=(2, 3)))
        for x in (w, w.diagonal(0, 2, 3))
    ]
)


@dataclass(frozen=True)
class FourAnywhere(Game):
    """Four in a row, on any empty cells of 6×6. The mover's stones are 1."""

    num_players, alternates = 2, True
    num_actions, observation_shape, time_limit = 36, (6, 6, 2), 36

    def start(self, key=None):
        return jnp.zeros(36, jnp.int8)

    def current_player(self, board):
        return (board != 0).sum(dtype=jnp.int32) % 2

    def legal_action_mask(self, board):
        return board == 0

    def apply(self, board, action, key=None):
        return -jnp.where(np.arange(36) == action, 1, board)

    def observe(self, board):
        return jnp.stack([board > 0, board < 0], axis=-1).reshape(6, 6, 2)

    def outcome(self, board):
        is_lost = (board[FOURS] < 0).all(axis=1).any()
        signs = jnp.where(np.arange(2) == self.current_player(board), -1.0, 1.0)
        return Outcome(is_lost * signs, is_lost | (board != 0).all())


def learner_for(game, **settings):
    config = SelfPlayConfig(ladder=(), **settings)
    return setup.build_learner(setup.settle(SelfPlayConfig, config, None, game, None), game)


def untrained(game):
    learner = learner_for(game)
    return Policy(game, learner.network, learner.initial_params())


def after_random_moves(game, moves, count):
    played = openings.play(game, [RandomPlayer()] * 2, count, 0, keep_positions=True)
    return at(played.positions, (played.metrics["mean_steps"] > moves, moves))


def test_kinds_are_found_in_any_planes_and_the_linear_layer_sees_the_rest():
    luck = np.random.default_rng(0)
    pieces = luck.choice(5, (200, 4, 3), p=[0.4, 0.25, 0.25, 0.05, 0.05])
    card = np.broadcast_to(luck.integers(2, size=(200, 1, 1)), pieces.shape)
    own, other, noise = pieces % 2 == 1, np.isin(pieces, (2, 4)), luck.random(pieces.shape)
    grids = np.float32(np.stack([card, noise, own, other, pieces == 3, pieces == 4, 0 * card], -1))
    planes = Planes.found_in(grids)
    assert (planes.kind_planes, planes.uniform_planes) == ((2, 3, 4, 5), (0,))
    kinds = np.moveaxis(np.array(planes.kinds_in(grids)), 2, 0)
    assert len({*zip(kinds.ravel(), pieces.ravel(), strict=True)}) == len(np.unique(kinds)) == 5

    kernel, player = np.float32(luck.normal(size=(planes.num_inputs, 2))), np.arange(200) % 2
    flat = np.c_[grids.reshape(200, -1), player]
    expected = planes.inputs(grids, player) @ kernel
    np.testing.assert_allclose(flat @ planes.plain_kernel(kernel), expected, atol=1e-4)
    assert Planes.found_in(grids[..., :2]) is None
    heights = np.float32(pieces / 10 + 1e-7 * (noise > 0.5))[..., None]
    assert (np.moveaxis(Planes.found_in(heights).kinds_in(heights), 2, 0) == pieces).all()


def test_a_vote_that_is_learnt_in_one_place_holds_in_all():
    params = votes.initial_params(LINES, 4, 37)
    params["tables"][0, int("1110", 5), 3] = 2  # for the gap after three of one's own in a row
    grids = np.zeros((6, 6, 2), np.uint8)
    grids[1, :3, 0] = grids[4, 2:5, 1] = 1
    found = votes.logits(params, LINES, 4, grids, np.int32([0, 0]))
    assert np.argwhere(found).tolist() == [[0, 9], [1, 29]]


@pytest.mark.slow
def test_with_a_policy_it_weighs_few_moves_and_still_beats_a_tree_search(tmp_path):
    config = SelfPlayConfig(schedule_steps=150_000, num_envs=64, updates_per_round=4, score=False)
    selfplay.train(config, tmp_path, game=(game := FourAnywhere()))
    policy = saved.load(tmp_path, game=game)
    assert yardsticks.score(game, Searching(policy, 8), MCTS(100), 16, 2) > 0.75
    boards = after_random_moves(game, 12, 400)
    roots = expansion.look(game, boards)
    wins, (rows, actions) = np.zeros(roots.legal.shape, bool), roots.moves()
    wins[rows, actions] = expansion.after(game, roots, rows, actions).over
    logits = np.where(roots.legal, policy.network.logits(game, policy.params, boards), -np.inf)
    is_proposed = np.take_along_axis(wins, np.argsort(-logits)[:, :4], 1).any(axis=1)
    assert is_proposed[wins.any(axis=1)].mean() > 0.5  # by luck, it would be a fifth


def test_one_simulation_takes_a_win_and_allows_none_though_the_policy_knows_nothing():
    policy = untrained(FourAnywhere())
    boards = np.zeros((2, 36), np.int8)
    boards[0, [30, 31, 32]], boards[0, [0, 8, 17]] = 1, -1
    boards[1] = -boards[0]
    assert policy.network.has_policy
    assert policy.best_actions(boards, search=1).tolist() == [33, 33]
    assert policy.best_actions(boards[:0]).tolist() == []


def test_the_search_ends_dots_and_boxes_exactly_as_lines_that_meet_share_a_node():
    """Seven edges can be drawn in 5,040 orders, but leave far fewer positions."""
    positions, keeps = yardsticks.dots_positions(150)
    late = positions.edges.sum(axis=1) >= 17
    found = puct.search(untrained(DotsAndBoxes()), 1000, at(positions, late))
    assert late.sum() > 20 and found.is_proved.all() and (found.value == 1).all()
    assert keeps[late][range(late.sum()), found.action].all()


def test_the_search_values_only_legal_moves_and_no_more_for_boards_together(monkeypatch):
    game, policy, weighed = Breakthrough(), untrained(Breakthrough()), []
    positions, weigh = at(after_random_moves(game, 4, 20), slice(10)), puct._Search.weigh

    def counted(search, edges):
        words, actions = search.words[search.edges["parent"][edges]], search.edges["action"][edges]
        before = jax.vmap(lambda one: unpack_words(position_shapes(game), one))(words)
        assert jax.vmap(game.legal_action_mask)(before)[np.arange(len(edges)), actions].all()
        weighed.append(len(edges))
        weigh(search, edges)

    monkeypatch.setattr(puct._Search, "weigh", counted)
    together, total = puct.search(policy, 6, positions).action, sum(weighed)
    apart = [puct.search(policy, 6, at(positions, [i])).action[0] for i in range(10)]
    assert together.tolist() == apart and 0 < total <= sum(weighed) - total


@pytest.mark.parametrize("seed", range(3))
def test_what_the_search_proves_holds_with_cycles_and_extra_turns(seed):
    game, places = Web(seed), np.arange(6, 24, dtype=np.int32)
    found = puct.search(untrained(game), 200, places)
    solved = two_players.Solved(game, np.arange(24, dtype=np.int32), two_players.Limits(), 60)
    truth, proved = np.sign(solved.move_scores(places)), found.is_proved
    assert proved.any() and (found.value == truth.max(axis=1))[proved].all()
    assert (found.value == truth[range(18), found.action])[proved].all()


def test_legal_moves_alone_get_the_values_that_all_would(monkeypatch):
    learner, positions = learner_for(Breakthrough()), after_random_moves(Breakthrough(), 6, 16)
    count = len(positions.player)
    given = learner.initial_params(), positions, np.zeros(count, bool), np.arange(count, dtype="u4")
    _, legal, _, values, _ = jax.jit(lambda: learner.weigh(*given))()
    monkeypatch.setattr(selfplay, "MANY_ACTIONS", 1000)
    expected = jax.jit(lambda: learner.weigh(*given))()[3]
    np.testing.assert_allclose(values, expected * legal, atol=1e-6)
    assert not legal.all() and np.std(values[legal]) > 0


@pytest.mark.slow
def test_a_rating_follows_from_its_rivals_and_goes_on_after_a_resume(tmp_path):
    game = Breakthrough()
    policy = untrained(game)
    assert strength.rating(game, policy, [(policy, 700), (policy, 900)], 16) == pytest.approx(800)
    assert strength.rating(game, MCTS(50), [(RandomPlayer(), 700)], 16) > 900

    config = SelfPlayConfig(num_envs=64, total_steps=60_000, rounds_per_chunk=10, ladder=())
    before = selfplay.train(config, tmp_path, game=game).final["elo"]
    met = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strength, "rating", lambda _, __, rivals, games: met.append(rivals) or 1)
        selfplay.train(replace(config, total_steps=70_000), tmp_path, game=game, resume=True)
    assert before > 200 and met[0][0][1] == pytest.approx(before, rel=1e-5)
    assert len(read_scalars(tmp_path)["score/elo"]) > 2

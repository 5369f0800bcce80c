"""What an agent advises: `best_move` and its kin, and a run's part in `play`."""

import io
import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from test_jumpin import SHIPPED, as_model, naive_search
from test_solitaire_commands import STUCK, TWO_PEGS

import hopjax as api
import pgx_like
from hopjax.terminal.puzzle_session import PuzzleSession
from pgx_like import GameOptions
from pgx_like.connect_four import ConnectFour
from pgx_like.errors import InputError
from pgx_like.opponent import RandomPlayer, Versus
from pgx_like.problems import Problem
from pgx_like.registry import entry_for
from pgx_like.solitaire import Solitaire
from train.networks.base import Network
from train.search.policy import Policy


@dataclass(frozen=True)
class Arbitrary(Network):
    """A network that knows nothing: its values are a hash of the position."""

    def scores(self, game, params, positions):
        code = jax.vmap(game.key)(positions).sum(axis=1, keepdims=True) % 9973
        return jnp.sin(code * (1.0 + np.arange(game.num_actions)))


def after(game, position, move):
    (action,) = entry_for(game).read_moves(game, position, move)
    return game.apply(position, action)


def random_positions(game, count, seed=0):
    """From random games, without their last ones."""
    generator, found = np.random.default_rng(seed), []
    while len(found) < count:
        position = game.start()
        while not game.outcome(position).terminated and len(found) < count:
            found.append(position)
            legal = np.flatnonzero(game.legal_action_mask(position))
            position = game.apply(position, generator.choice(legal))
    return found


@pytest.mark.parametrize("name", ["solitaire", "jumpin"])
@pytest.mark.parametrize("search", [3, 100])
def test_following_best_move_wins_from_wherever_it_gives_one(name, search):
    game = GameOptions(game=name).build_game()
    starts = game.test_starts(29, 0)[:14] if name == "solitaire" else game.starts[:14]
    greedy_wins = Policy(game, Arbitrary(), None).play(starts).metrics["win_rate"].sum()
    policy = Policy(game, Arbitrary(), None)
    moves = policy.best_moves(starts, search=search)
    assert sum(move is not None for move in moves) > greedy_wins
    for position, move in zip(starts, moves, strict=True):
        seen = set()
        while move is not None:
            position = after(game, position, move)
            assert bytes(position) not in seen
            seen.add(bytes(position))
            policy._planner._searched.clear()  # as if it were loaded again for each move
            move = policy.best_move(position, search=search)
        assert not seen or game.outcome(position).won


def test_a_run_and_its_file_find_the_win_that_greedy_play_misses(winner, hopjax):
    hopjax("export", winner["run_dir"], "--out", "a.pt")
    game = Solitaire()
    pairs = [("b4", "c4"), ("f4", "e4"), ("d2", "d3"), ("d6", "d5")]
    boards = [game.pack(np.isin(game.names, pair)) for pair in pairs]
    wins = [f"{far}-d4" for far, _ in pairs]
    for policy in map(api.load, (winner["run_dir"], "a.pt")):
        layers = policy.params["params"]  # if it is right by luck, its opposite is wrong
        opposite = {"params": layers | {"Dense_2": jax.tree.map(np.negative, layers["Dense_2"])}}
        both = policy, replace(policy, params=opposite)
        assert [one.best_moves(boards) for one in both] == [wins, wins]
        assert any(one.best_moves(boards, search=0) != wins for one in both)
        lost = game.pack(np.isin(game.names, ["c1", "d1"]))
        assert [policy.best_move(lost, search=n) for n in (0, 64)] == ["c1-e1", None]


def test_a_hint_from_a_run_is_always_on_a_shortest_line(capsys):
    game = replace(SHIPPED, puzzles=SHIPPED.puzzles[12:13])
    position, replies = game.start(), []
    for action in np.flatnonzero(game.legal_action_mask(position)):
        policy = SimpleNamespace(best_actions=lambda *_, action=action: [action])
        PuzzleSession(Problem("", game, position), 1.0, False, policy).hint()
        reply = capsys.readouterr().out
        both = position, after(game, position, reply.split()[-1])
        now, then = (naive_search(as_model(game, x), slides=False)[0] for x in both)
        assert then == now - 1
        replies.append(reply)
    assert "a longer way round" in "".join(replies) and "Hint from the trained" in "".join(replies)


@pytest.mark.parametrize("game", [ConnectFour(), ConnectFour(6, 7)])
def test_no_answer_passes_up_a_win_in_one_or_allows_one(game):
    def following(position):
        legal = np.flatnonzero(game.legal_action_mask(position))
        return {str(a + 1): game.apply(position, a) for a in legal}

    def wins(position):
        return {move for move, x in following(position).items() if game.outcome(x).won}

    positions = [x for x in random_positions(game, 500) if game.current_player(x) == 1]
    policy, mended = Policy(Versus(game, RandomPlayer()), Arbitrary(), None), 0
    answers = zip(*(policy.best_moves(positions, search=n) for n in (1, 0)), strict=True)
    for position, (move, greedy) in zip(positions, answers, strict=True):
        safe = {move for move, x in following(position).items() if not wins(x)}
        sound = wins(position) or safe or following(position)
        assert move == greedy if greedy in safe and not wins(position) else move in sound
        mended += move != greedy
    assert mended > 20


def test_a_table_takes_a_win_whatever_it_holds_but_is_evaluated_bare(hopjax, monkeypatch):
    # After 1232123, O has three in column 2. This table prefers column 5.
    Path("q.dat").write_bytes(pickle.dumps({"00000020001210012100" + "4": 9.0}))
    policy = api.load("q.dat")
    assert [policy.best_move("1232123", search=n) for n in (0, 1)] == ["5", "2"]
    assert policy.best_moves(["5242321", "12131", "3"]) == ["2", "1", None]  # it has met none
    Path("p.txt").write_text("1232123")
    assert (
        '"moves": ["5"'
        in hopjax("evaluate", "q.dat", "--positions", "p.txt", "--episodes", 1, "--json").stdout
    )
    monkeypatch.setattr("sys.stdin", io.StringIO())
    assert "O has won" in hopjax("play", "connect-four", "p.txt", "--opponent", "q.dat").stdout


@pytest.mark.parametrize(
    ("moves", "typed", "words"),
    [
        ("717161", "2", "column 2 lets the other side force a win"),
        ("172737", "1", "column 1 threw away a win"),
        ("3344", "1", "column 1 passed up a forced win in column 2"),
        ("334", "7", "column 7 lets the other side force a win"),
        ("7", "4", "too early to tell"),
        ("172737", "hint", "Hint: 4. Against perfect play, you win"),
    ],
)
def test_where_the_solver_has_no_time_a_short_search_warns(
    hopjax, monkeypatch, moves, typed, words
):
    Path("p.txt").write_text(moves)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    flags = "--rows", 6, "--columns", 7, "--opponent", "random", "--warn", "--seconds", 1e-9
    assert words in hopjax("play", "connect-four", "p.txt", *flags).stdout


@pytest.mark.parametrize(
    "options", [{}, {"game": "jumpin"}, {"game": "connect-four", "rows": 6, "columns": 7}]
)
def test_a_board_may_be_a_drawing_an_observation_or_a_position(options):
    game = GameOptions(**options).build_game()
    played = Versus(game, RandomPlayer(), 0) if game.num_players == 2 else game
    policy = Policy(played, Arbitrary(), None)
    positions = random_positions(game, 10)[::2]
    batch = jax.tree.map(lambda *x: np.array(x), *positions)
    drawings = [entry_for(game).draw_text(game, position, "").plain for position in positions]
    observations = np.asarray(game.observe(batch))
    forms = [positions, drawings, observations, observations.reshape(5, -1), observations.tolist()]
    forms += [list(observations.astype(np.uint8)), jnp.asarray(observations)]
    if isinstance(game, Solitaire):
        forms += [observations.reshape(5, 7, 7)]
    if isinstance(game, ConnectFour):
        forms += [game.unpack(batch)]
    values, moves = policy.q_values(batch), policy.best_moves(batch, search=0)
    assert (np.isfinite(values) == game.legal_action_mask(batch)).all()
    for form in forms:
        np.testing.assert_array_equal(policy.q_values(form), values)
        assert policy.best_moves(form, search=0) == moves
        assert policy.best_move(form[3], search=0) == moves[3]
    assert policy.best_moves("\n\n".join(drawings), search=0) == moves
    assert policy.best_moves([]) == [] and policy.q_values([]).shape == (0, game.num_actions)


def test_a_grid_may_hold_characters_or_mark_the_corners():
    policy = Policy(Solitaire(), Arbitrary(), None)
    symbols = np.array([list(row.ljust(7)) for row in TWO_PEGS.splitlines()])
    numbers = (symbols == "O").astype(int) - (symbols == " ")
    assert policy.best_moves([symbols, numbers.tolist(), STUCK]) == ["d2-d4", "d2-d4", None]


@pytest.mark.parametrize(
    ("board", "words"),
    [
        (
            np.zeros((6, 7)),
            r"shape \(6, 7\) is no board of this game, which is \(7, 7\) or \(49,\)",
        ),
        (np.ones((7, 7)), "no peg is off the board"),
        (np.full(49, 0.5), "a peg is 1"),
        ([[0, 1], [0]], "must be alike"),
        ([TWO_PEGS, "OO"], "board 2, line 1"),
        ([TWO_PEGS, TWO_PEGS], "call best_moves"),
        (None, "text or an array, not NoneType"),
    ],
    ids=range(7),
)
def test_what_is_no_board_is_refused_with_the_reason(board, words):
    with pytest.raises(InputError, match=words):
        Policy(Solitaire(), Arbitrary(), None).best_move(board)


def test_a_state_of_another_board_is_refused_and_not_misread(winner):
    policy, key = api.load(winner["run_dir"]), jax.random.key(0)
    with pytest.raises(InputError, match="another board"):
        policy.best_move(pgx_like.make("solitaire", board="french").init(key))
    other_start = pgx_like.make("solitaire", start="d1").init(key)
    assert policy.best_move(other_start, search=0) == "d3-d1"


def test_rows_of_bytes_are_a_grid(winner):
    policy = api.load(winner["run_dir"])
    grid = policy.game.observe(policy.game.start()).reshape(7, 7)
    assert policy.best_move(list(grid.astype(np.uint8))) == winner["moves"][0]
    assert policy.best_moves(np.zeros((0, 49))) == []


def test_the_solver_warns_and_hints_far_beyond_a_short_search(hopjax, monkeypatch):
    Path("p.txt").write_text("444444353")
    solution = api.solve("connect-four", "444444353")
    wrong = min({1, 2, 3, 5, 6, 7} - {*solution.best})
    monkeypatch.setattr("sys.stdin", io.StringIO(f"hint\n{wrong}"))
    shown = hopjax(
        "play", "connect-four", "p.txt", "--opponent", "random", "--warn", "--seconds", 60
    ).stdout
    assert len(solution.moves) > 11 and f"Hint: {solution.moves[0]}. Against perfect" in shown
    assert f"column {wrong} threw away" in shown

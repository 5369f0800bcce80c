"""Games that are written as text."""

import io
import json
import re
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from conftest import ROOT

from pgx_like import conformance, grid_symmetries, ludax
from pgx_like.core import Env
from pgx_like.random_games import random_games

TUTORIAL = (ROOT / "docs/tutorial-your-game.md").read_text()
TEXT = re.search(r"```lisp\n(.*?)```", TUTORIAL, re.DOTALL)[1]
TINY = TEXT.replace("hexagon 7", "square 3").replace(" 4)", " 3)")
STEPS = """(game "Race" (players 2 (set_forward (P1 up) (P2 down)))
  (equipment (board (rectangle 4 3)) (pieces ("pawn" both) ("king" both)))
  (rules
    (start (place "pawn" P1 (9 10)) (place "pawn" P2 (1 2)))
    (play (repeat (P1 P2) (move
      (or (step "pawn" direction:(forward forward_left forward_right)) (step "king"))
      (effects (promote "pawn" "king" (edge forward))))))
    (end (if (no_legal_actions) (mover win)))))"""


def test_its_tic_tac_toe_has_the_known_count_and_is_solved_from_moves(hopjax):
    assert "5,478" in hopjax("count", "ludax:tic_tac_toe").stdout
    Path("moves.txt").write_text("B2, a2\n")
    answer = json.loads(hopjax("solve", "ludax:tic_tac_toe", "moves.txt", "--json").stdout)
    assert answer["value"] == 1


def test_one_process_reads_more_kinds_of_piece_than_ludax_has_shapes():
    games = [ludax.LudaxGame(TINY.replace("stone", name), name) for name in "abcdef"]
    assert len({game.text for game in games if game.num_actions == 9}) == 6


@pytest.mark.slow
def test_a_file_is_trained_ranked_played_and_exported(hopjax, refusal, monkeypatch):
    Path("tiny.ldx").write_bytes(("\ufeff" + TINY).replace("\n", "\r\n").encode())
    flags = "--schedule-steps", 100_000, "--num-envs", 128, "--no-score", "--run-dir", "run"
    assert hopjax("train-selfplay", "--game", "tiny.ldx", *flags).returncode == 0
    Path("moved").mkdir()
    game = "--game", Path("tiny.ldx").rename("moved/tiny.ldx")
    ranked = json.loads(hopjax("rank", "run", "random", *game, "--json").stdout)
    assert [player["name"] for player in ranked["players"]] == ["run", "random"]
    monkeypatch.setattr("sys.stdin", io.StringIO("b2\n"))
    assert "2 . x ." in hopjax("play", game[1], "--opponent", "run", "--search", 4).stdout
    assert hopjax("export", "run", *game, "--out", "a.onnx").returncode == 0
    Path("other.ldx").write_text(TINY)
    assert "tiny.ldx" in refusal("evaluate", "run")
    assert "other.ldx" in refusal("rank", "run", "random", "--game", "other.ldx")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("(destination", "(destinaton", "did not expect"),
        ('(place "stone"', '(place "rock"', '"rock"'),
        ("(board", "(bored", "did not expect"),
    ],
)
def test_a_mistake_in_the_text_is_named_with_its_line(refusal, old, new, words):
    Path("a.ldx").write_text(TINY.replace(old, new))
    line = TINY[: TINY.index(old)].count("\n") + 1
    message = refusal("count", "a.ldx")
    assert f"a.ldx, line {line}:" in message and words in message and new in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TINY.rstrip()[:-1], "ends too soon"),
        ("", "ends too soon"),
        (TINY.replace("e 3", "e 99"), "19"),
    ],
)
def test_a_text_that_is_cut_short_or_too_large_is_refused(refusal, text, words):
    Path("a.ldx").write_text(text)
    assert words in refusal("count", "a.ldx")


@pytest.mark.slow
def test_connection_is_refused_on_a_board_where_ludax_would_get_it_wrong(refusal):
    text = TINY.replace("square 3", "square 12").replace(
        '(line "stone" 3)', '(connected "stone" (edges))'
    )
    Path("a.ldx").write_text(text)
    assert "127" in refusal("count", "a.ldx")


def test_what_is_missing_is_named(refusal, monkeypatch):
    assert "yavalath" in refusal("count", "ludax:chess")
    assert "no file" in refusal("count", "none.ldx")
    monkeypatch.setitem(sys.modules, "ludax.games", None)
    assert "pip install ludax" in refusal("count", "ludax:pente")


def test_a_hexagon_is_laid_on_a_grid_whose_symmetries_are_true():
    class Doubted(ludax.LudaxGame):
        """As it is not hopjax's own class, its symmetries are tried."""

    game = Doubted(TEXT.replace("hexagon 7", "hexagon 5"), "a.ldx")
    assert game.observation_shape == (5, 5, 2) and game.legal_action_mask(game.start()).sum() == 19
    assert len(grid_symmetries.confirmed(game, game.grid_symmetries)) == 3
    assert game.from_text("b4 a3 c3 a4 d2 a5 e1").rewards.tolist() == [1, -1]


def test_moving_pieces_have_named_moves_and_each_player_sees_itself_going_up():
    game = ludax.LudaxGame(STEPS, "race.ldx")
    legal = np.flatnonzero(game.legal_action_mask(game.start()))
    assert [game.action_names[x] for x in legal] == ["a4-n", "a4-ne", "b4-nw", "b4-n", "b4-ne"]
    seen = np.asarray(game.observe(game.from_text("a4-n")))
    assert np.argwhere(seen[..., 0]).tolist() == [[3, 0], [3, 1]] and not game.grid_symmetries
    assert random_games(Env(game)).states.observation[..., 2:].any()
    for check in set(conformance.RULE_CHECKS) - {conformance.keys_tell_positions_apart_exactly}:
        check(Env(game))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["english_draughts", "reversi", "wolf_and_sheep"])
def test_a_game_goes_as_in_ludax_itself(name):
    game, luck = ludax.make(name), np.random.default_rng(0)
    step, theirs, ours = jax.jit(game._env.step), game._env.init(None), game.start()
    for _ in range(100):
        assert (ours.state.board == theirs.game_state.board).all()
        assert ours.is_over == theirs.terminated and (ours.rewards == theirs.rewards).all()
        if ours.is_over:
            break
        assert (game.legal_action_mask(ours) == theirs.legal_action_mask).all()
        action = np.int32(luck.choice(np.flatnonzero(theirs.legal_action_mask)))
        theirs, ours = step(theirs, action), game.apply(ours, action)

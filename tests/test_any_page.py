"""Pages for games that are not built in, in headless Chromium."""

import re
from dataclasses import dataclass, replace

import jax
import numpy as np
import pytest
import web_page
from cube import Pocket
from fifteen import Fifteen
from lights_out import LightsOut
from more_games import Breakthrough, DotsAndBoxes, Pig
from odd_games import Fist
from pages import cell, status
from playwright.sync_api import expect
from tic_tac_toe import TicTacToe
from twenty48 import Twenty48

from hopjax import page
from hopjax.web import any_game, layout, translation
from pgx_like import ludax, pgx
from pgx_like.appearance import Appearance, Piece
from pgx_like.errors import InputError
from pgx_like.game import Game
from pgx_like.random_games import some_moves
from train.configs import learners, methods
from train.export.javascript import operations
from train.runner import setup
from train.search.policy import Policy

slow = pytest.mark.slow


def untrained(game, **more):
    method = methods.for_game("", game)
    kind, settings = learners.config_class(method.learner), method.settings | {"minutes": None}
    config = setup.settle(kind, kind(**settings, **more), None, game, None)
    learner = setup.build_learner(config, game)
    params = learner.params(learner.init())
    return Policy(learner.game, learner.network, params, unscrambles=config.unscrambles)


@dataclass(frozen=True)
class Bare(TicTacToe):
    appearance = Game.appearance


@pytest.mark.parametrize(
    "make",
    [
        Bare,
        pytest.param(Breakthrough, marks=slow),
        pytest.param(DotsAndBoxes, marks=slow),
        pytest.param(lambda: Pig(10), marks=slow),
        pytest.param(lambda: pgx.make("connect_four"), marks=slow),
        pytest.param(lambda: ludax.make("tic_tac_toe"), marks=slow),
    ],
)
def test_a_whole_game_of_two_is_played_by_clicking_and_agrees_with_python(visit, make):
    tab = visit(policy := untrained(make()))
    assert tab.evaluate(web_page.PLAY, 100).endswith(", over")
    status(tab).to_contain_text(re.compile("win|draw"))
    web_page.require_parity(policy, tab, 50)


@slow
@pytest.mark.parametrize("game", [LightsOut(), Fifteen(), Pocket()], ids=repr)
def test_a_puzzles_hints_lead_to_its_goal(visit, game):
    tab = visit(untrained(game), "#start=3-0.04" * game.is_reversible)
    tab.get_by_text("Watch it finish").click()
    status(tab).to_contain_text("Solved", timeout=20_000)


@slow
def test_2048_slides_by_keys_and_swipes_and_its_address_holds_its_luck(visit, monkeypatch):
    monkeypatch.setattr(translation, "COARSE_SIZE", 1000)
    policy = untrained(Twenty48(), tuple_cells=3)
    weights = np.float32(np.random.default_rng(0).normal(0, 100, policy.params["tables"].shape))
    tab = visit(replace(policy, params={"tables": weights}), "#start=1&seed=2")
    expect(tab.locator("#about")).to_contain_text("rounded")
    for key in "Left", "Up", "Right", "Down":
        tab.keyboard.press(f"Arrow{key}")
    cell(tab, "d2").drag_to(cell(tab, "a2"))
    status(tab).to_contain_text(": left. Score")
    labels = "[...document.querySelectorAll('#board button')].map((x) => x.ariaLabel)"
    before = tab.evaluate(labels)
    tab.reload()
    status(tab).to_contain_text(": left. Score")
    assert tab.evaluate(labels) == before


def test_a_board_from_observations_is_the_same_for_both_players():
    """The second player of Breakthrough sees the board from the other side, with its own first."""
    game = Breakthrough()
    before, _, after = some_moves(game, layout.MOVES)
    look = any_game.appearance(game)
    changed = layout.each(look.cells, before) != layout.each(look.cells, after)
    assert (changed.sum(axis=(1, 2)) == 2).all()
    assert sorted(piece.name for piece in look.pieces) == ["black piece", "white piece"]


@slow
def test_a_games_words_stay_text(visit):
    marked = "<img src=x onerror=alert(1)>"

    class Named(TicTacToe):
        def appearance(self):
            pieces = [Piece(marked, text=marked)] * 2
            return Appearance(marked, marked, super().appearance().cells, pieces)

    tab = visit(untrained(Named()))
    cell(tab, "a1").click()
    expect(tab.locator("h1")).to_have_text(marked)
    expect(tab.locator(".piece").first).to_have_text(marked)
    assert not tab.locator("img").count()


def test_what_a_page_cannot_do_is_refused(monkeypatch):
    class Smooth(TicTacToe):
        def observe(self, position):
            return jax.lax.lgamma(1.0 + super().observe(position)) + super().observe(position)

    policy = untrained(Bare())
    with pytest.raises(InputError, match=r"lgamma.*test_any_page.py:\d+"):
        page(replace(policy, game=Smooth()))
    with pytest.raises(InputError, match="hides"):
        page(replace(policy, game=Fist()))
    monkeypatch.setitem(operations.FORMULAS, "tanh", "Math.sin({0}+1)")
    with pytest.raises(InputError, match="differs from Python"):
        page(policy)


@pytest.mark.parametrize(
    ("shape", "observe"),
    [
        ((3, 3, 3), lambda own: own.reshape(3, 3, 1) == np.arange(-1, 2)),
        ((2, 3, 3), lambda own: own.reshape(3, 3) == np.int8([1, -1])[:, None, None]),
        ((18,), lambda own: (own == np.int8([[1], [-1]])).ravel()),
        ((9,), lambda own: own * np.float32(1)),
        ((3, 3), lambda own: own.reshape(3, 3) % 3 / np.float32(2)),
    ],
)
def test_each_usual_observation_gives_the_same_board(shape, observe):
    hooks = {"observation_shape": shape, "observe": lambda game, x: observe(x * game.mark(x))}
    look = any_game.appearance(type("Seen", (Bare,), hooks)())
    for position in np.int8([[1, 0, 0, 0, -1, 0, 0, 0, 0], [1, 1, 0, 0, -1, 0, 0, 0, 0]]):
        names = ["empty", *(piece.name for piece in look.pieces)]
        found = [names[x] for x in np.ravel(look.cells(position))]
        assert found == [("empty", "black piece", "white piece")[x] for x in position]

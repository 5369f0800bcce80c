"""The web page and its JSON, in headless Chromium."""

import json
import re
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import jax
import numpy as np
import pytest
from pages import cell, status
from playwright.sync_api import expect
from test_jumpin import SHIPPED

from hopjax import load, page
from pgx_like.notation.connect_four import read_moves
from pgx_like.notation.jumpin import rows
from pgx_like.registry import entry_for
from train import presets, qtable
from train.configs.selfplay import SelfPlayConfig
from train.export.json import describe, encode
from train.runner.setup import build_learner, completed
from train.search.policy import Policy

ROOT = Path(__file__).parent.parent
MANUAL = (ROOT / "docs/format.md").read_text()
FOUR = {"game": "connect-four", "opponent": "random"}
NETWORKS = {
    "english": presets.dqn("fast"),
    "triangle": presets.dqn("general", board="triangle", hidden_sizes=(24, 12)),
    "two pegs left": presets.dqn("fast", board="wiegleb", diagonal=True, finish="e4,e6"),
    "jumpin by kind": presets.dqn("fast", game="jumpin", hidden_sizes=(32,)),
    "jumpin by slot": presets.dqn("fast", game="jumpin", slides=True, afterstate=False),
    "convolutions": presets.dqn("fast", **FOUR, conv_channels=(4, 3)),
    "tuples": SelfPlayConfig(rows=6, columns=7),
    "tuples of planes": SelfPlayConfig(
        kind_planes=(0, 1), kinds=(0, 1, 1, 0, 2, 2, 3, 3), playable="none"
    ),
    "dense values": SelfPlayConfig(approximator="mlp"),
}
ASK = """async (positions) => {
  const { agent, rules } = (await import("hopjax/main.js")).session;
  return JSON.stringify(positions.map((x) => [
    rules.isOver(x),
    !!rules.win(x),
    rules.isOver(x) ? [] : agent.score(x).map((o) => [o.action, o.move.name, o.after, o.score]),
  ]));
}"""


@cache
def untrained(name):
    config = NETWORKS[name]
    config = completed(config, None, None) if config.is_self_play else config
    learner = build_learner(config if config.is_self_play else replace(config, output_gain=1))
    return Policy(learner.game, learner.network, learner.network.initial_params(learner.game, 0))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    text = "# <img src=x onerror=alert(1)></script>\n" + "\n".join(
        rows(SHIPPED.board, SHIPPED.puzzles[11])
    )
    config = qtable.QTableConfig(puzzles=text, num_envs=64, table_rows=2**14)
    return load(qtable.train(config, tmp_path_factory.mktemp("table")).run_dir)


def random_positions(game, count=1000):
    """From random games of every length, finished ones too. Python's rules run in NumPy here."""
    generator, starts = np.random.default_rng(0), jax.device_get(game.starts)
    positions = jax.tree.map(lambda x: x[np.arange(count) % len(x)], starts)
    lengths = generator.integers(0, min(game.horizon, 60) + 1, count)
    for moves in range(lengths.max()):
        legal = game.legal_action_mask(positions)
        actions = (generator.random(legal.shape) * legal).argmax(axis=1).astype(np.int32)
        goes_on = ~game.outcome(positions).terminated & (moves < lengths)
        positions = jax.tree.map(
            lambda new, old, on=goes_on: np.where(on, new.T, old.T).T,
            game.apply(positions, actions),
            positions,
        )
    return positions


def require_agreement(tab, policy):
    game, entry = policy.game.rules, entry_for(policy.game.rules)
    positions, names = random_positions(game), entry.describe(game)[1]
    own = [names.index(name) for name in describe(policy)["actions"]]
    answers = json.loads(tab.evaluate(ASK, entry.tables.to_text(game, positions)))
    _, is_over, is_won = game.outcome(positions)
    assert [x[:2] for x in answers] == np.column_stack([is_over, is_won]).tolist()
    assert 0 < is_over.sum() < 900

    legal, values = (
        game.legal_action_mask(positions) & ~is_over[:, None],
        policy.values_at(positions),
    )
    found = [(i, own[x[0]], *x[1:]) for i, answer in enumerate(answers) for x in answer[2]]
    boards, actions, moves, afters, scores = zip(*sorted(found), strict=True)
    assert np.array_equal([boards, actions], np.nonzero(legal))
    before, actions = jax.tree.map(lambda x: x[list(boards)], positions), np.int32(actions)
    assert list(afters) == entry.tables.to_text(game, game.apply(before, actions))
    for i in range(0, len(moves), 50):
        assert moves[i] == entry.write_move(
            game, jax.tree.map(lambda x, i=i: x[i], before), actions[i]
        )
    assert values[legal].std() > 1e-3
    np.testing.assert_allclose(scores, values[legal], rtol=1e-5, atol=2e-5)


@pytest.mark.parametrize("name", NETWORKS)
def test_the_pages_rules_and_scores_are_pythons_on_1000_positions(visit, name):
    require_agreement(visit(untrained(name)), untrained(name))


def test_so_are_a_tables_with_its_mirror_images(visit, table, tmp_path):
    require_agreement(visit(table), table)
    config = qtable.QTableConfig(**FOUR, num_envs=256, episodes=3000, table_rows=2**16)
    folded = load(qtable.train(config, tmp_path / "run").run_dir)
    require_agreement(visit(folded), folded)


def test_clicking_the_hints_wins_solitaire(visit, winner):
    policy = load(winner["run_dir"])
    tab = visit(policy)
    assert len(page(policy)) < 10**6
    expect(tab.locator("#about")).to_contain_text(f"over {winner['steps']:,} moves")
    for left in range(31, 0, -1):
        tab.locator("#hint").dispatch_event("click")
        status(tab).to_contain_text(f"to a win in {left} move")
        for name in re.findall(r"[a-g]\d", tab.get_by_role("status").inner_text()):
            cell(tab, name).click(force=True)
    status(tab).to_have_text("Solved, in 31 moves!")
    expect(cell(tab, "d4")).to_have_accessible_name("d4, the finish, peg")


def test_a_peg_moves_by_drag_tap_and_keyboard(visit):
    tab = visit(untrained("english"))
    cell(tab, "d2").drag_to(cell(tab, "d4"))
    status(tab).to_have_text("Move 1: d2-d4.")
    cell(tab, "b3").tap()
    expect(cell(tab, "d3")).to_have_accessible_name("d3, empty, move here")
    cell(tab, "d3").tap()
    status(tab).to_have_text("Move 2: b3-d3.")
    cell(tab, "c5").focus()
    for key in "Enter", "ArrowUp", "ArrowUp", "Space":
        tab.keyboard.press(key)
    status(tab).to_have_text("Move 3: c5-c3.")
    tab.get_by_text("Undo").click()
    expect(cell(tab, "c5")).to_have_accessible_name("c5, peg, can move")
    tab.get_by_text("Restart").click()
    tab.get_by_role("switch").check()
    expect(tab.locator("#values li")).to_have_count(4)


def test_a_position_that_is_set_up_gets_an_honest_hint(visit):
    tab = visit(untrained("english"))
    for pegs, hint in (("d2", "d3"), "Try d2-d4"), (("c2", "c3"), "No win is left"):
        tab.get_by_text("Set up").click()
        tab.get_by_text("Clear").click()
        for name in pegs:
            cell(tab, name).click()
        tab.get_by_text("Play from here").click()
        tab.locator("#hint").click()
        status(tab).to_contain_text(hint)


def test_jumpin_is_won_by_clicking_and_by_watching_and_a_name_stays_text(visit, table):
    tab, game = visit(table), table.game
    expect(tab.locator("#puzzle")).to_have_text("<img src=x onerror=alert(1)></script>")
    assert not tab.locator("img").count()
    position, line = game.start(), table.play(game.starts).lines()[0]
    for action in line:
        before, after = (game.board.cells[code] for code in game.target(position, action))
        cell(tab, game.names[before[0]]).click(force=True)
        cell(tab, game.names[max(set(after) - set(before))]).click(force=True)
        position = game.apply(position, action)
    status(tab).to_have_text(f"Solved, in {len(line)} moves!")
    for control in "Undo", "Undo", "Watch it finish":
        tab.get_by_text(control).click()
    status(tab).to_have_text(f"Solved, in {len(line)} moves!")
    tab.get_by_text("Set up").click()
    tab.get_by_role("button", name=re.compile(", empty$")).first.click()
    status(tab).to_contain_text("no more bunnies")


@pytest.mark.parametrize(
    ("name", "seat", "strength"),
    [("dense values", 1, "Expert"), ("convolutions", 0, "Beginner"), ("convolutions", 1, "Hard")],
)
@pytest.mark.slow
def test_a_whole_game_of_connect_four_follows_the_rules(visit, name, seat, strength):
    tab, game = visit(untrained(name)), untrained(name).game.rules
    tab.locator("#strength").select_option(strength)
    tab.locator("#seat").select_option(index=seat)
    while True:
        status(tab).to_have_text(re.compile("Your move|win|draw"))
        if not tab.locator(".target").count():
            break
        tab.locator(".target").last.click(force=True)
    columns = tab.evaluate(
        'import("hopjax/main.js").then((x) => x.session.history.slice(1).map((y) => y.move.name))'
    )
    position = game.start()
    for column in columns:
        assert not game.outcome(position).terminated
        position = game.apply(position, np.int32(read_moves(game, position, column)[0]))
    rewards, is_over, _ = game.outcome(position)
    assert is_over
    status(tab).to_contain_text(("a draw", "You win", "The agent wins")[int(rewards[seat])])


def test_the_search_finds_a_forced_win_that_the_network_does_not_know(visit):
    tab = visit(untrained("tuples"))
    found = tab.evaluate("""async () => {
      const { agent, rules } = (await import("hopjax/main.js")).session;
      const { run, treeSearch } = await import("hopjax/search.js");
      const chosen = [];
      for (const line of ["3344", "4455", "334"]) {
        let x = rules.starts[0].position;
        for (const c of line) x = rules.apply(x, rules.legalMoves(x).find((m) => m.name === c));
        chosen.push((await run(treeSearch(agent, x, 600, Infinity))).name);
      }
      return chosen;
    }""")
    # Two discs with room on both sides become an open three, unless the other player closes a side.
    assert found[0] in "25" and found[1] in "36" and found[2] in "25"


def test_the_manuals_onnx_example_wins_in_onnxruntime_web(browser, hopjax, winner):
    runtime = Path(sys.prefix, "node_modules/onnxruntime-web/dist")
    if not runtime.exists():
        pytest.skip(f"it needs: npm install --prefix {sys.prefix} onnxruntime-web")
    assert hopjax("export", winner["run_dir"], "--out", "agent.onnx").returncode == 0
    (example,) = re.findall(r"```js\n(.*?)```", MANUAL, re.DOTALL)
    imports = json.dumps({"imports": {"onnxruntime-web": "./ort.wasm.min.mjs"}})
    Path("index.html").write_text(
        f'<script type="importmap">{imports}</script><script type="module">{example}</script>'
    )

    def serve(route):
        name = route.request.url.rpartition("/")[2]
        places = (folder / name for folder in (Path(), runtime, ROOT / "hopjax/web"))
        route.fulfill(path=next(path for path in places if path.exists()))

    tab = browser.new_page()
    tab.route("**", serve)
    with tab.expect_console_message(lambda message: message.type == "log") as said:
        tab.goto("http://localhost/index.html")
    assert said.value.text == "Won"


def test_the_manuals_examples_are_entries_of_real_exports():
    names = "english", "dense values", "jumpin by kind"
    exports = b"".join(encode(describe(untrained(name))) for name in names)
    examples = re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL)
    assert len(examples) == 4
    for example in examples:
        assert encode(json.loads(example)) in exports


def test_an_onnx_export_replaces_neither_of_its_files(refusal, winner):
    Path("agent.onnx.json").write_text("mine")
    assert "--force" in refusal("export", winner["run_dir"], "--out", "agent.onnx")
    assert not Path("agent.onnx").exists()


def test_a_game_without_tables_has_json_with_no_rules(hopjax):
    game = "--game", f"{ROOT}/examples/lights_out.py:LightsOut"
    small = "--num-envs", 8, "--total-steps", 1, "--round-moves", 64, "--rounds-per-chunk", 1
    assert hopjax("train-dqn", *game, *small, "--run-dir", "run").returncode == 0
    assert hopjax("export", "run", *game, "--out", "agent.json").returncode == 0
    file = json.loads(Path("agent.json").read_text())
    assert file["rules"] is None and file["model"]["layers"][0]["kernel"]["shape"][1] == 128


def test_a_fox_that_is_dragged_by_either_half_moves_as_far_as_the_pointer(visit):
    tab = visit(untrained("jumpin by slot"))
    tab.get_by_text("Set up").click()
    tab.get_by_text("Clear").click()
    cell(tab, "b1").click()
    tab.locator("#piece").select_option("fox along a row")
    cell(tab, "a2").click()
    tab.get_by_text("Play from here").click()
    cell(tab, "a2").drag_to(cell(tab, "c2"))
    status(tab).to_have_text("Move 1: b2-d2.")
    cell(tab, "d2").drag_to(cell(tab, "c2"))
    status(tab).to_have_text("Move 2: c2-b2.")


def test_a_game_outlives_a_reload_a_change_of_puzzle_and_a_set_up(visit):
    tab = visit(untrained("english"))
    cell(tab, "d2").drag_to(cell(tab, "d4"))
    tab.reload()
    status(tab).to_have_text("Move 1: d2-d4.")
    for go_back in tab.locator("#undo").click, tab.go_back:
        tab.locator("#puzzle").select_option(index=2)
        status(tab).to_contain_text("Pick a piece")
        go_back()
        status(tab).to_have_text("Move 1: d2-d4.")
    tab.get_by_text("Set up").click()
    cell(tab, "c1").click()
    tab.get_by_text("Cancel").click()
    status(tab).to_have_text("Move 1: d2-d4.")
    tab.goto(tab.url.partition("#")[0] + "#start=<b>&moves=0.99.1")
    status(tab).to_contain_text("Pick a piece")


def test_a_peg_dropped_just_short_lands_and_a_stray_one_is_told_why_not(visit):
    tab = visit(untrained("english"))
    box = cell(tab, "d3").bounding_box()
    cell(tab, "d2").drag_to(cell(tab, "e2"))
    status(tab).to_have_text("Not there. d2 can go to d4.")
    low = {"x": box["width"] / 2, "y": box["height"] * 0.9}
    cell(tab, "d2").drag_to(cell(tab, "d3"), target_position=low)
    status(tab).to_have_text("Move 1: d2-d4.")


def test_opinions_say_what_is_proved(visit, table):
    tab = visit(table)
    tab.get_by_role("switch").check()
    fewest = len(table.play(table.game.starts).lines()[0])
    expect(tab.locator("#values li").first).to_contain_text(f"wins in {fewest}")
    expect(tab.locator("#about")).to_contain_text("wins 1 of the 1 puzzles on this page")
    tab = visit(untrained("tuples"), "#seat=1&moves=0.6.0.6.0")
    tab.get_by_role("switch").check()
    expect(tab.locator("#values .loses")).to_have_count(6)
    expect(tab.locator("#values .guess")).to_have_text(re.compile(r"^1about \d+%"))


def test_the_lowest_level_takes_its_win_and_all_five_in_a_row_are_ringed(visit):
    tab = visit(untrained("tuples"), "#seat=1&level=0&moves=0.0.1.1.3.3.4.4")
    status(tab).to_have_text("The agent played 3. The agent wins, with four in a row.")
    expect(tab.locator(".winning")).to_have_count(5)
    expect(tab.locator("#tally")).to_have_text("Won 0, drawn 0, lost 1")
    tab.get_by_text("Play again").click()
    status(tab).to_contain_text("Your move")
    tab.locator("#board text", has_text="7").click()
    status(tab).to_contain_text("You played 7")

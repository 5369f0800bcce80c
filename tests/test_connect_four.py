import json
from functools import cache
from xml.etree import ElementTree

import jax
import numpy as np
import pgx
import pytest

import hopjax as api
import pgx_like
from pgx_like import rng
from pgx_like.connect_four import ConnectFour
from pgx_like.geometry import bitboard
from pgx_like.notation.connect_four import read_positions
from pgx_like.solvers import alpha_beta
from pgx_like.solvers import connect_four as solver
from pgx_like.solvers import connect_four_levels as levels
from pgx_like.solvers.connect_four_search import Searcher
from pgx_like.solvers.perfect import column_scores
from train.search.policy import batch_of_one

SMALL, FULL = ConnectFour(), ConnectFour(6, 7)
GRID = ".....\n.....\n..O..\n.XXO.\n"


def after(game, moves):
    return read_positions(moves, "test", game)[0][2] if moves else game.start()


def has_line(cells):
    rows, columns = cells.shape
    return any(
        all(
            0 <= r + i * down < rows
            and 0 <= c + i * right < columns
            and cells[r + i * down, c + i * right]
            for i in range(4)
        )
        for r, c in np.ndindex(rows, columns)
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
    )


def test_it_agrees_with_pgx_move_for_move():
    ours, theirs = pgx_like.make("connect-four", rows=6, columns=7), pgx.make("connect_four")
    keys = jax.random.split(jax.random.key(0), 4096)
    a, b = (jax.jit(jax.vmap(env.init))(keys) for env in (ours, theirs))
    steps = [jax.jit(jax.vmap(env.step)) for env in (ours, theirs)]
    swapped = np.asarray(b.current_player) == 1  # Pgx draws lots for who moves first
    results = np.zeros(4096)
    for ply in range(43):
        action = rng.legal_action(np.uint32(ply), a.legal_action_mask)
        a, b = (jax.device_get(f(x, action)) for f, x in zip(steps, (a, b), strict=True))
        for field in ("observation", "legal_action_mask", "terminated"):
            np.testing.assert_array_equal(getattr(a, field), getattr(b, field))
        np.testing.assert_array_equal(a.current_player, b.current_player ^ swapped)
        np.testing.assert_array_equal(
            a.rewards, np.where(swapped[:, None], b.rewards[:, ::-1], b.rewards)
        )
        results += a.rewards[:, 0]
    assert a.terminated.all() and set(results) == {-1, 0, 1}


@pytest.mark.parametrize("size", [(4, 5), (5, 4), (6, 7), (7, 8), (2, 8), (7, 2), (6, 5), (3, 8)])
def test_every_line_counts_to_the_edges_and_none_wraps(size):
    game, generator = ConnectFour(*size), np.random.default_rng(0)
    for cells in generator.random((150, *size)) < generator.uniform(0.2, 0.8, (150, 1, 1)):
        assert game.has_four(game.pack(cells.astype(int)).filled) == has_line(cells)
    position = game.start()
    while not game.is_over(position):
        position = game.apply(
            position, generator.choice(np.flatnonzero(game.legal_action_mask(position)))
        )
        key = np.array([bitboard.to_int(position.mover + position.filled)], np.uint64)
        assert game.pack(game.unpack(position)) == position
        assert (game.legal_action_mask(position) == (game.unpack(position)[0] == 0)).all()
        assert [int(x[0]) for x in game.from_keys(key)] == list(map(bitboard.to_int, position))


def test_a_win_on_the_last_free_cell_is_a_win():
    game = ConnectFour(4, 4)
    full = game.from_keys(levels.reachable(game, game.start(), solver.Limits())[16])
    lines = np.array([has_line(grid == 2) for grid in game.unpack(full)])
    assert lines.any() and not lines.all()
    assert (game.outcome(full).rewards == lines[:, None] * [-1, 1]).all()


@pytest.mark.parametrize("column", [0, -1, 5])
def test_a_full_or_missing_column_loses(column):
    env = pgx_like.make("connect-four")
    state = env.step(env.state_at(after(SMALL, "11112")), column)
    assert state.terminated and state.rewards.tolist() == [1, -1]


def test_the_perfect_player_takes_a_win_at_once_over_a_slower_one():
    # X wins with column 2, and would still win after a move in column 3.
    verdict = api.solve("connect-four", "334455", rows=4, columns=6)
    assert verdict.value == 1 and len(verdict.best) > 2 and verdict.moves in (["2"], ["6"])
    scores = np.asarray(column_scores(SMALL, batch_of_one(after(SMALL, "223344"))))[0]
    assert scores[0] == scores[4] == 14 > scores[1:4].max() > 0


@pytest.mark.parametrize(
    ("flags", "total"), [("--columns 4", 161_029), ("--rows 4 --columns 5", 3_945_711)]
)
def test_small_boards_have_the_published_counts_and_are_drawn(hopjax, flags, total):
    arguments = "connect-four", *flags.split(), "--json"
    assert json.loads(hopjax("count", *arguments).stdout)["total"] == total
    assert json.loads(hopjax("solve", *arguments).stdout)["value"] == 0


def test_the_full_board_has_the_published_counts_by_ply():
    expected = [1, 7, 49, 238, 1120, 4263, 16422, 54859, 184275, 558186, 1662623]
    assert levels.count(FULL, FULL.start(), depth=10)["levels"] == expected


def test_pons_sets_have_their_values_best_columns_and_scores(hopjax, data, tmp_path):
    heading, *rows = (data / "connect_four/pons_moves.tsv").read_text().splitlines()
    rows = [row for row in rows[::5] if row[:5] in ("L3_R1", "L2_R1", "L2_R2")]
    (tmp_path / "p.tsv").write_text("\n".join([heading, *rows]))
    done = hopjax("solve", "connect-four", "p.tsv", "--json")
    for line, row in zip(done.stdout.splitlines(), rows, strict=True):
        answer, (_, moves, score, best) = json.loads(line), row.split()
        discs_to_spare = (44 - len(moves) - len(answer["moves"])) // 2
        assert answer["value"] * discs_to_spare == int(score)
        assert "".join(map(str, answer["best"])) == best


@pytest.mark.parametrize(("size", "value"), [((5, 5), 0), ((4, 6), -1), ((6, 4), 0), ((4, 8), -1)])
def test_empty_boards_have_tromps_values(size, value):
    solution = api.solve("connect-four", rows=size[0], columns=size[1], value_only=size == (4, 8))
    assert solution.value == value and solution.answer.is_finished


@pytest.mark.parametrize("size", [(4, 5), (5, 4), (3, 6)])
@pytest.mark.parametrize("patience", [0, 1000])
def test_compiled_or_not_the_search_scores_as_the_table_of_all_positions_does(
    size, patience, monkeypatch
):
    monkeypatch.setattr(Searcher, "patience", patience)
    monkeypatch.setattr(solver, "SHORT_JOB", np.inf)
    game, generator, positions = ConnectFour(*size), np.random.default_rng(0), []
    for _ in range(6 if patience else 100):
        position = game.start()
        while not game.is_over(position):
            positions += [position] * (int(bitboard.count(position.filled)) > 6 or not patience)
            legal = np.flatnonzero(game.legal_action_mask(position))
            position = game.apply(position, generator.choice(legal))
    table = np.asarray(column_scores(game, jax.tree.map(lambda *x: np.array(x), *positions)))
    for verdict, scores in zip(solver.Solver(game).solve_all(positions), table, strict=True):
        keeps = (np.sign(scores) == np.sign(scores.max())) & (scores != levels.ILLEGAL)
        assert (verdict.value, verdict.best) == (np.sign(scores.max()), [*np.flatnonzero(keeps)])
        assert scores[verdict.lines[0][0]] == scores.max()
        longest = [*np.flatnonzero(scores == scores.max())] if scores.max() < 0 else None
        assert verdict.longest == longest


@pytest.mark.parametrize("size", [(4, 5), (5, 4), (2, 8), (4, 4)])
def test_many_small_boards_get_the_searchs_verdicts_from_a_table(monkeypatch, size):
    game = ConnectFour(*size)
    keys = np.concatenate(levels.reachable(game, game.start(), solver.Limits(), 9)[7:])
    positions = [game.from_keys(key) for key in np.random.default_rng(0).choice(keys, 40)]
    tabled = solver.Solver(game)
    verdicts = list(tabled.solve_all(positions))
    assert not any(searcher._views[-1][alpha_beta.NODES] for searcher in tabled._searchers)
    monkeypatch.setattr(solver, "SMALL_BOARD", 0)
    assert verdicts == list(solver.Solver(game).solve_all(positions))


def test_a_position_past_its_time_is_null_and_the_file_goes_on(hopjax, tmp_path):
    (tmp_path / "p.txt").write_text("8\n17171\n171717\n")
    flags = "solve", "connect-four", "p.txt", "--rows", 7, "--columns", 8, "--seconds", 0.2
    done = hopjax(*flags, "--json")
    hard, _, won = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1 and "--seconds" in hard["reason"]
    assert (hard["value"], hard["best"], hard["moves"], won["value"]) == (None, None, None, 1)
    done = hopjax(*flags, "--name", 3, "--value-only", "--json")
    assert done.returncode == 0 and json.loads(done.stdout)["best"] is None
    done = hopjax(*flags, "--memory-gb", 1e-4)
    assert done.returncode == 1 and done.stdout.count("--memory-gb") == 3


def test_a_lost_position_names_the_columns_that_hold_out_longest(hopjax, tmp_path):
    (tmp_path / "p.txt").write_text("33442")
    flags = "solve", "connect-four", "p.txt", "--rows", 4, "--columns", 6
    assert "(O loses). Columns that hold out longest: 1 2 3 4 5 6\n" in hopjax(*flags).stdout


def test_late_moves_are_judged_as_the_table_judges_them(monkeypatch):
    monkeypatch.setattr(solver, "SMALL_BOARD", 0)  # so that it searches
    generator, positions, columns = np.random.default_rng(0), [], []
    for _ in range(50):
        position = SMALL.start()
        while not SMALL.is_over(position):
            positions.append(position)
            columns.append(generator.choice(np.flatnonzero(SMALL.legal_action_mask(position))))
            position = SMALL.apply(position, columns[-1])
    batch = jax.tree.map(lambda *x: np.array(x), *positions)
    values = np.sign(column_scores(SMALL, batch))
    found = solver.late_mistakes(SMALL, batch, np.array(columns), 100)
    assert len(found) == len(columns)
    assert found.sum() == (values[range(len(columns)), columns] < values.max(axis=1)).sum() > 50
    assert len(solver.late_mistakes(SMALL, batch, np.array(columns), 1e-9)) < len(columns)


def test_positions_solved_together_get_the_verdicts_that_they_get_alone():
    generator, positions = np.random.default_rng(2), []
    for _ in range(4):
        position = SMALL.start()
        while not SMALL.is_over(position):
            legal = np.flatnonzero(SMALL.legal_action_mask(position))
            position = SMALL.apply(position, generator.choice(legal))
            positions += [position] * (int(bitboard.count(position.filled)) > 6)
    solve = solver.Solver(SMALL)
    together = list(solve.solve_all(positions * 2))
    assert together == [solve.solve(position) for position in positions] * 2
    assert {verdict.value for verdict in together} == {-1, 0, 1}


@pytest.mark.parametrize("game", [SMALL, FULL, ConnectFour(7, 8)])
def test_the_solver_agrees_with_plain_negamax(game):
    @cache
    def scores(position):
        free, found = game.time_limit - int(bitboard.count(position.filled)), {}
        for column in np.flatnonzero(game.legal_action_mask(position)).tolist():
            child = game.apply(position, column)
            outcome = game.outcome(child)
            found[column] = (
                free * outcome.won if outcome.terminated else -max(scores(child).values())
            )
        return found

    def threatens(position):
        legal = np.flatnonzero(game.legal_action_mask(position))
        return any(game.outcome(game.apply(position, column)).won for column in legal)

    generator, values = np.random.default_rng(1), set()
    for _ in range(12):
        position = game.start()
        while bitboard.count(position.filled) < game.time_limit - 7:
            legal = np.flatnonzero(game.legal_action_mask(position))
            options = [p for c in legal if not game.is_over(p := game.apply(position, c))]
            calm = [p for p in options if not threatens(p)] or options
            position = calm[generator.integers(len(calm))] if calm else game.start()
        verdict, truth = solver.Solver(game).solve(position), scores(position)
        assert verdict.value == np.sign(max(truth.values()))
        assert verdict.best == [c for c, x in truth.items() if np.sign(x) == verdict.value]
        assert truth[verdict.lines[0][0]] == max(truth.values())
        if game == SMALL:
            table = np.asarray(column_scores(game, batch_of_one(position)))[0]
            assert {c: table[c] for c in truth} == truth
        values.add(verdict.value)
    assert len(values) > 1


@pytest.mark.parametrize(
    "command", ["solve connect-four", "count connect-four", "match random random"]
)
def test_every_answer_states_its_size(hopjax, command):
    flags = *command.split(), "--rows", 3, "--columns", 4
    assert "3 rows, 4 columns" in hopjax(*flags).stdout
    assert json.loads(hopjax(*flags, "--json").stdout).items() >= {("rows", 3), ("columns", 4)}


def test_a_short_search_proves_exactly_the_results_that_are_near():
    generator, proved = np.random.default_rng(3), 0
    for _ in range(40):
        position = SMALL.start()
        while not SMALL.is_over(position):
            exact = np.asarray(column_scores(SMALL, batch_of_one(position)))[0].astype(int)
            moves_to_end = 21 - bitboard.count(position.filled) - abs(exact)
            is_near = (moves_to_end <= solver.SHORT_SEARCH) | (exact == solver.ILLEGAL)
            assert (solver.Solver(SMALL).short_scores(position) == exact * is_near).all()
            proved += (is_near & (moves_to_end > 5) & (exact != 0)).sum()
            position = SMALL.apply(position, generator.choice(np.flatnonzero(exact > -100)))
    assert proved > 50


def test_what_is_too_large_is_refused_at_once(refusal, tmp_path):
    size = "--rows", 6, "--columns", 7
    assert "--depth" in refusal("count", "connect-four", *size)
    assert "too large" in refusal("match", "random", "perfect", *size)
    assert "too large" in refusal(
        "play", "connect-four", "--opponent", "perfect", "--rows", 7, "--columns", 7
    )
    assert "--rows must be from 2 to 7" in refusal("solve", "connect-four", "--rows", 0)


def test_a_finished_game_has_a_value_and_no_best_column():
    assert api.solve("connect-four", "1212121", rows=4, columns=5).to_json() == {
        "name": "1",
        "rows": 4,
        "columns": 5,
        "value": -1,
        "best": [],
        "moves": [],
    }


def test_the_picture_has_a_disc_for_every_move():
    solution = api.solve("connect-four", "# <a&b>\n3324", rows=4, columns=5)
    picture = ElementTree.fromstring(solution.to_svg())
    assert len(picture.findall(".//*[@class='disc']")) == 4 + len(solution.moves)
    assert picture[0].text == "<a&b>"

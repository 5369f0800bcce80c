"""Runs' pages in headless Chromium. A game of your own is named after its run: RUN=FILE.py:Class"""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import tyro
from playwright.sync_api import sync_playwright

import hopjax
from hopjax import games
from hopjax.web import any_game, layout
from hopjax.web.translation import Translation
from pgx_like.blocks import at
from pgx_like.opponent import without_opponent
from pgx_like.random_games import some_moves
from pgx_like.registry import entry_for
from train.evaluate import evaluate
from train.scoring import elo

PLAY = """async (most) => {
  const { session } = await import("hopjax/main.js");
  const ready = performance.now();
  let [longest, frozen, last, found] = [0, 0, ready, 0];
  setInterval(() => {
    frozen = Math.max(frozen, performance.now() - last);
    last = performance.now();
  });
  const timed = async (work) => {
    const began = performance.now();
    await work();
    longest = Math.max(longest, performance.now() - began);
  };
  const pause = () => new Promise((resume) => setTimeout(resume, 5));
  const choose = (id, index) => {
    document.getElementById(id).selectedIndex = index;
    document.getElementById(id).dispatchEvent(new Event("change"));
  };
  const OPEN = ".movable, .tapped, .target, .free, #moves [aria-disabled=false]";
  const clickAny = (selector) => {
    const all = document.querySelectorAll(selector);
    all[Math.floor(Math.random() * all.length)]?.click();
  };
  const puzzles = document.getElementById("puzzle")?.length;
  for (let i = 0; i < puzzles; i++) {
    choose("puzzle", i);
    await timed(async () => (found += !!(await session.hint())));
    await pause();
  }
  if (puzzles === undefined) choose("strength", 4);
  while (!session.isOver && session.history.length < (puzzles ? 20 : most)) {
    const { length } = session.history;
    await timed(async () => {
      if (session.mayMove) clickAny(OPEN);
      else while (session.history.length === length) await pause();
    });
    await pause();
  }
  const hints = puzzles ? `; hints for ${found} of ${puzzles} starts` : "";
  const ms = (x) => `${Math.round(x)} ms`;
  const end = `${session.history.length - 1} moves, ${session.isOver ? "over" : "not over"}`;
  return `ready in ${ms(ready)}; slowest ${ms(longest)}; worst stall ${ms(frozen)}${hints}; ${end}`;
}"""
CALL = """async (calls) => {
  const { functions } = (await import("hopjax/main.js")).session.rules;
  const lists = ([name, ...given]) => functions[name](...given).map((x) => Array.from(x, String));
  return JSON.stringify(JSON.parse(calls).map(lists));
}"""
MEET = """async ([levels, games]) => {
  const { agent, rules } = (await import("hopjax/main.js")).session;
  const { choose } = await import("hopjax/versus.js");
  const any = (all) => all[Math.floor(Math.random() * all.length)];
  const scripted = (position) => {
    const options = agent.value(position);
    const safe = options.filter((x) => x.proved !== -1);
    return (options.find((x) => x.proved === 1) ?? any(safe.length ? safe : options)).move;
  };
  const searched = (position, level) => {
    for (const search = choose(agent, position, level); ; ) {
      const { done, value } = search.next();
      if (done) return value;
    }
  };
  let [score, lines] = [0, new Set()];
  for (let i = 0; i < games; i++) {
    let [position, line] = [rules.start("0"), ""];
    while (!rules.isOver(position)) {
      const level = levels[rules.player(position)];
      const move = level < 0 ? scripted(position) : searched(position, level);
      [position, line] = [rules.apply(position, move), `${line} ${move.name}`];
    }
    score += 1 - (rules.win(position)?.player ?? 0.5);
    lines.add(line);
  }
  return [score / games, lines.size];
}"""


def opened(runs: list[str]) -> Iterator[tuple[Any, Any]]:
    """Each one's policy, and its page."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for number, (run, _, game) in enumerate(run.partition("=") for run in runs):
            file, policy = (
                Path(folder, f"{number}.html"),
                hopjax.load(run, game=games.own(game or None)),
            )
            began, text = time.perf_counter(), hopjax.page(policy)
            print(f"{run}: {len(text) / 1e6:.1f} MB, made in {time.perf_counter() - began:.1f} s")
            file.write_text(text, "utf-8")
            (tab := browser.new_page()).goto(file.as_uri())
            tab.wait_for_selector("#controls")
            yield policy, tab
            tab.close()


def require_parity(policy: Any, tab: Any, count: int) -> None:
    """Of the rules and the scores, on positions from random games."""

    def run(calls: list[Any]) -> list[Any]:
        lists = [[name, *(np.ravel(x).tolist() for x in given)] for name, *given in calls]
        found = json.loads(tab.evaluate(CALL, json.dumps(lists)))
        return [[np.array(x, float) for x in results] for results in found]

    moves = some_moves(game := without_opponent(policy.game), layout.MOVES)[:2]
    chosen = np.linspace(0, len(moves[1]) - 1, count, dtype=int)
    assert Translation(policy, any_game.appearance(game)).check(*at(moves, chosen), run)


def play(runs: list[str], /, positions: int = 500, moves: int = 400) -> None:
    """Its size; a game by random clicks, against the highest level; and parity with Python."""
    for policy, tab in opened(runs):
        print(f"  {tab.evaluate(PLAY, moves)}", flush=True)
        if not entry_for(policy.game.rules).tables:
            require_parity(policy, tab, positions)
            print(f"  agrees with Python on {positions} positions", flush=True)


def levels(run: str, /, games: int = 200, top_games: int = 40) -> None:
    """Their Elo, as `rank` fits it, above a player that takes wins and blocks threats."""
    for _, tab in opened([run]):
        meetings = []
        for a, b in [*pairwise(range(-1, 5)), (-1, 1)]:
            for pair in (a, b), (b, a):
                count = (top_games if b == 4 else games) // 2
                score, distinct = tab.evaluate(MEET, [pair, count])
                print(
                    f"  {pair}: {score:.0%} for the first, in {distinct} distinct games of {count}"
                )
                meetings.append(elo.Meeting(pair[0] + 1, pair[1] + 1, score, distinct))
        ratings = elo.fit(6, meetings)
        print(f"  Elo: {np.round(ratings.elo[1:] - ratings.elo[0], -1)}")


def rounding(run: str, /, games: int = 1000) -> None:
    """What a page's rounded weights cost in a game of one, by the mean return with no search."""
    for policy, _ in opened([run]):
        rounded = Translation(policy, any_game.appearance(policy.game)).params
        for params in policy.params, rounded:
            report = evaluate(replace(policy, params=params), games)
            print(f"  {report['mean_return']:,.0f} ± {report['return_standard_error']:,.0f}")


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({f.__name__: f for f in (play, levels, rounding)})

"""A run's page in headless Chromium: its size, how soon it is ready, and how long it thinks."""

import shutil
import tempfile
from pathlib import Path

import tyro
from playwright.sync_api import sync_playwright
from processes import hopjax

PLAY = """async () => {
  const { session } = await import("hopjax/main.js");
  const ready = performance.now();
  let [longest, frozen, last] = [0, 0, ready];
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
  const puzzles = document.getElementById("puzzle");
  let found = 0;
  if (puzzles) {
    for (let i = 0; i < puzzles.length; i++) {
      puzzles.selectedIndex = i;
      puzzles.dispatchEvent(new Event("change"));
      await timed(async () => (found += !!(await session.hint())));
      await pause();
    }
  } else {
    document.getElementById("strength").value = "search";
    while (!session.isOver) {
      if (session.isVisitorsTurn) session.play(session.choose("greedy").next().value);
      await timed(async () => {
        while (!session.isVisitorsTurn && !session.isOver) await pause();
      });
    }
  }
  const hints = puzzles ? `; hints for ${found} of ${puzzles.length} starts` : "";
  const ms = (x) => `${Math.round(x)} ms`;
  return `ready in ${ms(ready)}; slowest ${ms(longest)}; worst stall ${ms(frozen)}${hints}`;
}"""


def main(runs: list[Path], /) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for number, run in enumerate(runs):
            file, tab = Path(folder, f"{number}.html"), browser.new_page()
            seconds = hopjax("export", run.resolve(), "--out", file).seconds
            tab.goto(file.as_uri())
            size = file.stat().st_size / 1e6
            print(f"{run}: {size:.2f} MB, written in {seconds:.1f} s; {tab.evaluate(PLAY)}")
            tab.close()


if __name__ == "__main__":
    tyro.cli(main)

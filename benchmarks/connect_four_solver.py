"""`hopjax solve connect-four` on Pascal Pons's test sets, with every answer checked."""

import json
import tempfile
from pathlib import Path

import numpy as np
import tyro
from processes import hopjax

JOBS = {
    "L3_R1, L2_R1, L2_R2 and L1_R1": (("L3_R1", "L2_R1", "L2_R2", "L1_R1"), 500, 2.5),
    "L1_R2": (("L1_R2",), 100, 6.9),
    "L1_R3": (("L1_R3",), 10, 52),
}
"""The sets, how many of each, and the seconds that Pons's C++ took for their values on one core."""


def main(positions: Path, /, hardest: int = 100) -> None:
    """`positions` is a table of set, moves, score and best. `hardest` more of L1_R3 are tried."""
    rows = [line.split("\t") for line in positions.read_text().splitlines()[1:]]
    with tempfile.TemporaryDirectory() as cache:

        def solve(chosen: list[list[str]], *flags: str, is_cold: bool = False) -> str:
            (path := Path(cache, "positions.txt")).write_text("\n".join(row[1] for row in chosen))
            flags = "--rows", "6", "--columns", "7", "--json", *flags
            done = hopjax("solve", "connect-four", path, *flags, cache=None if is_cold else cache)
            answers = [json.loads(line) for line in done.output.splitlines()]
            for answer, (_, moves, score, best) in zip(answers, chosen, strict=True):
                assert answer["value"] in (None, np.sign(int(score))), moves
                assert answer["best"] in (None, list(map(int, best))), moves
                if answer["moves"]:
                    spare = (44 - len(moves) - len(answer["moves"])) // 2
                    assert answer["value"] * spare == int(score), moves
            finished = sum("reason" not in answer for answer in answers)
            return f"{done}, {finished} of {len(chosen)} finished"

        def first(count: int, *sets: str) -> list[list[str]]:
            return [row for name in sets for row in [x for x in rows if x[0] == name][:count]]

        for name in ("L3_R1", "L2_R2"):
            print(
                f"One of {name}, whole answer, empty caches:", solve(first(1, name), is_cold=True)
            )
        print("One of L1_R2, empty caches:", solve(first(1, "L1_R2"), "--value-only"))
        for title, (sets, count, theirs) in JOBS.items():
            chosen = first(count, *sets)
            print(f"{title}: values {solve(chosen, '--value-only')} (C++: {theirs} s)")
            print(f"{title}: whole answers {solve(chosen)}", flush=True)
        print("L1_R3: values", solve(first(hardest, "L1_R3"), "--value-only"))


if __name__ == "__main__":
    tyro.cli(main)

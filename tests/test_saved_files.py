"""Files as people save them read the same as clean ones, in every game."""

from pathlib import Path

import pytest

BOARDS = {
    "solitaire": ("solitaire", "  ...\n  .X.\n...X...\n.......\n.......\n  ...\n  ...\n"),
    "jumpin": ("jumpin", ".V...\n.V...\nBM...\n...HH\n....M\n"),
    "a grid": ("connect-four", ".....\n..O..\n.XX..\nOXO..\n"),
    "columns": ("connect-four", "3324\n"),
}


def by_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


HABITS = {
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "no last line end": str.rstrip,
    "a BOM": lambda text: "\ufeff" + text,
    "tabs between cells": by_line(lambda line: "\t".join(line).replace(" ", "")),
    "a tab before each line": by_line(lambda line: "\t" + line),
    "trailing spaces": by_line(lambda line: line + "  \t "),
    "blank lines around": lambda text: f"\n \n{text}\n\n",
    "blank lines between": by_line(lambda line: line + "\n"),
    "a title": lambda text: "Where I got stuck\n" + text,
    "a numbered title": lambda text: "Level 3\n\n" + text,
    "lower case": str.lower,
    "a code fence": lambda text: f"```text\n{text}```\n",
    "a tilde fence": lambda text: f"~~~\n{text}~~~\n",
    "all at once": lambda x: f"\ufeffMy puzzles\n\n```\n{x.lower()}```\n".replace("\n", " \r\n"),
}


@pytest.mark.parametrize("board", BOARDS)
def test_a_saved_file_gives_the_same_answers_as_a_clean_one(hopjax, board):
    game, one = BOARDS[board]

    def solve(text):
        Path("boards.txt").write_bytes(text.encode())
        done = hopjax("solve", game, "boards.txt", "--json", *["--rows", 4] * (board == "columns"))
        return done.stdout + done.stderr

    for copies in (1, 2):
        clean = "\n".join([one] * copies)
        expected = solve(clean)
        assert expected.count('"moves": ["') == copies
        for habit, save in HABITS.items():
            assert solve(save(clean)) == expected, habit

"""Inputs for `everything.py`, drawn from a seed that no tuning used."""

import random
from itertools import combinations
from pathlib import Path

import plain
from processes import HERE, hopjax

SEED = 2027
GAMES = {
    "cube": f"{HERE.parent}/examples/cube.py:Cube",
    "fifteen": f"{HERE.parent}/examples/fifteen.py:Fifteen",
    "lights": f"{HERE.parent}/examples/lights_out.py:LightsOut",
    "noughts": f"{HERE.parent}/examples/tic_tac_toe.py:TicTacToe",
    "2048": f"{HERE.parent}/examples/twenty48.py:Twenty48",
    "dots": f"{HERE}/more_games.py:DotsAndBoxes",
    "pig": f"{HERE}/more_games.py:Pig",
    "hex": "pgx:hex",
    "yavalath": "ludax:yavalath",
}
"""As `--game` takes them. `write` makes a run of each, by its name."""


def solitaire(count: int, most_pegs: int) -> str:
    """Boards that can be won: jumps unplayed at random from the goal."""
    chance, boards = random.Random(SEED), []
    for _ in range(count):
        board = 1 << 24
        for _ in range(chance.randrange(1, most_pegs)):
            undone = [board ^ a ^ b ^ c for a, b, c in plain.JUMPS if board & (a | b | c) == c]
            board = chance.choice(undone or [board])
        cells = [".O"[board >> i & 1] if divmod(i, 7) in plain.HOLES else "~" for i in range(49)]
        boards.append("".join("".join(cells[i : i + 7]) + "\n" for i in range(0, 49, 7)))
    return "\n".join(boards)


def connect_four(count: int, rows: int, columns: int, plies: int) -> str:
    """Unfinished random games, in which nobody could yet win at once."""
    chance, game, lines = random.Random(SEED), plain.Discs(rows, columns), []
    while len(lines) < count:
        position, line = (0, 0), ""
        while len(line) < plies:
            free = [i for i, top in enumerate(game.tops) if not position[1] & top]
            chance.shuffle(free)
            for column in free:
                after = game.after(position, column)
                if not any(game.has_four(a ^ b) for a, b in [after, *game.children(after)]):
                    position, line = after, line + str(column + 1)
                    break
            else:
                break
        lines += [line] * (len(line) == plies)
    return "\n".join(lines) + "\n"


def scrambles(count: int, turns: int = 9) -> str:
    """Of three faces, so that they suit the small cube too."""
    chance = random.Random(SEED)
    lines = ([chance.choice("URF") for _ in range(turns)] for _ in range(count))
    return "".join(" ".join(line) + "\n" for line in lines)


def fifteens(count: int) -> str:
    """Shuffled boards that can be solved: the blank's row decides the parity of the tiles."""
    chance, boards = random.Random(SEED), []
    while len(boards) < count:
        tiles = chance.sample(range(16), 16)
        swaps = sum(a > b > 0 for a, b in combinations(tiles, 2))
        boards += [" ".join(map(str, tiles))] * ((swaps + tiles.index(0) // 4) % 2)
    return "\n".join(boards) + "\n"


def tiles(count: int) -> str:
    """Boards of 2048."""
    chance, values = random.Random(SEED), ["0"] * 6 + [str(2**n) for n in range(1, 11)]
    return "".join(" ".join(chance.choices(values, k=16)) + "\n" for _ in range(count))


def write(folder: Path) -> None:
    """Files of positions, named for their size; and runs and exports, to evaluate."""
    folder.mkdir(parents=True, exist_ok=True)
    for count in (1, 100, 1000, 10_000):
        (folder / f"pegs{count}").write_text(solitaire(count, most_pegs=18))
    for count in (1, 100, 1000):
        (folder / f"small{count}").write_text(connect_four(count, 4, 5, plies=6))
        (folder / f"late{count}").write_text(connect_four(count, 6, 7, plies=28))
    for count in (1, 10, 100, 1000):
        for make in scrambles, fifteens, tiles:
            (folder / f"{make.__name__}{count}").write_text(make(count))
    (folder / "early").write_text(connect_four(1, 6, 7, plies=6))
    table = "train-qtable --game connect-four --opponent random --episodes"
    commands = {
        "puzzles1": f"generate --seed {SEED} --length 20 --out",
        "puzzles30": f"generate --seed {SEED} --length 2 --max-length 20 --count 30 --out",
        "puzzles300": f"generate --seed {SEED} --length 2 --max-length 20 --count 300 --out",
        "dqn": f"train-dqn --seed {SEED} --run-dir",
        "agent.pt": f"export {folder}/dqn --out",
        "puzzler": f"train-qtable --puzzles {folder}/puzzles30 --run-dir",
        "table": f"{table} 4000 --num-envs 256 --run-dir",
        "table10": f"{table} 1000000 --run-dir",
        "strategy": "train-dqn --game jumpin --preset general --schedule-steps 300000 --run-dir",
        "four": "train-selfplay --rows 6 --columns 7 --schedule-steps 500000 --run-dir",
        "table.gz": f"export {folder}/table --out",
        "table10.gz": f"export {folder}/table10 --out",
    }
    commands |= {name: f"train --game {x} --minutes 1 --run-dir" for name, x in GAMES.items()}
    for name, command in commands.items():
        if not (folder / name).exists():
            assert hopjax(*command.split(), folder / name).exit_code == 0, command

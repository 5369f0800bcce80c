"""Inputs for `everything.py`, drawn from a seed that no tuning used."""

import random
from pathlib import Path

import plain
from processes import hopjax

SEED = 2027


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


def write(folder: Path) -> None:
    """Files of positions, named for their size; and runs and exports, to evaluate."""
    folder.mkdir(parents=True, exist_ok=True)
    for count in (1, 100, 1000, 10_000):
        (folder / f"pegs{count}").write_text(solitaire(count, most_pegs=18))
    for count in (1, 100, 1000):
        (folder / f"small{count}").write_text(connect_four(count, 4, 5, plies=6))
        (folder / f"late{count}").write_text(connect_four(count, 6, 7, plies=28))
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
    for name, command in commands.items():
        if not (folder / name).exists():
            assert hopjax(*command.split(), folder / name).exit_code == 0, command

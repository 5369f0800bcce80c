// An interpreter of the rules' tables. A position is a string with a symbol for each cell.

export const EMPTY = ".";

/** Whether each cell of the pattern holds one of the symbols that it lists. */
export function matches(pattern, position) {
  for (const [cell, symbols] of pattern) if (!symbols.includes(position[cell])) return false;
  return true;
}

/** The position with each [cell, symbol] written into it. */
export function write(position, changes) {
  for (const [cell, symbol] of changes) {
    position = position.slice(0, cell) + symbol + position.slice(cell + 1);
  }
  return position;
}

export class Rules {
  constructor(tables) {
    Object.assign(this, { players: "", slots: [] }, tables);
  }

  /** Who is to move: 0, or in a game of two, perhaps 1. */
  player(position) {
    return Math.max(this.players.indexOf(position.at(-1)), 0);
  }

  /** The legal moves of an unfinished game. */
  legalMoves(position) {
    return this.moves.filter((move) => matches(move.needs, position));
  }

  apply(position, move) {
    return write(position, move.sets);
  }

  /** The entry of `wins` that the position matches, if any. */
  win(position) {
    return this.wins.find((win) => matches(win.needs, position));
  }

  isOver(position) {
    const end = this.ends_at;
    if (end && position.split(end.symbol).length - 1 <= end.count) return true;
    return !!this.win(position) || !this.moves.some((move) => matches(move.needs, position));
  }

  /** The move's place among a model's outputs. */
  action(position, move) {
    return move.action + (move.stride ? move.stride * this.slot(position, move.from[0]) : 0);
  }

  /** For each group of `slots`, the cells of its pieces, in order. */
  filledSlots(position) {
    return this.slots.map(({ order }) =>
      order.filter(([cell, symbol]) => position[cell] === symbol).map(([cell]) => cell),
    );
  }

  /** How many pieces of its group come before the one on this cell. */
  slot(position, cell) {
    return Math.max(...this.filledSlots(position).map((cells) => cells.indexOf(cell)));
  }

  /** The piece that covers a cell, as {name, symbols, cells}, if any. */
  pieceAt(position, cell) {
    for (const { name, symbols, places } of this.pieces) {
      const isHere = (cells) => cells.every((each, i) => position[each] === symbols[i]);
      const cells = places.find((cells) => cells.includes(cell) && isHere(cells));
      if (cells) return { name, symbols, cells };
    }
  }

  /** A network's input, by the layout that the file has under `observation`. */
  observe(layout, position) {
    const inputs = new Float32Array(layout.shape.reduce((a, b) => a * b));
    for (const { needs, ones, stride } of layout.inputs) {
      if (!matches(needs, position)) continue;
      const shift = stride ? stride * this.slot(position, needs[0][0]) : 0;
      for (const index of ones) inputs[index + shift] = 1;
    }
    return inputs;
  }
}

// A built-in game as the page uses it. `translated.js` gives any other game the same methods.

import { Agent } from "./agent.js";
import { EMPTY, matches, Rules } from "./rules.js";

class TableRules extends Rules {
  /** A start from its number; or from the position itself, if that could be set up. */
  start(name) {
    if (/^\d+$/.test(name)) return this.starts[name]?.position;
    const isSound =
      !this.players &&
      name.length === this.cells.length &&
      [...name].every((symbol, cell) => symbol === EMPTY || this.pieceAt(name, cell));
    return isSound && !this.overfull(name) ? name : undefined;
  }

  /** Any group of `slots` that has too many pieces. */
  overfull(position) {
    return this.slots.find(({ count }, i) => this.filledSlots(position)[i].length > count);
  }

  /** The legal moves, each with the cells that it goes `from` and `to`, where it has such. */
  movesOnBoard(position) {
    return this.legalMoves(position);
  }

  step(position, move) {
    return { position: this.apply(position, move), reward: 0 };
  }

  symbols(position) {
    return position;
  }

  /** Draws a piece in an SVG group, if the symbol stands for one. */
  paint(symbol) {
    return this.shapes[symbol] && ((group) => (group.innerHTML = this.shapes[symbol]));
  }

  aside() {
    return "";
  }

  winningCells(position) {
    const wins = this.players ? this.wins.filter((win) => matches(win.needs, position)) : [];
    return wins.flatMap((win) => win.needs.map(([cell]) => cell));
  }

  /** Why a finished game is over. */
  reason(position) {
    if (this.players) return this.win(position) ? "with four in a row" : "as the board is full";
    const left = this.ends_at && position.split(this.ends_at.symbol).length - 1;
    if (left <= this.ends_at?.count) return "as what is left is not on the finish";
    return "as no move is left";
  }
}

export function fromTables(file) {
  const { starts = file.rules.starts, shapes } = file.page;
  const rules = new TableRules({ ...file.rules, starts, shapes, canSetUp: true, hasGoal: true });
  return Object.assign(new Agent(file), { rules });
}

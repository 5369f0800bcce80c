// From the visitor's clicks, drags, keys and swipes to moves; or to a reason why there is none.

import { endsOf, targetOf } from "./board.js";

/** In cells: how far from its place a piece may be dropped. */
const NEAR = 0.75;
/** With up to so many moves, each keeps its button while it is not legal. */
const FEW = 12;

export class Mover {
  constructor(session, buttons) {
    Object.assign(this, { session, buttons, rules: session.rules });
    const { board } = session;
    board.onPick = (cell) => (session.isSettingUp ? session.toggle(cell) : this.pick(cell));
    board.canDrag = (cell) => this.movesFrom(cell)[0]?.from[0];
    board.onLift = (cell) => this.choose(cell);
    board.onDrop = (cell, right, down) => this.drop(cell, right, down);
    if (this.rules.clicks === "keys") board.listenForDirections((way) => this.slide(way));
  }

  get moves() {
    return this.session.mayMove ? this.rules.movesOnBoard(this.session.position) : [];
  }

  movesFrom(cell) {
    return this.moves.filter((move) => move.from.includes(cell));
  }

  /** The same move, with its cells. */
  onBoard(position, move) {
    return move.needs
      ? move
      : this.rules.movesOnBoard(position).find((x) => x.action === move.action);
  }

  /** By the cells to click, if there are any, as the arrows show it. */
  name(move) {
    const { cells } = this.rules;
    if (!move.to.length || (move.needs && !move.from.length)) return move.name;
    const ends = move.from.length ? endsOf(move) : move.to;
    return ends.map((cell) => cells[cell].name).join("-");
  }

  reset() {
    [this.chosen, this.choices] = [undefined, []];
  }

  marks() {
    const [moves, own] = [this.moves, this.movesFrom(this.chosen)];
    const placed = moves.filter((move) => !move.from.length && move.to.length);
    // Where every empty cell will do, marks would only be in the way.
    const isPlain = placed.length > this.rules.cells.length / 4 && !this.session.page.columns;
    return {
      [this.session.page.taps ? "tapped" : "movable"]: moves.flatMap((move) => move.from),
      chosen: own[0]?.from ?? [],
      [isPlain ? "free" : "target"]: [...own, ...placed].map(targetOf),
    };
  }

  pick(cell) {
    const { session, rules } = this;
    const isThere = (to) =>
      session.page.columns ? rules.cells[to].x === rules.cells[cell].x : to === cell;
    const isOpen = (move) =>
      move.to.length && (!move.from.length || move.from.includes(this.chosen));
    const found = this.moves.filter((move) => isOpen(move) && isThere(targetOf(move)));
    if (found.length) return this.playOneOf(found);
    const own = this.movesFrom(cell);
    if (session.page.taps && own.length === 1) return session.play(own[0]);
    if (!session.mayMove) return session.say(session.describe());
    const isHinted = session.hinted?.move.from.includes(cell);
    if (own.length)
      return this.choose(own[0].from.includes(this.chosen) && !isHinted ? undefined : cell);
    if (this.chosen !== undefined && !rules.pieceAt(session.position, cell))
      return this.choose(this.chosen, "Not there. ");
    this.choose(undefined);
    session.say(this.refusal(cell));
  }

  refusal(cell) {
    const { session, rules, moves } = this;
    const [piece, name] = [rules.pieceAt(session.position, cell), rules.cells[cell].name];
    if (!moves.some((move) => move.to.length)) return "Choose a move below the board.";
    if (!moves.some((move) => move.from.length))
      return session.page.columns ? "That column is full." : `You cannot play on ${name}.`;
    return piece
      ? `The ${piece.name} on ${name} cannot move.`
      : "Pick a piece, then where it goes.";
  }

  choose(cell, preface = "") {
    const { session, rules } = this;
    session.takeOver?.();
    [this.chosen, this.choices] = [cell, []];
    const targets = new Set(this.movesFrom(cell).map((move) => rules.cells[targetOf(move)].name));
    const where = [...targets].join(" or ");
    session.say(
      where ? `${preface}${rules.cells[cell].name} can go to ${where}.` : session.describe(),
    );
    session.draw();
  }

  /** A long piece may be dragged as far as it moves, or until the pointer is on the mark. */
  drop(cell, right, down) {
    const { cells } = this.rules;
    const miss = (a, b) =>
      Math.hypot(cells[b].x - cells[a].x - right, cells[b].y - cells[a].y - down);
    const cost = (move) =>
      Math.min(miss(move.from[0], move.to[0]), miss(cell, targetOf(move)) + 0.2);
    const own = this.movesFrom(cell);
    const least = Math.min(NEAR, Math.hypot(right, down), ...own.map(cost));
    const found = own.filter((move) => cost(move) === least);
    if (found.length) this.playOneOf(found);
    else this.choose(cell, "Not there. ");
  }

  slide(way) {
    const move = this.moves.find(({ name }) => name.toLowerCase() === way);
    if (move) this.session.play(move);
    else if (this.session.mayMove) this.session.say(`Nothing moves ${way}.`);
  }

  playOneOf(moves) {
    if (moves.length === 1) return this.session.play(moves[0]);
    this.choices = moves;
    this.session.say("Choose which, below the board.");
    this.session.draw();
  }

  /** One for each move that no cell stands for. The focus stays with its name. */
  showButtons() {
    const focused =
      this.buttons.contains(document.activeElement) && document.activeElement.textContent;
    const legal = [...this.choices, ...this.moves.filter((move) => !move.to.length)];
    const { clicks, moves: every } = this.rules;
    const keepsPlaces = ["", "keys"].includes(clicks) && every.length <= FEW;
    const made = (keepsPlaces ? every : legal).map((move) => {
      const isLegal = legal.some(({ action }) => action === move.action);
      const button = document.createElement("button");
      button.textContent = move.name;
      button.className = move.action === this.session.hinted?.move.action ? "primary" : "";
      button.ariaDisabled = !isLegal;
      button.onclick = () => isLegal && this.session.play(move);
      return button;
    });
    this.buttons.replaceChildren(...made);
    if (focused) (made.find((x) => x.textContent === focused) ?? made[0])?.focus();
  }
}

// A puzzle: choosing and moving pieces, hints, watching the agent, and setting up a position.

import { endsOf, targetOf } from "./board.js";
import { EMPTY, write } from "./rules.js";
import { winningLine } from "./search.js";
import { byId, Session } from "./session.js";

const WATCH_MS = 450;

export class Puzzle extends Session {
  constructor(agent, page) {
    super(agent, page);
    /** For each position on a line that was played out to a win, the rest of that line. */
    this.lines = new Map();
    const starts = page.starts ?? this.rules.starts;
    byId("puzzle").append(...starts.map(({ name }) => new Option(name)));
    byId("puzzle").onchange = ({ target }) => this.begin(starts[target.selectedIndex].position);
    byId("piece").append(...this.rules.pieces.map(({ name }) => new Option(name)));
    byId("undo").onclick = () => this.undo(1);
    byId("hint").onclick = () => this.hint();
    byId("watch").onclick = () => (this.isWatching ? this.changed() : this.watch());
    byId("setup").onclick = () => this.setUp(!this.isSettingUp);
    byId("clear").onclick = () => this.beginOwn(EMPTY.repeat(this.position.length));
    this.board.canDrag = (cell) => this.movesFrom(cell)[0]?.from[0];
    this.begin(starts[0].position);
  }

  get legalMoves() {
    return this.isSettingUp || this.isOver ? [] : this.rules.legalMoves(this.position);
  }

  movesFrom(cell) {
    return this.legalMoves.filter((move) => move.from.includes(cell));
  }

  /** A second click puts a piece down again, but a drag never does. */
  pick(cell, isDrag) {
    if (this.isSettingUp) return this.toggle(cell);
    const moves = this.movesFrom(this.chosen);
    const dragged = (move) => move.to[move.from.indexOf(this.chosen)];
    const move = moves.find((move) => (isDrag ? dragged(move) : targetOf(move)) === cell);
    if (move) return this.play(move);
    if (this.isWatching) this.changed(); // the visitor takes over
    const isAgain = moves[0]?.from.includes(cell) && !isDrag;
    this.chosen = this.movesFrom(cell).length && !isAgain ? cell : undefined;
    const [piece, name] = [
      this.rules.pieceAt(this.position, cell),
      (cell) => this.rules.cells[cell].name,
    ];
    const targets = this.movesFrom(this.chosen).map(targetOf).map(name);
    if (targets.length) this.say(`${name(cell)} can go to ${targets.join(" or ")}.`);
    else if (piece && !isAgain && !this.isOver)
      this.say(`The ${piece.name} on ${name(cell)} cannot move.`);
    else this.say(this.describe());
    this.draw();
  }

  changed(move) {
    [this.chosen, this.isWatching] = [undefined, false];
    super.changed(move);
  }

  marks() {
    const moves = this.movesFrom(this.chosen);
    return {
      movable: this.legalMoves.flatMap((move) => move.from),
      chosen: moves[0]?.from ?? [],
      target: moves.map(targetOf),
    };
  }

  draw() {
    byId("watch").textContent = this.isWatching ? "Stop" : "Watch it finish";
    super.draw();
  }

  opinions() {
    return this.agent.hasSeen(this.position) && !this.isSettingUp
      ? this.agent.score(this.position)
      : [];
  }

  describe(move) {
    const count = moves(this.history.length - 1);
    if (this.isSettingUp) return "Pick a cell to add a piece, or to take one away.";
    if (this.isOver && this.history.length === 1)
      return "There is nothing to play here. Set up another position.";
    if (this.rules.win(this.position)) return `Solved, in ${count}!`;
    if (this.isOver) return `The game is over after ${count}, and not won. Undo, or restart.`;
    return move
      ? `Move ${this.history.length - 1}: ${move.name}.`
      : "Pick a piece, then where it goes.";
  }

  /** Shows the first move of a line that wins, and gives it. */
  async hint() {
    if (this.isOver) return undefined;
    const start = this.position;
    if (!this.lines.has(start)) {
      this.say("Looking for a win…");
      // Where every move counts, a narrow beam would win by a long way round.
      const line = await this.think(
        winningLine(this.agent, start, this.page.shortest ? [512] : [8, 64, 512]),
      );
      if (line === null)
        this.say("None found: the agent sees no win from here, though there may be one.");
      if (!line) return undefined;
      line.reduce(
        (position, move, i) => (
          this.lines.set(position, line.slice(i)),
          this.rules.apply(position, move)
        ),
        start,
      );
    }
    const line = this.lines.get(start);
    this.hinted = line[0];
    this.say(
      `Try ${endsOf(line[0])
        .map((cell) => this.rules.cells[cell].name)
        .join(" to ")}. The agent has played that out to a win in ${moves(line.length)}.`,
    );
    this.draw();
    return line[0];
  }

  async watch() {
    while (!this.isOver) {
      this.isWatching = true;
      this.draw();
      if (!(await this.hint())) {
        this.isWatching = false;
        return this.draw();
      }
      const turn = ++this.turn;
      await new Promise((resume) => setTimeout(resume, WATCH_MS));
      if (turn !== this.turn) return;
      this.play(this.hinted);
    }
  }

  setUp(isOn) {
    this.isSettingUp = isOn;
    byId("setup").textContent = isOn ? "Play from here" : "Set up";
    [byId("editor").hidden, byId("playing").hidden] = [!isOn, isOn];
    this.changed();
  }

  beginOwn(position) {
    byId("puzzle").selectedIndex = -1;
    this.begin(position);
  }

  /** Takes away the piece on a cell, or puts the chosen kind there. */
  toggle(cell) {
    const { position, rules } = this;
    const there = rules.pieceAt(position, cell);
    const { name, symbols, places } = rules.pieces[byId("piece").selectedIndex];
    const free = places.filter(
      (cells) => cells.includes(cell) && cells.every((each) => position[each] === EMPTY),
    );
    const cells = there?.cells ?? free.at(-1);
    if (!cells) return this.say(`A ${name} does not fit on ${rules.cells[cell].name}.`);
    const after = write(
      position,
      cells.map((each, i) => [each, there ? EMPTY : symbols[i]]),
    );
    const full = rules.slots.find(({ count }, i) => rules.filledSlots(after)[i].length > count);
    if (full) return this.say(`This agent has room for no more ${full.name}.`);
    this.beginOwn(after);
  }
}

function moves(count) {
  return `${count} move${count === 1 ? "" : "s"}`;
}

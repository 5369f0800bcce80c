// A game of one: its starts, hints, watching the agent, and setting up a position.

import { best } from "./agent.js";
import { LEGENDS, ofLines, ofPoints } from "./opinions.js";
import { EMPTY, write } from "./rules.js";
import { winningLine } from "./search.js";
import { byId, newSeed, Session } from "./session.js";

const WATCH_MS = { goal: 450, score: 150 };
const SCRAMBLES = { Easy: 0.1, Medium: 0.25, Hard: 1 };

export class Puzzle extends Session {
  constructor(agent, page) {
    super(agent, page);
    const { rules } = this;
    this.kind = rules.hasGoal && !rules.chance ? "goal" : "score";
    /** For each position on a line that was played out to a win, the rest of that line. */
    this.lines = new Map();
    const names = rules.scrambled ? Object.keys(SCRAMBLES) : rules.starts.map(({ name }) => name);
    byId("puzzle").append(...names.map((name) => new Option(name)));
    byId("puzzle").parentElement.hidden = names.length < 2 && !rules.canSetUp;
    byId("puzzle").onchange = ({ target }) =>
      this.begin({ start: this.startAt(target.selectedIndex) });
    byId("next").textContent = rules.scrambled ? "Scramble" : "Next puzzle";
    byId("next").hidden = rules.starts.length === 1 || (rules.chance && !rules.starts.length);
    byId("next").onclick = () => {
      const chosen = byId("puzzle").selectedIndex;
      this.begin({ start: this.startAt(rules.scrambled ? chosen : (chosen + 1) % names.length) });
    };
    byId("hint").onclick = () => this.isWatching || this.hint();
    byId("watch").onclick = () => (this.isWatching ? this.changed() : this.watch());
    byId("meaning").textContent = LEGENDS[this.kind].replace("OUTPUTS", () => page.outputs);
    byId("setup").hidden = !rules.canSetUp;
    byId("piece").append(...rules.pieces.map(({ name }) => new Option(name)));
    byId("setup").onclick = () => {
      if (!this.isSettingUp) this.begin({ start: this.position });
      this.setUp(!this.isSettingUp);
    };
    byId("cancel").onclick = () => this.open(this.earlier.pop());
    byId("clear").onclick = () => this.edit(EMPTY.repeat(this.position.length));
  }

  usual() {
    return { start: this.startAt(this.rules.scrambled ? 1 : 0), seed: `${newSeed()}` };
  }

  startAt(index) {
    if (this.rules.starts.length) return `${index}`;
    return `${newSeed()}-${this.rules.scrambled ? Object.values(SCRAMBLES)[index] : 1}`;
  }

  open(address) {
    this.isSettingUp = false;
    super.open(address);
  }

  get mayMove() {
    return !this.isSettingUp && !this.isOver;
  }

  get undoTo() {
    return this.history.length - 1;
  }

  changed(move) {
    this.isWatching = false;
    super.changed(move);
    const [number, level] = this.settings.start.split("-").map(Number);
    const index = this.rules.scrambled ? Object.values(SCRAMBLES).indexOf(level) : number;
    byId("puzzle").selectedIndex = index >= 0 ? index : this.rules.scrambled ? 2 : -1;
    byId("setup").textContent = this.isSettingUp ? "Play from here" : "Set up";
    [byId("editor").hidden, byId("playing").hidden] = [!this.isSettingUp, !!this.isSettingUp];
  }

  draw() {
    byId("watch").textContent = this.isWatching ? "Stop" : "Watch it finish";
    byId("hint").setAttribute("aria-disabled", this.isWatching || this.isOver);
    super.draw();
  }

  /** The visitor has picked up a piece. */
  takeOver() {
    if (this.isWatching)
      [this.turn, this.isWatching, this.hinted] = [this.turn + 1, false, undefined];
  }

  *opinions() {
    const { agent, position } = this;
    byId("unseen").hidden = agent.hasSeen(position);
    if (this.kind === "goal") return yield* ofLines(agent, position);
    return ofPoints(agent.score(position), ...this.page.scale);
  }

  describe() {
    const { rules, position, history } = this;
    const [count, { move, total }] = [moves(history.length - 1), history.at(-1)];
    const score = rules.hasGoal ? "" : ` Score: ${total.toLocaleString("en")}.`;
    if (this.isSettingUp) return "Pick a cell to add a piece, or to take one away.";
    if (this.isOver && !move) return "There is nothing to play here. Choose another position.";
    if (rules.win(position)) return `Solved, in ${count}!`;
    if (this.isOver)
      return `The game is over after ${count}${this.reason}.${score} Undo, or play again.`;
    if (move) return `Move ${history.length - 1}: ${this.mover.name(move)}.${score}`;
    if (rules.clicks === "keys") return "Swipe, or use the arrow keys or the buttons.";
    const { moves: open } = this.mover;
    if (open.some(({ from }) => from.length)) return "Pick a piece, then where it goes.";
    return open.some(({ to }) => to.length) ? "Pick a cell." : "Choose a move below the board.";
  }

  /** Shows a move, and gives it. Where there is a goal, it begins a line that wins. */
  async hint() {
    if (this.isOver) return undefined;
    const { agent, position } = this;
    const line = this.kind === "goal" ? await this.line() : [best(agent.lookAhead(position)).move];
    if (!line) return undefined;
    const move = this.mover.onBoard(position, line[0]);
    const proof = ` The agent has played that out to a win in ${moves(line.length)}.`;
    this.hinted = { move, kind: "hint" };
    if (this.kind === "goal") this.say(`Try ${this.mover.name(move)}.${proof}`);
    else if (!this.isWatching) this.say(`The agent would play ${this.mover.name(move)}.`);
    this.draw();
    return move;
  }

  async line() {
    const { agent, rules, position: start } = this;
    if (this.lines.has(start)) return this.lines.get(start);
    const show = (count) => this.say(`Looking for a win… ${count.toLocaleString("en")} positions`);
    // Where every move counts, a narrow beam would win by a long way round.
    const widths = rules.carry ? [32, 256, 2048] : this.page.shortest ? [512] : [8, 64, 512];
    const found = await this.think(winningLine(agent, start, widths, show));
    if (found && !found.line)
      this.say(
        found.isSure
          ? "No win is left: every line was tried. Undo, or restart."
          : "None found: the agent sees no win from here, though there may be one.",
      );
    found?.line?.reduce((position, move, i) => {
      this.lines.set(position, found.line.slice(i));
      return rules.apply(position, move);
    }, start);
    return found?.line;
  }

  async watch() {
    while (!this.isOver) {
      this.isWatching = true;
      this.draw();
      const move = await this.hint();
      if (!move) {
        this.isWatching = false;
        return this.draw();
      }
      const turn = ++this.turn;
      await new Promise((resume) => setTimeout(resume, WATCH_MS[this.kind]));
      if (turn !== this.turn) return;
      this.play(move);
    }
  }

  setUp(isOn) {
    this.isSettingUp = isOn;
    this.changed();
  }

  edit(position) {
    [this.settings.start, this.history] = [position, [{ position, total: 0 }]];
    this.changed();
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
    const full = rules.overfull(after);
    if (full) return this.say(`This agent has room for no more ${full.name}.`);
    this.edit(after);
  }
}

function moves(count) {
  return `${count.toLocaleString("en")} move${count === 1 ? "" : "s"}`;
}

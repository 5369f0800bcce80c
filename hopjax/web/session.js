// What a puzzle and a game of two share: the game so far and its address, and the status line.

import { Board } from "./board.js";
import { Mover } from "./mover.js";
import { showOpinions } from "./opinions.js";
import { run } from "./search.js";

export const byId = (id) => document.getElementById(id);
export const newSeed = () => Math.floor(Math.random() * 2 ** 31);

/**
 * A subclass has `usual()` settings, `mayMove`, `describe()`, the generator `opinions()`, and
 * `undoTo`: how much of the history an undo keeps, or 0 if this game has nothing to undo.
 */
export class Session {
  constructor(agent, page) {
    Object.assign(this, { agent, page, rules: agent.rules, turn: 0, earlier: [] });
    this.board = new Board(byId("board"), this.rules, page);
    this.mover = new Mover(this, byId("moves"));
    byId("thoughts").onchange = () => this.ponder();
    byId("restart").onclick = () => this.again();
    byId("undo").onclick = () => this.undo();
    addEventListener("hashchange", () => this.open(location.hash.slice(1)));
  }

  get position() {
    return this.history.at(-1).position;
  }

  /** A puzzle with a goal may take as long as it likes. */
  get isLate() {
    const { rules, history } = this;
    return (rules.players || !rules.hasGoal) && history.length > rules.time_limit;
  }

  get isOver() {
    return this.rules.isOver(this.position) || this.isLate;
  }

  /** Why it is over, after a comma; or nothing. */
  get reason() {
    const { rules, position } = this;
    const reason = rules.isOver(position) ? rules.reason(position) : "as the moves have run out";
    return reason && `, ${reason}`;
  }

  /** The settings and the moves. Chance follows from the seed, so these tell the whole game. */
  get address() {
    const moves = this.history.slice(1).map(({ number }) => number);
    return `${new URLSearchParams({ ...this.settings, moves: moves.join(".") })}`;
  }

  /** What an address lacks is as usual, and its moves count as far as they are legal. */
  open(address) {
    const [given, usual] = [new URLSearchParams(address), this.usual()];
    this.settings = Object.fromEntries(
      Object.keys(usual).map((x) => [x, given.get(x) ?? usual[x]]),
    );
    const position = this.rules.start(this.settings.start);
    if (position === undefined) return this.open("");
    this.history = [{ position, total: 0 }];
    for (const number of given.get("moves")?.match(/\d+/g) ?? []) {
      const move = !this.isOver && this.rules.legalMoves(this.position)[number];
      if (!move) break;
      this.record(move);
    }
    // The last few are named and marked by their cells.
    for (let i = Math.max(this.history.length - 8, 1); i < this.history.length; i++)
      this.history[i].move = this.mover.onBoard(this.history[i - 1].position, this.history[i].move);
    this.changed();
  }

  /** A new game, with these settings changed. Undo, or the browser's Back, returns to this one. */
  begin(settings) {
    this.earlier.push(this.address);
    remember("pushState", this.address);
    this.open(new URLSearchParams({ ...this.settings, seed: newSeed(), ...settings }));
  }

  again() {
    const isDrawn = !this.rules.starts.length && (this.rules.chance || this.rules.players);
    this.begin(isDrawn ? { start: this.usual().start } : {});
  }

  record(move) {
    const isSame = (each) => each === move || (!each.needs && each.action === move.action);
    const number = this.rules.legalMoves(this.position).findIndex(isSame);
    const key = [Number(this.settings.seed), this.history.length];
    const { position, reward } = this.rules.step(this.position, move, key);
    const [player, total] = [this.rules.player(this.position), this.history.at(-1).total + reward];
    this.history.push({ position, move, number, player, total });
  }

  play(move) {
    this.record((move = this.mover.onBoard(this.position, move)));
    this.changed(move);
  }

  undo() {
    if (this.undoTo) {
      this.history.length = this.undoTo;
      this.changed();
    } else if (this.earlier.length) this.open(this.earlier.pop());
  }

  /** Whatever was being worked out for the last position is now stale. */
  changed(move) {
    this.turn += 1;
    this.hinted = undefined;
    remember("replaceState", this.address);
    this.board.show(this.position, move);
    byId("aside").textContent = this.rules.aside(this.position);
    this.mover.reset();
    this.say(this.describe());
    byId("undo").setAttribute("aria-disabled", !this.undoTo && !this.earlier.length);
    byId("restart").textContent = this.isOver ? "Play again" : "Restart";
    byId("restart").classList.toggle("primary", this.isOver);
    this.ponder();
  }

  /** The search's result, or undefined if the position has changed meanwhile. */
  async think(search) {
    const turn = ++this.turn;
    const result = await run(search, () => turn !== this.turn);
    return turn === this.turn ? result : undefined;
  }

  /** Works out the agent's opinions, if they are wanted. */
  async ponder() {
    const asked = (this.asked = {});
    this.notes = [];
    this.draw();
    if (!byId("thoughts").checked || !this.mayMove) return;
    const notes = await run(this.opinions(), () => asked !== this.asked);
    if (asked !== this.asked) return;
    this.notes = notes.map((x) => ({ ...x, move: this.mover.onBoard(this.position, x.move) }));
    this.draw();
  }

  say(text) {
    byId("status").textContent = text;
  }

  draw() {
    const last = this.rules.players ? this.history.at(-1).move?.to : undefined;
    const winning = this.rules.winningCells(this.position);
    this.board.mark(this.position, { ...this.mover.marks(), winning, last: last ?? [] });
    this.board.annotate([...this.notes].reverse().concat(this.hinted ?? []));
    this.mover.showButtons();
    showOpinions(this.notes, (move) => this.mover.name(move));
  }
}

function remember(how, address) {
  try {
    history[how](null, "", `${location.href.split("#")[0]}#${address}`);
  } catch {
    // A notebook's frame has no address, and Safari limits how often one may change.
  }
}

// What a puzzle and a game of two share: the history, the status line, and the agent's thoughts.

import { best } from "./agent.js";
import { Board } from "./board.js";
import { run } from "./search.js";

/** A table of logarithms has less than this for a move that it has never won by. */
const LOG_ZERO = -1e29;

export const byId = (id) => document.getElementById(id);

/** A subclass has `pick(cell)`, `marks()`, `opinions()` and `describe(move)`. */
export class Session {
  constructor(agent, page) {
    Object.assign(this, { agent, page, rules: agent.rules, history: [], turn: 0 });
    this.board = new Board(byId("board"), this.rules, page, (...picked) => this.pick(...picked));
    byId("thoughts").onchange = () => this.draw();
    byId("restart").onclick = () => this.begin(this.history[0].position);
  }

  get position() {
    return this.history.at(-1).position;
  }

  get isOver() {
    return this.rules.isOver(this.position);
  }

  begin(position) {
    this.history = [{ position }];
    this.changed();
  }

  play(move) {
    this.history.push({ position: this.rules.apply(this.position, move), move });
    this.changed(move);
  }

  undo(moves) {
    this.history.length = Math.max(this.history.length - moves, 1);
    this.changed();
  }

  /** Whatever was being worked out for the last position is now stale. */
  changed(move) {
    this.turn += 1;
    this.hinted = undefined;
    this.board.show(this.position, move);
    this.say(this.describe(move));
    this.draw();
  }

  /** The search's result, or undefined if the position has changed meanwhile. */
  async think(search) {
    const turn = ++this.turn;
    const result = await run(search, () => turn !== this.turn);
    return turn === this.turn ? result : undefined;
  }

  say(text) {
    byId("status").textContent = text;
  }

  draw() {
    this.board.mark(this.position, this.marks());
    byId("undo").setAttribute("aria-disabled", this.history.length < 2);
    const options = byId("thoughts").checked && !this.isOver ? this.opinions() : [];
    const scores = options.map((option) => option.score).filter((score) => score > LOG_ZERO);
    const [low, high] = this.rules.players ? [-1, 1] : [Math.min(...scores), Math.max(...scores)];
    const notes = options.map((option) => ({
      move: option.move,
      kind: option.score === best(options).score ? "best" : "other",
      strength: option.score < low ? 0 : high > low ? (option.score - low) / (high - low) : 1,
      text:
        option.score < LOG_ZERO
          ? "−∞"
          : option.score.toFixed(Number.isInteger(option.score) ? 0 : 2),
    }));
    notes.sort((a, b) => b.strength - a.strength);
    this.board.annotate(
      [...notes].reverse().concat(this.hinted ? [{ move: this.hinted, kind: "hint" }] : []),
    );
    byId("opinions").hidden = !byId("thoughts").checked;
    byId("unseen").hidden =
      this.isOver || this.agent.hasSeen(this.position) || !!this.rules.players;
    byId("values").replaceChildren(...notes.map(row));
  }
}

function row({ move, kind, strength, text }) {
  const item = byId("row").content.firstElementChild.cloneNode(true);
  const [name, bar, value] = item.children;
  [item.className, name.textContent, value.textContent] = [kind, move.name, text];
  bar.style.width = `${4 + 96 * strength}%`;
  return item;
}

// A game of two: the visitor in one seat, and the agent in the other.

import { best } from "./agent.js";
import { treeSearch } from "./search.js";
import { byId, Session } from "./session.js";

const SIMULATIONS = 600;
const SEARCH_MS = 350;
/** The least time for a reply, so that the visitor's own move is seen to land first. */
const REPLY_MS = 300;
const GENTLE_NOISE = 0.5;

export class Versus extends Session {
  constructor(agent, page) {
    super(agent, page);
    byId("seat").selectedIndex = 1 - (agent.model.seat ?? 1);
    byId("seat").onchange = () => this.begin(this.rules.starts[0].position);
    byId("undo").onclick = () => this.undo(this.isVisitorsTurn ? 2 : 1);
    byId("seat").onchange();
  }

  get isVisitorsTurn() {
    return this.rules.player(this.position) === byId("seat").selectedIndex;
  }

  get legalMoves() {
    return this.isVisitorsTurn && !this.isOver ? this.rules.legalMoves(this.position) : [];
  }

  /** Any cell of a column stands for that column. */
  pick(cell) {
    const { cells } = this.rules;
    const move = this.legalMoves.find((move) => cells[move.to[0]].x === cells[cell].x);
    if (move) this.play(move);
    else if (this.legalMoves.length) this.say("That column is full.");
  }

  async changed(move) {
    super.changed(move);
    if (this.isOver || this.isVisitorsTurn) return;
    const pause = new Promise((resume) => setTimeout(resume, REPLY_MS));
    const turn = this.turn + 1;
    const [reply] = await Promise.all([this.think(this.choose(byId("strength").value)), pause]);
    if (turn === this.turn) this.play(reply);
  }

  *choose(strength) {
    const { agent, position } = this;
    if (strength === "search") return yield* treeSearch(agent, position, SIMULATIONS, SEARCH_MS);
    // With Gumbel noise, the best score is a draw from a softmax of the scores.
    const noise = () =>
      strength === "gentle" ? -GENTLE_NOISE * Math.log(-Math.log(Math.random())) : 0;
    return best(agent.value(position).map(({ move, score }) => ({ move, score: score + noise() })))
      .move;
  }

  marks() {
    return {
      target: this.legalMoves.map((move) => move.to[0]),
      winning: this.rules.win(this.position)?.needs.map(([cell]) => cell) ?? [],
      last: this.history.at(-1).move?.to ?? [],
    };
  }

  opinions() {
    return this.isVisitorsTurn ? this.agent.value(this.position) : [];
  }

  describe(move) {
    const [win, seat] = [this.rules.win(this.position), byId("seat").selectedIndex];
    const played = move ? `${this.isVisitorsTurn ? "The agent" : "You"} played ${move.name}. ` : "";
    if (win) return played + (win.player === seat ? "You win!" : "The agent wins.");
    if (this.isOver) return `${played}It is a draw.`;
    return (
      played +
      (this.isVisitorsTurn
        ? `Your move, with a ${this.rules.pieces[seat].name}.`
        : "The agent is thinking…")
    );
  }
}

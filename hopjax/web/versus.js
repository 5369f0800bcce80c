// A game of two: the visitor in one seat, and the agent in the other.

import { best } from "./agent.js";
import { LEGENDS, ofChances } from "./opinions.js";
import { treeSearch } from "./search.js";
import { byId, newSeed, Session } from "./session.js";

const SIMULATIONS = 600;
const SEARCH_MS = 350;
/** The least time for a reply, so that the visitor's own move is seen to land first. */
const REPLY_MS = 300;
/** Each level's temperature, for a softmax of the moves' values. The last one searches. */
const TEMPERATURES = [0.5, 0.33, 0.19, 0.04, 0];

export class Versus extends Session {
  constructor(agent, page) {
    super(agent, page);
    byId("seat").onchange = ({ target }) => this.begin({ seat: target.selectedIndex });
    byId("strength").onchange = ({ target }) => {
      this.settings.level = `${target.selectedIndex}`;
      this.changed();
    };
    byId("meaning").textContent = LEGENDS.versus;
    byId("seat").disabled = byId("thoughts").parentElement.hidden = !!page.one_seat;
    /** Each finished game's result, by its seed. */
    this.results = new Map();
  }

  usual() {
    const [seed, seat] = [`${newSeed()}`, `${1 - (this.agent.model.seat ?? 1)}`];
    return { start: this.rules.starts.length ? "0" : seed, seed, seat, level: "2" };
  }

  get seat() {
    return this.page.one_seat ? 1 - this.agent.model.seat : Number(this.settings.seat === "1");
  }

  get level() {
    return /^[0-4]$/.test(this.settings.level) ? Number(this.settings.level) : 2;
  }

  get mayMove() {
    return !this.isOver && this.rules.player(this.position) === this.seat;
  }

  get undoTo() {
    return Math.max(
      this.history.findLastIndex(({ player }) => player === this.seat),
      0,
    );
  }

  /** For the visitor: 0 is a win, 1 a draw and 2 a loss. */
  get result() {
    const win = this.rules.win(this.position);
    return win ? 2 * (win.player !== this.seat) : 1;
  }

  async changed(move) {
    super.changed(move);
    [byId("seat").selectedIndex, byId("strength").selectedIndex] = [this.seat, this.level];
    if (move && this.isOver) this.results.set(this.settings.seed, this.result);
    const [won, drawn, lost] = [0, 1, 2].map((i) =>
      [...this.results.values()].filter((x) => x === i),
    );
    byId("tally").textContent = `Won ${won.length}, drawn ${drawn.length}, lost ${lost.length}`;
    if (this.isOver || this.mayMove) return;
    const pause = new Promise((resume) => setTimeout(resume, REPLY_MS));
    const turn = this.turn + 1;
    const reply = this.think(choose(this.agent, this.position, this.level));
    const [chosen] = await Promise.all([reply, pause]);
    if (turn === this.turn) this.play(chosen);
  }

  *opinions() {
    return ofChances(this.agent.value(this.position));
  }

  describe() {
    const { history } = this;
    const { player } = history.at(-1);
    const turn = history
      .slice(history.findLastIndex((x) => !x.move || x.player !== player) + 1)
      .slice(-8);
    const names = turn.map(({ move }) => this.mover.name(move)).join(", ");
    const played =
      history.length > 1 ? `${player === this.seat ? "You" : "The agent"} played ${names}. ` : "";
    if (this.isOver) {
      const verdict = ["You win", "It is a draw", "The agent wins"][this.result];
      return `${played}${verdict}${this.reason}${this.result ? "." : "!"}`;
    }
    const side = this.page.sides?.[this.seat];
    return (
      played + (this.mayMove ? `Your move${side ? `, as ${side}` : ""}.` : "The agent is thinking…")
    );
  }
}

/** The agent's move at a level. It always takes a win that it can prove. */
export function* choose(agent, position, level) {
  const temperature = TEMPERATURES[level];
  if (!temperature && agent.rules.chance) return best(agent.lookAhead(position)).move;
  if (!temperature) return yield* treeSearch(agent, position, SIMULATIONS, SEARCH_MS);
  // With Gumbel noise, the best score is a draw from a softmax of the scores.
  const drawn = agent.value(position).map(({ move, score, proved }) => ({
    move,
    score: proved === 1 ? Infinity : score - temperature * Math.log(-Math.log(Math.random())),
  }));
  return best(drawn).move;
}

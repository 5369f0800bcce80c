// What the model makes of each legal move, for every kind of model.

import { Network } from "./network.js";
import { Rules } from "./rules.js";

/** An estimate is scaled by this, so that it never ties with a certain result. */
const UNPROVED = 0.999;

export class Agent {
  /** `file` is a JSON export, parsed. */
  constructor(file) {
    if (file.format !== "hopjax" || file.version !== 1)
      throw new Error("not a hopjax file of version 1");
    this.rules = new Rules(file.rules);
    this.model = file.model;
    this.network = file.model.layers && new Network(file.model);
    this.observe = (position) => this.rules.observe(file.observation, position);
  }

  /** Each legal move, as {move, action, after, score}, by ascending action. Higher is better. */
  score(position) {
    const { rules, model, network } = this;
    const options = this.options(position);
    if (model.kind === "value_network") {
      for (const option of options) {
        const estimate = () =>
          Math.tanh(network.run(this.observe(option.after), rules.player(option.after))[0]);
        option.proved = this.prove(option.after);
        option.score = option.proved ?? -UNPROVED * estimate();
      }
    } else if (model.kind === "afterstate_network") {
      for (const option of options) option.score = network.run(this.observe(option.after))[0];
    } else if (model.kind === "q_network") {
      const outputs = network.run(this.observe(position));
      for (const option of options) option.score = outputs[option.action];
    } else {
      options.forEach((option, i) => (option.score = model.values[position]?.[i] ?? 0));
    }
    return options;
  }

  /** False where a table has never met the position. */
  hasSeen(position) {
    return this.model.kind !== "table" || position in this.model.values;
  }

  /**
   * In a game of two: the same, with scores from -1, a loss, to 1, a win. `proved` is the result
   * where the rules settle it. An agent that learnt one seat values the other's moves by its reply.
   */
  value(position) {
    const { model, rules } = this;
    if (model.kind === "value_network") return this.score(position);
    const squash = (at, { score }) =>
      this.hasSeen(at)
        ? UNPROVED *
          Math.tanh((1.5 * (2 * score - model.win - model.loss)) / (model.win - model.loss || 1))
        : 0;
    const isOwnSeat = rules.player(position) === model.seat;
    return (isOwnSeat ? this.score(position) : this.options(position)).map((option) => {
      const proved = this.prove(option.after);
      const reply = () => squash(option.after, best(this.score(option.after)));
      return {
        ...option,
        proved,
        score: proved ?? (isOwnSeat ? squash(position, option) : -reply()),
      };
    });
  }

  options(position) {
    const { rules } = this;
    return rules
      .legalMoves(position)
      .map((move) => ({
        move,
        action: rules.action(position, move),
        after: rules.apply(position, move),
      }))
      .sort((a, b) => a.action - b.action);
  }

  /** A move's result for its maker, if it ends the game or lets the other player win at once. */
  prove(after) {
    const { rules } = this;
    if (rules.win(after)) return 1;
    const replies = rules.legalMoves(after);
    if (!replies.length) return 0;
    if (replies.some((reply) => rules.win(rules.apply(after, reply)))) return -1;
  }
}

/** The first of those with the highest score. */
export function best(options, score = (option) => option.score) {
  return options.reduce((a, b) => (score(b) > score(a) ? b : a));
}

// Searches guided by the agent. Each is a generator, which yields wherever it may be paused.

import { best } from "./agent.js";

const SLICE_MS = 10;
const MAX_MOVES = 200;
const EXPLORATION = 1.5;
const PRIOR_TEMPERATURE = 0.4;

/** Runs a search in short slices, so that the page never freezes. Once stale, it gives nothing. */
export async function run(search, isStale = () => false) {
  for (let pause = performance.now() + SLICE_MS; ;) {
    const { done, value } = search.next();
    if (done) return value;
    if (performance.now() < pause) continue;
    await new Promise((resume) => setTimeout(resume));
    if (isStale()) return undefined;
    pause = performance.now() + SLICE_MS;
  }
}

/** A puzzle's moves, played out to a win: greedily, or else by ever wider beams. Or null. */
export function* winningLine(agent, start, widths) {
  let line = yield* greedy(agent, start);
  for (const width of widths) line ??= yield* beam(agent, start, width);
  return line;
}

function* greedy(agent, position) {
  const [line, seen] = [[], new Set()];
  while (!agent.rules.isOver(position) && !seen.has(position)) {
    seen.add(position);
    const { move, after } = best(agent.score(position));
    line.push(move);
    position = after;
    yield;
  }
  return agent.rules.win(position) ? line : null;
}

/** Each level keeps the positions that the best moves lead to, and none is visited twice. */
function* beam(agent, start, width) {
  const seen = new Set([start]);
  let level = [{ after: start }];
  for (let depth = 0; depth < MAX_MOVES && level.length; depth++) {
    const options = [];
    for (const parent of level) {
      for (const option of agent.score(parent.after)) {
        option.parent = parent;
        if (agent.rules.win(option.after)) return lineTo(option);
        options.push(option);
      }
      yield;
    }
    level = [];
    for (const option of options.sort((a, b) => b.score - a.score)) {
      if (level.length === width) break;
      if (!seen.has(option.after) && !agent.rules.isOver(option.after)) level.push(option);
      seen.add(option.after);
    }
  }
  return null;
}

function lineTo({ parent, move }) {
  return parent ? [...lineTo(parent), move] : [];
}

/** In a game of two: the move that PUCT chooses, with proved results backed up as in MCTS-Solver. */
export function* treeSearch(agent, position, simulations, milliseconds) {
  const deadline = performance.now() + milliseconds;
  const root = expand(agent, position);
  for (let i = 1; i < simulations && provedValue(root) === undefined; i++) {
    if (performance.now() > deadline) break;
    simulate(agent, root);
    yield;
  }
  // A win at once keeps its score of exactly 1. A proved loss is the last resort.
  const rank = (edge) =>
    edge.proved === 1 ? 1e9 + edge.score : edge.visits + edge.total / edge.visits / 2;
  return best(candidates(root), rank).move;
}

/** A node is the list of its edges. Each starts with its move's value, as one visit. */
function expand(agent, position) {
  const options = agent.value(position);
  const weight = (option) => Math.exp(option.score / PRIOR_TEMPERATURE);
  const sum = options.reduce((sum, option) => sum + weight(option), 0);
  return options.map((option) => ({
    ...option,
    total: option.score,
    visits: 1,
    prior: weight(option) / sum,
  }));
}

/** Adds one node, and gives its value for the player to move in `node`. */
function simulate(agent, node) {
  const scale = EXPLORATION * Math.sqrt(node.reduce((sum, edge) => sum + edge.visits, 0));
  const mean = (edge) => edge.proved ?? edge.total / edge.visits;
  const edge = best(candidates(node), (edge) => mean(edge) + (scale * edge.prior) / edge.visits);
  let value = edge.proved;
  if (value === undefined) {
    value = edge.child
      ? -simulate(agent, edge.child)
      : -best((edge.child = expand(agent, edge.after))).score;
    const proved = provedValue(edge.child);
    if (proved !== undefined) value = edge.proved = -proved;
  }
  edge.total += value;
  edge.visits += 1;
  return value;
}

function candidates(node) {
  const notLost = node.filter((edge) => edge.proved !== -1);
  return notLost.length ? notLost : node;
}

function provedValue(node) {
  if (node.some((edge) => edge.proved === 1)) return 1;
  if (node.every((edge) => edge.proved !== undefined))
    return best(node, (edge) => edge.proved).proved;
}

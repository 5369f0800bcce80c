// Searches guided by the agent. Each is a generator, which yields wherever it may be paused.

import { best } from "./agent.js";

const SLICE_MS = 10;
const MAX_MOVES = 200;
const EXPLORATION = 1.5;
const MARGIN = 0.03;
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

/**
 * A puzzle's moves, played out to a win greedily or else by ever wider beams, as {line}. With no
 * line, `isSure` says whether every position was tried. It calls `show` with its count of those.
 */
export function* winningLine(agent, start, widths, show) {
  let [found, count] = [{ line: yield* greedy(agent, start) }, 0];
  for (const width of widths) {
    if (found.line || found.isSure) break;
    found = yield* beam(agent, start, width, (more) => show((count += more)));
  }
  return found;
}

export function* greedy(agent, position) {
  const [line, seen] = [[], new Set()];
  while (!agent.rules.isOver(position) && !seen.has(position) && line.length < MAX_MOVES) {
    seen.add(position);
    const { move, after } = best(agent.score(position));
    line.push(move);
    position = after;
    yield;
  }
  return agent.rules.win(position) ? line : null;
}

/** Each level keeps the positions that the best moves lead to, and none is visited twice. */
function* beam(agent, start, width, onLevel) {
  const { rules } = agent;
  const seen = new Set([start]);
  let [level, isWhole] = [[{ after: start, rank: 0 }], true];
  for (let depth = 0; depth < Math.min(MAX_MOVES, rules.time_limit ?? Infinity); depth++) {
    const options = [];
    onLevel(level.length);
    for (const parent of level) {
      for (const option of agent.score(parent.after)) {
        const carried = rules.carry ? rules.carry * parent.rank : 0;
        options.push(Object.assign(option, { parent, rank: option.score + carried }));
      }
      yield;
    }
    level = [];
    for (const option of options.sort((a, b) => b.rank - a.rank)) {
      if (level.length === width) {
        isWhole = false;
        break;
      }
      if (rules.win(option.after)) return { line: lineTo(option) };
      if (!seen.has(option.after) && !rules.isOver(option.after)) level.push(option);
      seen.add(option.after);
      yield;
    }
    if (!level.length) return { isSure: isWhole };
  }
  return {};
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
  const rank = (edge) => (edge.proved === 1 ? 1e9 + edge.score : edge.visits + mean(edge) / 2);
  const first = best(candidates(root), rank);
  // So that games vary, any move will do that is about as good, and was looked into about as much.
  const isAsGood = (edge) => edge.visits >= first.visits / 4 && mean(edge) >= mean(first) - MARGIN;
  const alike = first.proved === 1 ? [first] : candidates(root).filter(isAsGood);
  return alike[Math.floor(Math.random() * alike.length)].move;
}

/** A node is the list of its edges. Each starts with its move's value, as one visit. */
function expand(agent, position) {
  const options = agent.value(position);
  const weights = options.map(({ score }) => Math.exp(score / PRIOR_TEMPERATURE));
  const [sum, player] = [weights.reduce((a, b) => a + b), agent.rules.player(position)];
  return options.map((option, i) =>
    Object.assign(option, { player, total: option.score, visits: 1, prior: weights[i] / sum }),
  );
}

/** Adds one node, and gives its value for the player to move in `node`. */
function simulate(agent, node) {
  const scale = EXPLORATION * Math.sqrt(node.reduce((sum, edge) => sum + edge.visits, 0));
  const edge = best(candidates(node), (edge) => mean(edge) + (scale * edge.prior) / edge.visits);
  let value = edge.proved;
  if (value === undefined) {
    value = edge.child
      ? simulate(agent, edge.child)
      : best((edge.child = expand(agent, edge.after))).score;
    const [proved, sign] = [provedValue(edge.child), edge.child[0].player === edge.player ? 1 : -1];
    value = sign * (proved ?? value);
    if (proved !== undefined) edge.proved = value;
  }
  edge.total += value;
  edge.visits += 1;
  return value;
}

function mean(edge) {
  return edge.proved ?? edge.total / edge.visits;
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

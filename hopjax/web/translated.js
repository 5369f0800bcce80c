// Any game, by its translated functions. A position is a string of its bits.

import { draw } from "./board.js";

const NO_CELL = -128;
const NO_KEY = [0, 0];
/** Positions whose facts are kept. */
const KEPT = 5000;

class TranslatedRules {
  constructor(functions, facts) {
    Object.assign(this, facts, { functions, known: new Map(), hasGoal: facts.has_goal });
    this.players = facts.players === 2;
    this.starts = facts.starts.map((name) => ({ name }));
    this.moves = facts.actions.map((name, action) => ({ name, action, from: [], to: [] }));
  }

  /** A start from its number; or where they are drawn, from a seed and a level, as in 7-0.25. */
  start(name) {
    const [number, level = 1] = name.split("-").map(Number);
    const isSound = Number.isInteger(number) && number < (this.starts.length || 2 ** 32);
    return isSound && level >= 0
      ? toText(this.functions.start([0, number], [level])[0])
      : undefined;
  }

  look(position) {
    if (!this.known.has(position)) {
      if (this.known.size > KEPT) this.known.clear();
      const [legal, [isOver, result, player, ...numbers], grid] = this.functions.look(
        toWords(position),
      );
      const moves = this.moves.filter((move) => legal[move.action]);
      const held = this.cells.map(({ place }) => grid[place]);
      this.known.set(position, { moves, isOver: !!isOver, result, player, held, numbers });
    }
    return this.known.get(position);
  }

  player(position) {
    return this.look(position).player;
  }

  isOver(position) {
    return this.look(position).isOver;
  }

  win(position) {
    const { isOver, result } = this.look(position);
    return isOver && result ? { player: result > 0 ? 0 : 1 } : undefined;
  }

  legalMoves(position) {
    return this.look(position).moves;
  }

  step(position, move, key = NO_KEY) {
    const [words, [reward]] = this.functions.step(toWords(position), [move.action], key);
    return { position: toText(words), reward };
  }

  apply(position, move) {
    return this.step(position, move).position;
  }

  movesOnBoard(position) {
    const facts = this.look(position);
    return (facts.onBoard ??= facts.moves.map((move) => ({
      ...move,
      ...this.ends(position, move),
    })));
  }

  /** Unless actions are cells, a move's are found from what it changes. */
  ends(position, move) {
    if (this.clicks === "cells") {
      const cell = this.cells.findIndex(({ place }) => place === move.action);
      return cell < 0 ? {} : { to: [cell] };
    }
    if (this.clicks !== "pieces") return {};
    const keys = this.chance ? [1, 2, 3, 4, 5, 6].map((seed) => [seed, 0]) : [NO_KEY];
    const [after, ...others] = keys.map(
      (key) => this.look(this.step(position, move, key).position).held,
    );
    if (others.some((other) => `${other}` !== `${after}`)) return {}; // chance says where it goes
    const before = this.look(position).held;
    const changed = [...before.keys()].filter((cell) => before[cell] !== after[cell]);
    const isPiece = (number) => number && number !== NO_CELL && !this.piece(number).is_ground;
    const filled = changed.filter((cell) => isPiece(after[cell]));
    const to = filled.length > 1 ? filled.filter((cell) => !isPiece(before[cell])) : filled;
    const from = changed.filter((cell) => !isPiece(after[cell]) && before[cell] === after[to[0]]);
    return to.length === 1 && from.length < 2 ? { from, to } : {};
  }

  symbols(position) {
    return this.look(position).held.map(String);
  }

  /** What else there is to see, in words. */
  aside(position) {
    const { numbers } = this.look(position);
    return this.numbers
      .flatMap((name, i) => (numbers[i] ? `${name}: ${numbers[i]}` : []))
      .join(", ");
  }

  piece(number) {
    if (number === NO_CELL) return { name: "no cell", text: "", colour: "#faf6ee" };
    return this.pieces[number - 1] ?? { name: `${number}`, text: `${number}`, colour: "#f3e9d2" };
  }

  pieceAt(position, cell) {
    const number = this.look(position).held[cell];
    return number ? this.piece(number) : undefined;
  }

  paint(symbol) {
    if (symbol === "0") return undefined;
    const { colour: fill, text, shape } = this.piece(Number(symbol));
    const isDark = [1, 3, 5].reduce((sum, i) => sum + parseInt(fill.substr(i, 2), 16), 0) < 400;
    return (group) => {
      if (shape === "disc") draw(group, "circle", { r: 16, fill, stroke: "#0006" });
      else if (shape !== "text")
        draw(group, "rect", {
          x: -19,
          y: -19,
          width: 38,
          height: 38,
          rx: 4,
          fill,
          stroke: "#0004",
        });
      const size = shape === "text" ? 30 : Math.min(17, 48 / text.length);
      const ink = shape === "text" ? fill : isDark ? "#fff" : "#2b261e";
      const style = { y: size * 0.35, "font-size": size, "font-weight": 700, fill: ink };
      draw(group, "text", style).textContent = text;
    };
  }

  winningCells() {
    return [];
  }

  reason(position) {
    return this.players || this.legalMoves(position).length ? "" : "as no move is left";
  }
}

class TranslatedAgent {
  constructor(rules) {
    Object.assign(this, { rules, model: { seat: rules.seat } });
  }

  score(position) {
    const { rules } = this;
    const [scores, isProved] = rules.functions.weigh(toWords(position));
    return rules.legalMoves(position).map((move) => {
      let after;
      const score = scores[move.action];
      return {
        move,
        score,
        proved: isProved[move.action] ? score : undefined,
        get after() {
          return (after ??= rules.apply(position, move));
        },
      };
    });
  }

  value(position) {
    return this.score(position);
  }

  /** With chance: by expectimax, if the agent can. */
  lookAhead(position) {
    const { functions } = this.rules;
    const [scores] = (functions.search ?? functions.weigh)(toWords(position));
    return this.rules.legalMoves(position).map((move) => ({ move, score: scores[move.action] }));
  }

  hasSeen(position) {
    return !!this.rules.functions.weigh(toWords(position))[2][0];
  }
}

export function fromTranslation(functions, facts) {
  const agent = new TranslatedAgent(new TranslatedRules(functions, facts));
  // A browser optimises code once it has run, so the first calls would stall a reply.
  const start = agent.rules.start("0");
  for (let i = 0; i < 2; i++) agent.lookAhead(start);
  return agent;
}

function toText(words) {
  const halves = new Uint16Array(words.buffer);
  let text = "";
  for (let i = 0; i < halves.length; i += 8192)
    text += String.fromCharCode.apply(null, halves.subarray(i, i + 8192));
  return text;
}

function toWords(text) {
  const halves = new Uint16Array(text.length);
  for (let i = 0; i < halves.length; i++) halves[i] = text.charCodeAt(i);
  return new Uint32Array(halves.buffer);
}

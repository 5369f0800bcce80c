// What the agent thinks of each move, in words and on a fixed scale.
//
// A note is {move, kind, share, text, badge}. Its kind is "wins", "draws" or "loses" where that is
// proved, and else "guess". Its share of the bar is from 0 to 1.

import { greedy } from "./search.js";

const MOST_ROWS = 12;
export const LEGENDS = {
  versus:
    "A full bar is a win, and an empty one a loss. Solid bars are proved. Striped ones are the " +
    "agent's estimate of your chances, with a draw as half a win.",
  goal:
    "The agent plays on after each move, with no search. A green bar is a win that it played " +
    "out, and a red one ends the game. Otherwise it found no win, though there may be one.",
  score:
    "Each figure is the agent's estimate, of OUTPUTS. The bars run from about the least that it " +
    "ever expects to the most.",
};

export function ofChances(options) {
  return ranked(options).map(({ move, score, proved }) => {
    const [share, kind] = [(1 + score) / 2, ["loses", "draws", "wins"][proved + 1] ?? "guess"];
    const percent = `${Math.min(Math.max(Math.round(100 * share), 1), 99)}%`;
    const [text, badge] = kind === "guess" ? [`about ${percent}`, percent] : [kind, kind];
    return { move, kind, share, text, badge };
  });
}

export function ofPoints(options, low, high) {
  return ranked(options).map(({ move, score }) => {
    const badge = score.toLocaleString("en", { maximumSignificantDigits: score < 1000 ? 3 : 4 });
    const share = Math.min(Math.max((score - low) / (high - low || 1), 0), 1);
    return { move, kind: "guess", share, text: `about ${badge}`, badge };
  });
}

export function* ofLines(agent, position) {
  const notes = [];
  for (const { move, after } of ranked(agent.score(position))) {
    const line = yield* greedy(agent, after);
    const length = line ? line.length + 1 : Infinity;
    if (line) notes.push({ move, kind: "wins", share: 1, text: `wins in ${length}`, length });
    else if (agent.rules.isOver(after))
      notes.push({ move, kind: "loses", share: 0, text: "loses", length });
    else notes.push({ move, kind: "guess", share: 0, text: "no win found", length });
  }
  return notes
    .map((note) => ({ ...note, badge: note.kind === "wins" ? `in ${note.length}` : "" }))
    .sort((a, b) => a.length - b.length || 0);
}

export function showOpinions(notes, nameOf) {
  const byId = (id) => document.getElementById(id);
  const rows = notes.slice(0, MOST_ROWS).map(({ move, kind, share, text }) => {
    const item = byId("row").content.firstElementChild.cloneNode(true);
    const [name, track, value] = item.children;
    [item.className, name.textContent, value.textContent] = [kind, nameOf(move), text];
    track.firstElementChild.style.width = `${100 * share}%`;
    return item;
  });
  byId("opinions").hidden = !byId("thoughts").checked;
  byId("values").replaceChildren(...rows);
}

function ranked(options) {
  return options.toSorted((a, b) => b.score - a.score);
}

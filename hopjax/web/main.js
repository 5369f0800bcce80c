// Unpacks the page's data, and starts a session.

import { Agent } from "./agent.js";
import { fromBase64 } from "./network.js";
import { Puzzle } from "./puzzle.js";
import { byId } from "./session.js";
import { Versus } from "./versus.js";

const packed = new Blob([fromBase64(byId("data").textContent)]).stream();
const file = await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).json();
const isPuzzle = !file.rules.players;

for (const element of document.querySelectorAll(isPuzzle ? ".versus" : ".puzzle")) element.remove();
byId("goal").textContent = file.page.goal;
byId("about").textContent = file.page.about.join(" ");
byId("meaning").textContent = isPuzzle
  ? "Higher is better. These are the agent's own estimates, and may be wrong."
  : "For each of your moves, from −1, a loss, to 1, a win.";

export const session = new (isPuzzle ? Puzzle : Versus)(new Agent(file), file.page);
document.body.removeAttribute("aria-busy");

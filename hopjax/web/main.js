// Unpacks the page's data, and starts a session.

import { fromBase64 } from "./network.js";
import { Puzzle } from "./puzzle.js";
import { byId } from "./session.js";
import { fromTables } from "./tables.js";
import { fromTranslation } from "./translated.js";
import { Versus } from "./versus.js";

function unpacked(id) {
  const packed = new Blob([fromBase64(byId(id).textContent)]).stream();
  return new Response(packed.pipeThrough(new DecompressionStream("gzip")));
}

async function translated(facts) {
  const { load } = await import("hopjax/program.js");
  return fromTranslation(load(await unpacked("arrays").arrayBuffer()), facts);
}

export let session;

/** Not at the top level, where Safari's `await` is faulty. */
async function start() {
  const file = await unpacked("data").json();
  const agent = file.translated ? await translated(file.translated) : fromTables(file);
  const isPuzzle = !agent.rules.players;
  for (const other of document.querySelectorAll(isPuzzle ? ".versus" : ".puzzle")) other.remove();
  byId("goal").textContent = file.page.goal;
  byId("about").textContent = file.page.about.join(" ");
  session = new (isPuzzle ? Puzzle : Versus)(agent, file.page);
  session.open(location.hash.slice(1));
  document.body.removeAttribute("aria-busy");
}

start();

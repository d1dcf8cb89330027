// The project as the server last described it, and the only way to change it.

import { get, getVersion, post, tracked } from "./api.js";
import { plural } from "./dom.js";
import { announce, complain, showTrouble, showWork } from "./notices.js";

const POLL_MS = 2000;
const NO_CATEGORY = "#8b93a3";
const NOUNS = { pictures: "picture", objects: "object", vectors: "row" };
const SLOW_EDITS = {
  grow: "Looking for more",
  improve: "Updating the guesses",
  regroup: "Regrouping what is left",
  split: "Splitting",
  draw: "Adding the object",
  reshape: "Saving the box",
};

export let overview = null;
let byId = new Map();
const listeners = [];

export const onChange = (listener) => listeners.push(listener);
export const category = (id) => byId.get(id);
export const colourOf = (id) => byId.get(id)?.colour ?? NO_CATEGORY;
export const hasPictures = () => overview.kind !== "vectors";
export const canEdit = () => !overview.readonly;
export const canSearchPictures = () => canEdit() && hasPictures();
export const countOf = (n) => plural(n, NOUNS[overview.kind]);
export const isEditable = (member) =>
  canEdit() && member.id != null && (overview.kind !== "objects" || member.box != null);

function accept(next) {
  overview = next;
  byId = new Map(next.categories.map((one) => [one.id, one]));
  for (const listener of listeners) listener();
}

export const load = async () => accept(await get("overview.json"));

// Edits and reloads take turns, so that an older overview never replaces a newer one.
let turn = Promise.resolve();
const inTurn = (work) => (turn = turn.then(work, work));
const unanswered = new Set();

/** Resolves to the server's reply once the edit is durable, or to null if it was not made. */
export async function edit(change) {
  // A key pressed again out of impatience must not split twice. Undoing twice is meant.
  const signature = ["undo", "redo"].includes(change.op) ? Symbol() : JSON.stringify(change);
  if (unanswered.has(signature)) return null;
  unanswered.add(signature);
  const endWork = change.op in SLOW_EDITS ? showWork(SLOW_EDITS[change.op]) : null;
  const send = async () => {
    const reply = await post("edits", change);
    accept(reply.overview);
    announce(reply.message);
    return reply;
  };
  try {
    return await tracked(inTurn(send));
  } catch (error) {
    complain(error);
    return null;
  } finally {
    unanswered.delete(signature);
    endWork?.();
  }
}

/** Keeps up with edits from other tabs and from Python, and with reruns. */
export function followServer() {
  let endTrouble = null;
  let checking = false;
  async function check() {
    if (document.hidden || checking || unanswered.size) return;
    checking = true;
    try {
      if ((await getVersion()) !== overview.version) await inTurn(load);
      endTrouble?.();
      endTrouble = null;
    } catch (error) {
      endTrouble ??= showTrouble(`${error.message} Trying again.`);
    } finally {
      checking = false;
    }
  }
  setInterval(check, POLL_MS);
  addEventListener("focus", check);
  document.addEventListener("visibilitychange", check);
}

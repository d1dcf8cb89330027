// The order in which categories are listed and stepped through.
//
// The server sorts them by size, which every correction changes. Going by that order would skip
// some categories and repeat others, so it is held still while the user works through them.

import { go, route } from "./routes.js";
import { category, overview } from "./store.js";

let order = []; // It keeps the ids of categories that are gone: they still mark a place.
let detour = null;

const openId = () => Number(route().path.match(/^category\/(\d+)$/)?.[1] ?? NaN);

export function sortAfresh() {
  order = overview.categories.map((one) => one.id);
  detour = null;
}

/** The parts of a split come next. A category that the user has just named needs no visit soon. */
export function placeNewcomers() {
  const known = new Set(order);
  const fresh = overview.categories.filter((one) => !known.has(one.id));
  const ids = (named) => fresh.filter((one) => one.named === named).map((one) => one.id);
  if (!order.length) return sortAfresh();
  order.splice(order.indexOf(openId()) + 1 || order.length, 0, ...ids(false));
  order.push(...ids(true));
}

export const orderedCategories = () => order.map(category).filter(Boolean);

/** The id of the next (1) or previous (-1) category, if there is one. */
export function neighbour(step) {
  const open = openId();
  const place = order.indexOf(detour?.to === open ? detour.from : open);
  const ahead = step > 0 ? order.slice(place + 1) : order.slice(0, Math.max(place, 0)).reverse();
  return ahead.find((id) => id !== open && category(id));
}

export function visit(id, options) {
  detour = null;
  go(`category/${id}`, {}, options);
}

/** Shows the category that the open one was merged into, without losing the place in the tour. */
export function followMerge(to) {
  const open = openId();
  detour = { from: detour?.to === open ? detour.from : open, to };
  go(`category/${to}`, {}, { replace: true });
}

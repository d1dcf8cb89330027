// How one member looks in a grid.

import { thumbUrl } from "./api.js";
import { matchedBlobs } from "./blobs.js";
import { dot, h, icon, percent, placement, setStyle } from "./dom.js";
import { category, colourOf, hasPictures } from "./store.js";

const GAP = 6;
const SIDES = { least: 80, most: 148 };
const CAPTION_HEIGHT = 22;

export const thumb = (id, attributes) =>
  h("img", { src: thumbUrl(id), alt: "", draggable: "false", ...attributes });

export function standing(member) {
  if (member.rejected) return "Rejected";
  if (member.confirmed) return "Confirmed";
  if (member.category == null) return "In no category";
  return `${member.unsure ? "Unsure" : "Guessed"}, ${percent(member.confidence)} confident`;
}

function badge(member) {
  if (member.rejected) return h("span.badge.rejected", icon("close"));
  if (member.confirmed) return h("span.badge.confirmed", icon("check"));
  return member.unsure && h("span.badge.unsure", "?");
}

function whole(picture, size, overlay) {
  const longest = Math.max(size.width, size.height);
  const style = {
    width: `${(100 * size.width) / longest}%`,
    height: `${(100 * size.height) / longest}%`,
  };
  return h(".whole", { style }, thumb(picture), overlay);
}

/** The whole picture, with the part that matched a search outlined. */
export const withRegion = (picture, region, size) =>
  whole(picture, size, h("i.region", { style: placement(region, size) }));

function face(member) {
  if (!hasPictures()) return h("span.path", member.path);
  if (member.blobs) return whole(member.picture, member, matchedBlobs(member.blobs));
  // An object's own thumbnail is the part that matched.
  if (member.region && !member.box) return withRegion(member.picture, member.region, member);
  return thumb(member.id ?? member.picture);
}

const breakable = (path) => (path.match(/[^/]+\/?|\//g) ?? []).map((part) => [part, h("wbr")]);

const score = (member) => h("span.count", member.score.toFixed(2));

const CAPTIONS = {
  category(member) {
    const name = member.rejected ? "Rejected" : (category(member.category)?.name ?? "No category");
    return [dot(colourOf(member.category)), h("span.name", name)];
  },
  score: (member) => [CAPTIONS.category(member), score(member)],
  pathAndScore: (member) => [CAPTIONS.path(member), score(member)],
  note: (member) => h("span.note", breakable(member.note || member.path)),
  path: (member) => h("span.name", member.path.split("/").pop()),
};

/** `caption` is one of the CAPTIONS, or nothing. */
export function tile(member, caption, { marked = true } = {}) {
  const title = [member.path, marked && standing(member), member.note].filter(Boolean).join("\n");
  return h(
    ".tile",
    { title, "aria-label": title, "data-member": member.id },
    h(".face", face(member), marked && badge(member), h("span.tick", icon("check"), icon("close"))),
    caption && h(".caption", CAPTIONS[caption](member)),
  );
}

export const fileRow = (member) =>
  h(".file", h("span.path", member.path), h("span.reason", member.note));

/** Makes the tiles as large as they can be with a whole page of them in sight. */
export function fitTiles(grid, room, count, captioned) {
  const style = getComputedStyle(room);
  const width = room.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
  const height = room.clientHeight - 2 * parseFloat(style.paddingTop);
  const side = (columns) => (width + GAP) / columns - GAP;
  const rowHeight = (columns) => side(columns) + GAP + (captioned ? CAPTION_HEIGHT : 0);
  const fits = (columns) => Math.ceil(count / columns) * rowHeight(columns) - GAP <= height;
  let columns = Math.max(1, Math.ceil((width + GAP) / (SIDES.most + GAP)));
  const least = captioned ? 1.3 * SIDES.least : SIDES.least; // A caption needs room to be read.
  while (!fits(columns) && side(columns + 1) >= least) columns++;
  setStyle(grid, { "--columns": columns });
}

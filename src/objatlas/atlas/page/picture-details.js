// The panel beside a picture: what is in it, and what can be done with the chosen part.

import { button, dot, h, icon, kbd, percent, plural } from "./dom.js";
import { href } from "./routes.js";
import { canEdit, category, colourOf } from "./store.js";
import { standing, thumb } from "./tiles.js";

const nameOf = (member) => category(member.category)?.name ?? "No category";

function summary(member) {
  const link = category(member.category) && { href: href(`category/${member.category}`) };
  return h(
    "section",
    h(
      ".row",
      dot(colourOf(member.category)),
      h("h2", h(link ? "a.name" : "span", link, nameOf(member))),
    ),
    h(member.confirmed ? "p.good" : "p", standing(member)),
    member.note && h("p", member.note),
  );
}

function actions({ keys, ofObjects, chosen }) {
  const action = (label, key, more) => button(label, keys[key], { key, ...more });
  return h(
    "section.actions",
    chosen && [
      action("Move to…", "m"),
      action(chosen.rejected ? "Restore" : "Confirm", "c", {
        disabled: chosen.confirmed && !chosen.rejected,
      }),
      action("Reject", "x", { disabled: chosen.rejected }),
      action("Find similar", "f"),
      ofObjects && [action("Adjust the box", "e"), action("Delete", "Delete", { key: "Del" })],
    ],
    action("Draw a box", "b"),
    h(
      "p",
      `Or drag on the picture, to ${ofObjects ? "add an object or " : ""}search for a part of it.`,
    ),
  );
}

function draftActions({ draftKeys, ofObjects, boxes }) {
  const { box, member } = boxes.draft;
  const action = (label, key, more) => button(label, draftKeys[key], { key, ...more });
  const [width, height] = [box[2] - box[0], box[3] - box[1]].map(Math.round);
  return [
    h(
      "section",
      h("h2", member ? "Adjusting the box" : "A new box"),
      h("p", `${width} × ${height} pixels`),
    ),
    h(
      "section.actions",
      ofObjects && action(member ? "Save" : "Add as an object…", "Enter", { kind: "primary" }),
      action("Search for this", "f", { kind: ofObjects ? null : "primary" }),
      action("Cancel", "Escape", { key: "Esc" }),
      h("p", "Arrows move it, and with ", kbd("Shift"), " resize it."),
    ),
  ];
}

function objects(view) {
  const { members } = view.picture;
  const row = (member) =>
    h(
      "button.object.quiet",
      { "aria-pressed": String(member === view.chosen), onclick: () => view.choose(member.id) },
      thumb(member.id),
      h(".words", h("span.name", nameOf(member)), h("span.faint", standing(member))),
      dot(colourOf(member.category)),
    );
  return h("section.objects", h("h3", plural(members.length, "object")), members.map(row));
}

function blobActions({ blobs, blobKeys }) {
  const { found, error, chosen, cursor } = blobs;
  if (!found) return h("section", h("p", error?.message ?? "Finding the blobs…"));
  const row = ({ number, colour, share }) =>
    h(
      number === cursor ? "button.blob.quiet.cursor" : "button.blob.quiet",
      { "aria-pressed": String(chosen.includes(number)), onclick: () => blobs.toggle(number) },
      dot(colour),
      h("span.name", `Blob ${number}`),
      icon("check"),
      h("span.count", percent(share)),
    );
  const label = `Search by ${chosen.length ? plural(chosen.length, "blob") : "the whole picture"}`;
  return [
    h(
      "section.actions",
      button(label, blobKeys.f, { key: "f", kind: "primary" }),
      h("p", "Click the blobs to search by, or use the arrows and ", kbd("Space"), "."),
    ),
    h("section.objects", h("h3", plural(found.blobs.length, "blob")), found.blobs.map(row)),
  ];
}

export function details(view) {
  if (view.withBlobs) return blobActions(view);
  if (view.boxes.draft) return draftActions(view);
  return [
    view.chosen && summary(view.chosen),
    canEdit() && actions(view),
    view.ofObjects && objects(view),
  ];
}

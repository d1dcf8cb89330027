// The list of keys. docs/atlas.md has the same list.

import { ask } from "./dialogs.js";
import { h, iconButton } from "./dom.js";
import { canEdit, canSearchPictures, hasPictures, overview } from "./store.js";

const canEditBoxes = () => canEdit() && overview.kind === "objects";
const hasObjects = () => overview.kind === "objects";

// Each row is the keys, what they do, and when they are there if not always.
const SECTIONS = {
  Anywhere: [
    ["v o", "The map, all categories"],
    ["n p", "Next, previous category"],
    ["/", "Go to a name"],
    ["i", "Update the guesses", canEdit],
    ["R", "Regroup what is left", canEdit],
    ["F", "Search with a picture", canSearchPictures],
    ["z Z", "Undo, redo", canEdit],
  ],
  Map: [
    ["Arrows", "Move between cells"],
    ["Shift Arrows", "Pan"],
    ["Enter Esc", "Open, close the cell"],
    ["+ - 0", "Zoom in, out, to fit"],
    ["u b", "U-matrix, borders"],
  ],
  Members: [
    ["Arrows", "Move the cursor"],
    ["Space", "Select", canEdit],
    ["Shift Arrows", "Select a range", canEdit],
    ["a Esc", "Select the page, nothing", canEdit],
    ["m", "Move to a name", canEdit],
    ["c x", "Confirm, reject", canEdit],
    ["f", "Find similar", canEdit],
    ["Enter", "Open"],
    ["[ ]", "Previous, next page"],
  ],
  "All categories": [
    ["- +", "Coarser, finer"],
    ["m", "Merge the selected", canEdit],
    ["d", "Adopt a group", canEdit],
  ],
  Category: [
    ["1 2 3 4", "Order of members"],
    ["r", "Name", canEdit],
    ["Shift Enter", "Save, and name the next", canEdit],
    ["C X", "Confirm, discard it all", canEdit],
    ["s S", "Split in two, in more", canEdit],
    ["M", "Merge into another", canEdit],
    ["g", "Grow", canEdit],
    ["A", "Audit", canEdit],
  ],
  Picture: [
    ["← →", "Previous, next", hasPictures],
    ["0 1", "Fit, actual size", hasPictures],
    ["↑ ↓", "Choose an object", hasObjects],
    ["h k", "Boxes, masks", hasObjects],
    ["b", "Draw a box", canSearchPictures],
    ["e Del", "Adjust, delete the box", canEditBoxes],
    ["B", "Show, hide the blobs", canSearchPictures],
  ],
  Blobs: [
    ["↑ ↓", "Move between blobs", canSearchPictures],
    ["Space", "Choose, drop the blob", canSearchPictures],
    ["f", "Search by the chosen", canSearchPictures],
  ],
};

function section([title, rows]) {
  const row = ([keys, meaning]) =>
    h(
      "div",
      h("dt", meaning),
      h(
        "dd",
        keys.split(" ").map((key) => h("kbd", key)),
      ),
    );
  const available = rows.filter(([, , when]) => !when || when());
  return available.length > 0 && h("section", h("h3", title), h("dl", available.map(row)));
}

export function showHelp() {
  ask("Keys", "help", (answer) => [
    iconButton("close", "Close", () => answer(null), { key: "Esc" }),
    h(".columns", Object.entries(SECTIONS).map(section)),
  ]);
}

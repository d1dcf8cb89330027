// The commands that work in every view.

import { categoryChoices, pick } from "./dialogs.js";
import { showHelp } from "./help.js";
import { hint } from "./notices.js";
import { go } from "./routes.js";
import { canEdit, canSearchPictures, edit, overview } from "./store.js";
import { neighbour, visit } from "./tour.js";
import { LISTS, listNames } from "./view-lists.js";
import { choosePicture } from "./view-search.js";

function step(by) {
  const id = neighbour(by);
  if (id != null) visit(id);
  else hint(by > 0 ? "There is no next category." : "There is no previous category.");
}

async function jump() {
  const lists = listNames().map((list) => ({
    label: LISTS[list].title,
    size: overview.counts[list],
    value: { list },
  }));
  const choice = await pick("Go to", [...categoryChoices(), ...lists]);
  if (choice?.list) go(choice.list);
  else if (choice) visit(choice.category);
}

const browsing = {
  v: () => go("map"),
  o: () => go("categories"),
  n: () => step(1),
  p: () => step(-1),
  "/": jump,
  "?": showHelp,
};

const editing = {
  i: () => edit({ op: "improve" }),
  R: () => edit({ op: "regroup" }),
  z: () => edit({ op: "undo" }),
  Z: () => edit({ op: "redo" }),
};

export const commands = () => ({
  ...browsing,
  ...(canEdit() && editing),
  ...(canSearchPictures() && { F: choosePicture }),
});

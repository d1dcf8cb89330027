// Plain lists of members: those that need a look, and the groups of other levels.

import { getList } from "./api.js";
import { button, fill, h, plural } from "./dom.js";
import { Members } from "./members.js";
import { canEdit, category, countOf, edit, overview } from "./store.js";
import { visit } from "./tour.js";

export const LISTS = {
  unsure: {
    title: "Unsure",
    about: "Guesses that could as well belong to another category.",
    caption: "category",
  },
  outliers: {
    title: "Outliers",
    about: "These look like little else in the collection.",
    caption: "category",
  },
  duplicates: {
    title: "Duplicates",
    about: "Copies and near copies, each with what it repeats.",
    caption: "note",
  },
  rejected: {
    title: "Rejected",
    about: "Left out of every category. Confirming or moving one restores it.",
    caption: "path",
  },
  empty: {
    title: "No object",
    about: "Pictures in which no object was found.",
    caption: "path",
  },
  skipped: {
    title: "Skipped",
    about: "Files that could not be used, each with the reason.",
    asFiles: true,
  },
};

function applies(name) {
  if (name === "empty") return overview.kind === "objects";
  return canEdit() || !["rejected", "skipped"].includes(name); // A site leaves these out.
}

export const listNames = () => Object.keys(LISTS).filter(applies);

/** A heading above one list. */
export class MembersView {
  header = h("header.heading");

  constructor(list, options) {
    this.list = list;
    this.members = new Members(options);
    this.element = h(".page", this.header, this.members.element);
    this.keymaps = [this.members.keys];
  }

  update({ page }) {
    this.members.show(this.list, page);
  }

  refresh() {
    this.members.refresh();
  }

  close() {
    this.members.close();
  }
}

export class ListView extends MembersView {
  constructor(name) {
    const { title, about, ...options } = LISTS[name];
    super(name, { ...options, empty: ["There are none"] });
    this.title = title;
    this.about = about;
    this.#draw();
  }

  refresh() {
    super.refresh();
    this.#draw();
  }

  #draw() {
    const count = overview.counts[this.list];
    const text = this.list === "skipped" ? plural(count, "file") : plural(count, "picture");
    const ofMembers = ["unsure", "outliers", "rejected"].includes(this.list);
    const facts = h(".facts", h("span", ofMembers ? countOf(count) : text), h("span", this.about));
    fill(this.header, h(".row.wrapping", h("h1", this.title), facts));
  }
}

export class GroupView extends MembersView {
  constructor(list) {
    const size = h("span");
    async function fetchPage(...which) {
      const result = await getList(...which);
      size.textContent = countOf(result.total);
      return result;
    }
    super(list, { caption: "category", fetchPage });
    this.title = list.startsWith("group--") ? "Coarser group" : "Finer group";
    const adopt = () => this.#adopt();
    const action = canEdit() && button("Adopt as a category", adopt, { key: "d", kind: "primary" });
    if (canEdit()) this.keymaps.push({ d: adopt });
    fill(this.header, h(".row.wrapping", h("h1", this.title), h(".facts", size), action));
  }

  async #adopt() {
    const reply = await edit({ op: "adopt", list: this.list });
    if (reply && this.element.isConnected && category(reply.category)) visit(reply.category);
  }
}

// A paged grid of members, with everything that can be done to a selection of them.

import { getList } from "./api.js";
import { pickDestination } from "./dialogs.js";
import { blank, button, fill, h, iconButton, kbd, number } from "./dom.js";
import { Grid } from "./grid.js";
import { hint } from "./notices.js";
import { amend, go } from "./routes.js";
import { canEdit, countOf, edit, hasPictures, isEditable, overview } from "./store.js";
import { fileRow, fitTiles, tile } from "./tiles.js";

const PAGE_SIZE = 60;

export const pictureParameters = (member) => ({
  picture: member?.picture,
  member: member?.id,
  region: member?.box ? null : member?.region?.map(Math.round).join(),
  matched: member?.blobs?.map((blob) => blob.number).join(),
});

export async function moveMembers(members) {
  const destination = await pickDestination(`Move ${countOf(members.length)} to`);
  return destination && edit({ op: "move", members, ...destination });
}

export class Members {
  page = 0;
  #list = null;
  #result = { total: 0, pages: 0, members: [] };
  #loading = Promise.resolve();
  #requests = 0;

  /** Takes {caption, empty, asFiles, fetchPage, render, footer}, all optional. */
  constructor(options = {}) {
    this.options = { fetchPage: getList, empty: ["Nothing here"], ...options };
    const { caption, asFiles, render } = options;
    this.grid = new Grid({
      kind: asFiles ? "files" : "tiles",
      label: "Members",
      keyOf: (member) => member.id,
      render: render ?? (asFiles ? fileRow : (member) => tile(member, caption)),
      selectable: isEditable,
      open: (member) => hasPictures() && member.picture && amend(pictureParameters(member)),
      onSelect: () => this.#drawFooter(),
    });
    this.room = h(".room", this.grid.element);
    this.footer = h("footer.bar");
    this.element = h("section.members", this.room, this.footer);
    this.resizing = new ResizeObserver(() => this.#fit());
    this.resizing.observe(this.room);
    this.keys = {
      ...this.grid.keys,
      a: () => this.#loading.then(() => this.grid.selectPage()),
      "[": () => this.turn(-1),
      "]": () => this.turn(1),
      ...(canEdit() && !options.footer && this.#editingKeys()),
    };
  }

  #editingKeys() {
    const simply = (op) => () => this.#act((members) => edit({ op, members }));
    return {
      m: () => this.#act(moveMembers),
      x: simply("reject"),
      c: simply("confirm"),
      f: () => this.#act((members) => go(`similar/${members.at(-1)}`)),
      ...(overview.kind === "objects" && { Delete: simply("delete"), Backspace: simply("delete") }),
    };
  }

  /** `page` is as the address has it: counted from 1, or absent. */
  show(list, page) {
    const index = Math.max(parseInt(page) || 1, 1) - 1;
    if (list === this.#list && index === this.page) return;
    [this.#list, this.page] = [list, index];
    this.grid.rewind();
    this.room.scrollTop = 0;
    this.refresh();
  }

  refresh() {
    this.#loading = this.#load();
  }

  close() {
    this.#requests++;
    this.resizing.disconnect();
  }

  turn(step, options) {
    const page = this.page + step;
    if (page < 0 || page >= this.#result.pages) return false;
    amend({ page: page ? page + 1 : null }, options);
    return true;
  }

  /** The member after (1) or before (-1) one, turning the page if need be. */
  async neighbour(id, step) {
    await this.#loading;
    const { items, cursor } = this.grid;
    // Identical files share an id, so the cursor says which of them is meant.
    const found = items[cursor]?.id === id ? cursor : items.findIndex((member) => member.id === id);
    // One that an edit took out of the list has left its successor under the cursor.
    let index = found >= 0 ? found + step : cursor + Math.min(step, 0);
    if (!items[index]) {
      if (!this.turn(step, { replace: true })) return null;
      await this.#loading;
      index = step > 0 ? 0 : this.grid.items.length - 1;
    }
    this.grid.moveCursor(index);
    return this.grid.items[index];
  }

  async #load() {
    const request = ++this.#requests;
    const asked = this.options.fetchPage(this.#list, this.page);
    const result = await asked.catch((error) => ({ total: 0, pages: 0, members: [], error }));
    if (request !== this.#requests) return;
    const { members, pages, error } = result;
    if (!members.length && this.page > 0 && (!error || error.status === 404)) {
      // Edits have shortened the list, and this page is no more.
      const last = Math.min(pages, this.page);
      return amend({ page: last > 1 ? last : null }, { replace: true });
    }
    this.#result = result;
    this.grid.show(members);
    if (!error && pages <= 1) this.grid.prune();
    this.room.querySelector(".blank")?.remove();
    if (error) this.room.append(blank("This could not be shown", error.message));
    else if (!members.length) this.room.append(blank(...this.options.empty));
    this.#fit();
  }

  #fit() {
    const count = Math.min(this.#result.total, PAGE_SIZE);
    fitTiles(this.grid.element, this.room, count, Boolean(this.options.caption));
  }

  async #act(change) {
    const members = this.grid.targets();
    if (!members.length) return hint("Select something first: click it, or use the arrows.");
    if (await change(members)) this.grid.clear(members);
  }

  #drawFooter() {
    const chosen = this.grid.selected.size;
    this.footer.classList.toggle("active", chosen > 0);
    if (this.options.footer) return fill(this.footer, this.options.footer());
    fill(this.footer, chosen ? this.#actions(chosen) : this.#advice(), h(".spacer"), this.#pager());
  }

  #advice() {
    if (!this.grid.items.some(isEditable)) return null;
    const ways = ["Click to select", "Shift-click for a range"];
    if (hasPictures()) ways.push("Double-click to open");
    return h(
      "span.advice",
      ways.map((way) => h("span", way)),
      h("span", kbd("a"), " whole page"),
    );
  }

  #actions(chosen) {
    const elsewhere =
      chosen - this.grid.items.filter(({ id }) => this.grid.selected.has(id)).length;
    const action = (label, key, kind) => button(label, this.keys[key], { key, kind });
    return [
      iconButton("close", "Clear the selection", () => this.grid.clear(), { key: "Esc" }),
      h("strong.chosen", `${number(chosen)} selected`),
      elsewhere > 0 && h("span.faint", `${number(elsewhere)} not on this page`),
      action("Move to…", "m", "primary"),
      action("Confirm", "c"),
      action("Reject", "x"),
      chosen === 1 && action("Find similar", "f"),
      this.keys.Delete && button("Delete", this.keys.Delete, { key: "Del" }),
    ];
  }

  #pager() {
    const { total, pages, members } = this.#result;
    if (pages <= 1) return null;
    const first = this.page * PAGE_SIZE;
    const [atStart, atEnd] = [this.page === 0, this.page >= pages - 1];
    return h(
      ".pager",
      h("span.count", `${number(first + 1)}–${number(first + members.length)} of ${number(total)}`),
      iconButton("left", "Previous page", this.keys["["], { key: "[", disabled: atStart }),
      iconButton("right", "Next page", this.keys["]"], { key: "]", disabled: atEnd }),
    );
  }
}

// A grid of things with a selection and a keyboard cursor: thumbnails, or cards.

import { clamp, h } from "./dom.js";
import { arrows } from "./keys.js";

let grids = 0;

export class Grid {
  items = [];
  selected = new Set(); // Keys, so that it outlasts a change of page and a reload of the list.
  cursor = 0;
  #anchor = null;
  #clicked = false;
  #id = `grid${++grids}`;

  /** Takes {kind, label, keyOf, render, selectable, open, onSelect, clickOpens}. */
  constructor(options) {
    this.options = options;
    this.element = h(`.grid.${options.kind}`, {
      role: "listbox",
      tabindex: 0,
      "aria-label": options.label,
      "aria-multiselectable": "true",
      onclick: (event) => this.#click(event),
      ondblclick: (event) => this.#doubleClick(event),
      onkeyup: (event) => event.key === "Tab" && this.#showCursor(true),
    });
    this.keys = {
      ...arrows((across, down) => this.#step(across, down, false)),
      ...arrows((across, down) => this.#step(across, down, true), "Shift+"),
      Home: () => this.#goTo(0),
      End: () => this.#goTo(this.items.length - 1),
      " ": () => this.#space(),
      Enter: () => this.#openCurrent(),
      a: () => this.selectPage(),
      Escape: () => this.selected.size > 0 && this.clear(),
    };
  }

  show(items) {
    this.items = items;
    this.cursor = clamp(this.cursor, 0, Math.max(items.length - 1, 0));
    const cells = items.map((item, index) => {
      const cell = this.options.render(item);
      cell.id = `${this.#id}-${index}`;
      cell.dataset.index = index;
      cell.setAttribute("role", "option");
      return cell;
    });
    this.element.replaceChildren(...cells);
    this.#mark();
  }

  /** For a new page: the cursor starts again, and the selection stays. */
  rewind() {
    this.cursor = 0;
    this.#anchor = null;
    this.#showCursor(false);
  }

  /** What a command acts on: the selection, or else the thing under a visible cursor. */
  targets() {
    if (this.selected.size) return [...this.selected];
    const item = this.#cursorShown && this.items[this.cursor];
    return item && this.options.selectable(item) ? [this.options.keyOf(item)] : [];
  }

  clear(keys = [...this.selected]) {
    for (const key of keys) this.selected.delete(key);
    this.#mark();
  }

  /** Forgets whatever is selected but no longer shown. */
  prune() {
    const shown = new Set(this.items.map(this.options.keyOf));
    this.clear([...this.selected].filter((key) => !shown.has(key)));
  }

  selectPage() {
    this.#selectRange(0, this.items.length - 1);
    this.#mark();
  }

  moveCursor(index) {
    this.cursor = clamp(index, 0, Math.max(this.items.length - 1, 0));
    this.#mark();
    this.element.children[this.cursor]?.scrollIntoView({ block: "nearest" });
  }

  get #cursorShown() {
    return this.element.classList.contains("with-cursor");
  }

  #showCursor(shown) {
    this.element.classList.toggle("with-cursor", shown);
  }

  #goTo(index) {
    this.#showCursor(true);
    this.element.focus({ preventScroll: true });
    this.moveCursor(index);
  }

  #step(across, down, extend) {
    const columns = getComputedStyle(this.element).gridTemplateColumns.split(" ").length;
    const from = this.cursor;
    // The first arrow only reveals the cursor, unless a click has already placed it.
    const placed = this.#cursorShown || this.#anchor !== null;
    const to = placed ? from + across + down * columns : from;
    const inRows = to >= 0 && to < Math.ceil(this.items.length / columns) * columns;
    if (extend && inRows) this.#selectRange(from, to);
    this.#goTo(inRows ? to : from);
  }

  #space() {
    this.#toggle(this.cursor);
    this.#goTo(this.cursor);
  }

  #openCurrent() {
    if (this.items.length) this.options.open(this.items[this.cursor]);
  }

  #toggle(index) {
    const item = this.items[index];
    if (!item || !this.options.selectable(item)) return;
    const key = this.options.keyOf(item);
    if (!this.selected.delete(key)) this.selected.add(key);
    this.#anchor = key;
  }

  #selectRange(from, to) {
    const range = this.items.slice(Math.min(from, to), Math.max(from, to) + 1);
    for (const item of range.filter(this.options.selectable)) {
      this.selected.add(this.options.keyOf(item));
    }
  }

  #indexAt(event) {
    const cell = event.target.closest("[role=option]");
    return cell ? Number(cell.dataset.index) : null;
  }

  #click(event) {
    const index = this.#indexAt(event);
    // A double-click on a card opens this grid with its first half. The second is not for it.
    this.#clicked ||= event.detail <= 1;
    if (index === null || !this.#clicked) return;
    const { keyOf, selectable, clickOpens, open } = this.options;
    const item = this.items[index];
    const modified = event.shiftKey || event.ctrlKey || event.metaKey;
    const selecting = modified || this.selected.size > 0 || event.target.closest(".tick");
    const anchor = this.items.findIndex((other) => keyOf(other) === this.#anchor);
    this.cursor = index;
    this.#showCursor(false);
    if (!selectable(item) || (clickOpens && !selecting)) return open(item);
    if (event.shiftKey && anchor >= 0) this.#selectRange(anchor, index);
    else this.#toggle(index);
    this.#mark();
  }

  #doubleClick(event) {
    const index = this.#indexAt(event);
    if (index !== null && this.#clicked && !event.shiftKey) this.options.open(this.items[index]);
  }

  #mark() {
    this.items.forEach((item, index) => {
      const cell = this.element.children[index];
      cell.setAttribute("aria-selected", this.selected.has(this.options.keyOf(item)));
      cell.classList.toggle("cursor", index === this.cursor);
    });
    this.element.setAttribute("aria-activedescendant", `${this.#id}-${this.cursor}`);
    this.element.classList.toggle("selecting", this.selected.size > 0);
    this.options.onSelect();
  }
}

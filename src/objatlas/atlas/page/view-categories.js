// All categories as cards, or the coarser or finer groups of another level.

import { get } from "./api.js";
import { blank, button, dot, fill, h, icon, iconButton, meter, number } from "./dom.js";
import { plural, segments } from "./dom.js";
import { Grid } from "./grid.js";
import { hint } from "./notices.js";
import { amend, go } from "./routes.js";
import { canEdit, category, colourOf, countOf, edit, hasPictures, overview } from "./store.js";
import { thumb } from "./tiles.js";
import { visit } from "./tour.js";

const levels = () => [...new Set([0, ...overview.levels])].sort((a, b) => a - b);
const keyOf = (item) => item.list ?? item.id;

function levelName(level) {
  if (level === 0) return "Categories";
  const beyondFirst = levels().some((other) => other / level > 0 && other / level < 1);
  return (level < 0 ? ["Coarser", "Coarsest"] : ["Finer", "Finest"])[Number(beyondFirst)];
}

/** A group has no name of its own, so it goes by the categories that it overlaps. */
function groupName({ categories }) {
  const names = categories.map((id) => category(id)?.name).filter(Boolean);
  return names.length > 1 ? `${names[0]} +${names.length - 1}` : (names[0] ?? "Group");
}

function card(item) {
  const colour = item.colour ?? colourOf(item.categories[0]);
  const name = item.name ?? groupName(item);
  const faces = hasPictures() && item.faces.map((id) => thumb(id, { loading: "lazy" }));
  return h(
    ".card",
    { title: [name, item.warning].filter(Boolean).join("\n"), style: { "--colour": colour } },
    h(faces ? ".faces" : ".swatch", faces),
    canEdit() && h("span.tick", icon("check")),
    h(
      ".caption",
      dot(colour),
      h(item.named ? "span.name" : "span.name.unnamed", name),
      item.warning && icon("warning"),
      h("span.count", number(item.size)),
    ),
    meter((item.confirmed ?? 0) / item.size),
  );
}

export class CategoriesView {
  title = "Categories";
  #level = null;

  constructor() {
    this.grid = new Grid({
      kind: "cards",
      label: "Categories",
      keyOf,
      render: card,
      selectable: canEdit,
      clickOpens: true,
      open: (item) => (item.list ? go(`group/${item.list}`) : visit(item.id)),
      onSelect: () => this.#drawFooter(),
    });
    this.header = h("header.heading");
    this.room = h(".room", this.grid.element);
    this.footer = h("footer.bar");
    this.element = h(".page", this.header, this.room, this.footer);
    const levelKeys = { "-": () => this.#shift(-1), "+": () => this.#shift(1) };
    const editing = { m: () => this.#merge(), M: () => this.#merge(), d: () => this.#adopt() };
    this.keymaps = [{ ...levelKeys, "=": levelKeys["+"] }, canEdit() && editing, this.grid.keys];
  }

  update(parameters) {
    const level = levels().includes(Number(parameters.level)) ? Number(parameters.level) : 0;
    if (level === this.#level) return;
    this.#level = level;
    this.grid.clear();
    this.grid.rewind();
    this.room.scrollTop = 0;
    this.refresh();
  }

  async refresh() {
    const level = this.#level;
    let [items, failure] = [overview.categories, null];
    try {
      if (level) items = (await get(`levels/${level}.json`)).groups;
    } catch (error) {
      [items, failure] = [[], error.message];
    }
    if (level !== this.#level) return;
    this.grid.show(items);
    this.grid.prune();
    this.room.querySelector(".blank")?.remove();
    if (!items.length) this.room.append(blank("No categories to show", failure));
    const count = countOf(items.reduce((sum, item) => sum + item.size, 0));
    const choices = levels().map((one) => [one, levelName(one)]);
    const choose = (one) => amend({ level: one || null });
    const control = choices.length > 1 && segments("Level", choices, level, choose);
    const nouns = level ? [`${level < 0 ? "coarser" : "finer"} group`] : ["category", "categories"];
    const title = h("h1", plural(items.length, ...nouns));
    fill(this.header, h(".row.wrapping", title, h(".facts", h("span", count)), control));
  }

  #shift(step) {
    const level = levels()[levels().indexOf(this.#level) + step];
    if (level !== undefined) amend({ level: level || null });
  }

  async #merge() {
    if (this.#level) return;
    // They merge into the first, so one that has a name goes first and keeps it.
    const categories = [...this.grid.selected].sort(
      (a, b) => category(b).named - category(a).named,
    );
    if (categories.length < 2) return hint("Select two or more categories to merge.");
    if (await edit({ op: "merge", categories })) this.grid.clear();
  }

  async #adopt() {
    if (!this.#level) return;
    const lists = this.grid.targets();
    if (!lists.length) return hint("Select a group first.");
    for (const list of lists) {
      if (!(await edit({ op: "adopt", list }))) return;
      this.grid.clear([list]);
    }
  }

  #drawFooter() {
    const chosen = this.grid.selected.size;
    this.footer.hidden = !canEdit();
    this.footer.classList.toggle("active", chosen > 0);
    if (!chosen) {
      const aim = this.#level ? "groups to adopt them as categories" : "categories to merge them";
      return fill(
        this.footer,
        h("span.advice", h("span", "Click to open"), h("span", `Tick ${aim}`)),
      );
    }
    const adopt = chosen > 1 ? "Adopt each as a category" : "Adopt as a category";
    fill(
      this.footer,
      iconButton("close", "Clear the selection", () => this.grid.clear(), { key: "Esc" }),
      h("strong.chosen", `${number(chosen)} selected`),
      this.#level
        ? button(adopt, () => this.#adopt(), { key: "d", kind: "primary" })
        : button("Merge", () => this.#merge(), { key: "m", kind: "primary", disabled: chosen < 2 }),
    );
  }
}

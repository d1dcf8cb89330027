// One category: its members in four orders, and what can be done to it as a whole.

import { askNumber, categoryChoices, pick } from "./dialogs.js";
import { blank, button, dot, fill, h, iconButton, kbd, number } from "./dom.js";
import { percent, segments, warning } from "./dom.js";
import { Members } from "./members.js";
import { amend, go } from "./routes.js";
import { canEdit, category, countOf, edit, overview } from "./store.js";
import { followMerge, neighbour, visit } from "./tour.js";
import { intervalText } from "./view-audit.js";

const MOST_PARTS = 20;
const TABS = [
  ["typical", "Typical", { key: "1", title: "The most typical first" }],
  ["random", "Random", { key: "2", title: "A fair sample" }],
  ["doubtful", "Doubtful", { key: "3", title: "Unconfirmed and least confident first" }],
  ["similar", "Similar", { key: "4", title: "Look-alikes side by side, for selecting ranges" }],
];

let tab = "typical"; // Shared, so that stepping through the categories keeps it.
let nameOnArrival = false;

export class CategoryView {
  constructor(id) {
    this.id = Number(id);
    this.members = new Members();
    this.name = h("input.title", {
      "aria-label": "Name",
      autocomplete: "off",
      spellcheck: "false",
      readonly: !canEdit(),
      tabindex: canEdit() ? null : -1,
      oninput: () => this.#drawFacts(),
      onfocus: () => this.#drawFacts(),
      onblur: () => this.#drawName(),
      onkeydown: (event) => this.#nameKey(event),
    });
    this.parts = { dot: h("span"), facts: h(".facts"), steps: h(".row"), tools: h(".tools") };
    const { parts } = this;
    this.header = h("header.heading", h(".row", parts.dot, this.name, parts.facts, parts.steps));
    this.header.append(parts.tools, (parts.warning = h("div")));
    this.gone = blank("This category is gone", "It has no members now. Press n for the next one.");
    this.element = h(".page", this.header, this.members.element, this.gone);
    const tabKeys = TABS.map(([name, , { key }]) => [key, () => amend({ tab: name, page: null })]);
    this.ownKeys = { ...Object.fromEntries(tabKeys), ...(canEdit() && this.#editingKeys()) };
  }

  get title() {
    return category(this.id)?.name ?? "Category";
  }

  get keymaps() {
    return category(this.id) ? [this.ownKeys, this.members.keys] : [];
  }

  #editingKeys() {
    return {
      r: () => this.#startNaming(),
      C: () => this.#edit("confirm"),
      g: () => this.#edit("grow"),
      s: () => this.#edit("split", { parts: 2 }),
      S: () => this.#splitInMany(),
      M: () => this.#merge(),
      X: () => this.#edit("discard"),
      A: () => go(`audit/${this.id}`),
    };
  }

  update(parameters) {
    const known = TABS.some(([name]) => name === parameters.tab);
    if (!known) return amend({ tab }, { replace: true });
    tab = parameters.tab;
    this.parameters = parameters;
    this.#draw();
    if (category(this.id)) this.members.show(`category-${this.id}-${tab}`, parameters.page);
    if (nameOnArrival) this.#startNaming();
    nameOnArrival = false;
  }

  refresh() {
    this.update(this.parameters);
    if (category(this.id)) this.members.refresh();
  }

  close() {
    this.members.close();
  }

  async #edit(op, details) {
    const reply = await edit({ op, category: this.id, ...details });
    if (!reply || !this.element.isConnected || category(this.id)) return;
    const next = neighbour(1) ?? neighbour(-1);
    if (category(reply.category)) followMerge(reply.category);
    else if (next != null) visit(next, { replace: true });
  }

  async #merge() {
    const into = await pick(`Merge ${this.title} into`, categoryChoices(this.id));
    const reply = into && (await edit({ op: "merge", categories: [into.category, this.id] }));
    if (reply && this.element.isConnected) followMerge(reply.category ?? into.category);
  }

  async #splitInMany() {
    const parts = await askNumber("Split into how many parts?", "Split", 2, MOST_PARTS, 3);
    if (parts) this.#edit("split", { parts });
  }

  #startNaming() {
    this.name.focus();
    this.name.select();
  }

  #nameKey(event) {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    const name = this.name.value.trim();
    this.element.closest("main").focus();
    if (event.key !== "Enter") return;
    const changed = name && name !== this.title;
    if (event.shiftKey) this.#nameAndGoOn(changed && name);
    else if (changed) this.#edit("name", { name });
  }

  async #nameAndGoOn(name) {
    if (neighbour(1) == null) return name && this.#edit("name", { name });
    const next = neighbour(1);
    if (name && !(await edit({ op: "name", category: this.id, name }))) return;
    nameOnArrival = this.element.isConnected;
    if (nameOnArrival) visit(next);
  }

  #drawName() {
    const one = category(this.id);
    if (!one) return;
    // Another tab's edit must not replace what is being typed here.
    if (document.activeElement !== this.name) this.name.value = one.name;
    this.name.classList.toggle("unnamed", !one.named);
    this.#drawFacts();
  }

  #drawFacts() {
    const { size, confirmed, unsure, audit } = category(this.id);
    if (canEdit() && document.activeElement === this.name) {
      const typed = this.name.value.trim();
      const twin = overview.categories.find((one) => one.name === typed && one.id !== this.id);
      const outcome = twin ? ` merges it into the other ${twin.name}` : " saves the name";
      const onward = h("span", kbd("Shift-Enter"), " also names the next");
      return fill(this.parts.facts, h("span", kbd("Enter"), outcome), onward);
    }
    fill(
      this.parts.facts,
      h("span", countOf(size)),
      confirmed > 0 &&
        h("span.good", `${confirmed === size ? "all" : number(confirmed)} confirmed`),
      unsure > 0 && h("span", `${number(unsure)} unsure`),
      audit && h("span", `audited ${percent(audit.precision)} (${intervalText(audit)})`),
    );
  }

  #draw() {
    const one = category(this.id);
    this.header.hidden = this.members.element.hidden = !one;
    this.gone.hidden = Boolean(one);
    if (!one) return;
    this.#drawName();
    const { parts } = this;
    const step = (by, symbol, label, key) =>
      iconButton(symbol, label, () => visit(neighbour(by)), {
        key,
        disabled: neighbour(by) == null,
      });
    fill(parts.dot, dot(one.colour));
    fill(
      parts.steps,
      step(-1, "left", "Previous category", "p"),
      step(1, "right", "Next category", "n"),
    );
    fill(parts.warning, one.warning && warning(one.warning));
    const tabs = segments("Order", TABS, tab, (name) => amend({ tab: name, page: null }));
    fill(parts.tools, tabs, h(".spacer"), canEdit() && h(".row", this.#actions(one)));
  }

  #actions({ size, confirmed }) {
    const action = (label, key, title, more) =>
      button(label, this.ownKeys[key], { key, title, kind: "quiet", ...more });
    return [
      action("Name", "r", "Give it a name"),
      action("Merge", "M", "Merge it into another category"),
      action("Split", "s", "Split it in two (S for more parts)", { disabled: size < 2 }),
      action("Grow", "g", "Pull in look-alikes of its confirmed members"),
      action("Audit", "A", "Judge a random sample to measure its precision"),
      action("Discard", "X", "Reject all its members"),
      action("Confirm all", "C", "Confirm all its members", {
        kind: "primary",
        disabled: confirmed === size,
      }),
    ];
  }
}

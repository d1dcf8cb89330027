// An audit: the user marks the wrong members of a random sample, and gets the precision.

import { get } from "./api.js";
import { blank, button, dot, fill, h, number, percent, segments } from "./dom.js";
import { Members } from "./members.js";
import { category, colourOf, countOf, edit } from "./store.js";
import { tile } from "./tiles.js";
import { visit } from "./tour.js";

const SIZES = [20, 40, 60];

export const intervalText = ({ low, high }) =>
  [low, high].map((share) => `${Math.round(100 * share)}%`).join(" to ");

function verdict(audit) {
  const at = (share) => `${100 * share}%`;
  return [
    h("p.figure", percent(audit.precision)),
    h("h2", `${number(audit.right)} of ${number(audit.judged)} were right`),
    h(
      ".interval",
      h("i.range", { style: { left: at(audit.low), width: at(audit.high - audit.low) } }),
      h("i.point", { style: { left: at(audit.precision) } }),
    ),
    h(".scale", h("span", "0%"), h("span", "50%"), h("span", "100%")),
    h("p", `The 95% confidence interval for the category's precision is ${intervalText(audit)}.`),
  ];
}

export class AuditView {
  #size = SIZES[1];
  #finished = false;

  constructor(id) {
    this.id = Number(id);
    this.header = h("header.heading");
    this.members = new Members({
      fetchPage: () => this.#sample(),
      // The model's own confidence is hidden, since it would sway the judgement.
      render: (member) => tile(member, null, { marked: false }),
      footer: () => this.#footer(),
    });
    this.element = h(".page.audit", this.header, this.members.element);
  }

  get title() {
    return `Audit of ${category(this.id)?.name ?? "a category"}`;
  }

  get keymaps() {
    const leave = { Escape: () => visit(this.id) };
    if (this.#finished) return [{ ...leave, Enter: leave.Escape }];
    return [{ C: () => this.#finish() }, this.members.keys, leave];
  }

  update() {
    this.members.show(`sample-${this.#size}`);
    this.refresh();
  }

  /** The sample stays as it was drawn, whatever is edited meanwhile. */
  refresh() {
    const about = h(".facts", !this.#finished && h("span", "Mark those that do not belong."));
    const sizes = SIZES.map((size) => [size, String(size)]);
    const control = segments("Sample size", sizes, this.#size, (size) => this.#resize(size));
    const title = [dot(colourOf(this.id)), h("h1", this.title), about];
    fill(
      this.header,
      h(".row.wrapping", title, !this.#finished && [h("span.faint", "Sample"), control]),
    );
  }

  close() {
    this.members.close();
  }

  async #sample() {
    const { members } = await get(`sample.json?category=${this.id}&size=${this.#size}`);
    return { total: members.length, pages: 1, members };
  }

  #resize(size) {
    this.#size = size;
    this.update();
  }

  #footer() {
    const { items, selected } = this.members.grid;
    return [
      h("strong.chosen", `${number(selected.size)} wrong of ${countOf(items.length)}`),
      h("span.advice", "Finishing rejects the marked ones and confirms the others."),
      h(".spacer"),
      button("Cancel", () => visit(this.id), { kind: "quiet" }),
      button("Finish", () => this.#finish(), {
        key: "C",
        kind: "primary",
        disabled: !items.length,
      }),
    ];
  }

  async #finish() {
    const { items, selected } = this.members.grid;
    if (!items.length) return;
    const right = items.map(({ id }) => id).filter((id) => !selected.has(id));
    const reply = await edit({ op: "audit", category: this.id, right, wrong: [...selected] });
    if (!reply) return;
    this.#finished = true;
    // A category whose every member was wrong is gone, and its result with it.
    const audit = category(this.id)?.audit;
    const back = button("Back to the category", () => visit(this.id), {
      key: "Enter",
      kind: "primary",
    });
    this.members.element.replaceWith(
      audit ? h(".verdict", verdict(audit), back) : blank(reply.message),
    );
    this.refresh();
  }
}

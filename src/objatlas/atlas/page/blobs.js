// A picture's blobs, drawn over it, and choosing among them.

import { getBlobs } from "./api.js";
import { svg } from "./dom.js";

// The server gives outlines in thousandths of the picture's width and height.
const FRAME = { viewBox: "0 0 1000 1000", preserveAspectRatio: "none" };

const shape = ({ outline, colour }, attributes) =>
  svg("path", { d: outline, style: { "--colour": colour }, ...attributes });

/** Darkens all that lies outside these blobs. */
function shade(blobs) {
  const outlines = new Set(blobs.map((blob) => blob.outline)); // Twice would cancel out.
  return svg("path", { class: "shade", d: `M0 0H1000V1000H0Z${[...outlines].join("")}` });
}

/** The blobs that matched a search, to lie over a thumbnail. */
export function matchedBlobs(blobs) {
  const shapes = blobs.map((blob) => shape(blob, { class: "chosen", "data-blob": blob.number }));
  return svg("svg", { ...FRAME, class: "blobs" }, shade(blobs), shapes);
}

export const parseNumbers = (text) => text?.split(",").filter(Boolean).map(Number) ?? [];

export class BlobChooser {
  /** The server's answer, or the error that came instead. Both are null while it is awaited. */
  found = null;
  error = null;
  chosen = [];
  cursor = null;

  /** `changed()` follows every change, and `toggled()` only the user's choices. */
  constructor({ changed = () => {}, toggled = () => {} }) {
    Object.assign(this, { changed, toggled });
    const onclick = ({ target }) => target.dataset.blob && this.toggle(Number(target.dataset.blob));
    this.element = svg("svg", { ...FRAME, class: "blobs choosing", onclick });
  }

  async show(picture, chosen) {
    this.chosen = chosen;
    if (picture === this.picture && !this.error) return this.#draw();
    Object.assign(this, { picture, found: null, error: null, cursor: null });
    this.#draw();
    const answer = await getBlobs(picture).catch((error) => error);
    if (picture !== this.picture) return;
    this[answer instanceof Error ? "error" : "found"] = answer;
    this.#draw();
  }

  toggle(number) {
    const others = this.chosen.filter((other) => other !== number);
    const added = others.length === this.chosen.length;
    this.chosen = added ? [...others, number].sort((a, b) => a - b) : others;
    this.#draw();
    this.toggled();
  }

  /** The first step only reveals the cursor. */
  step(by) {
    const count = this.found?.blobs.length;
    if (!count) return;
    this.cursor = this.cursor === null ? 0 : (this.cursor + by + count) % count;
    this.#draw();
  }

  toggleAtCursor() {
    this.step(0);
    if (this.cursor !== null) this.toggle(this.cursor);
  }

  #draw() {
    const blobs = this.found?.blobs ?? [];
    const chosen = blobs.filter(({ number }) => this.chosen.includes(number));
    const one = (blob) => {
      const path = shape(blob, { "data-blob": blob.number });
      path.classList.toggle("chosen", chosen.includes(blob));
      path.classList.toggle("cursor", blob.number === this.cursor);
      return path;
    };
    this.element.replaceChildren(...(chosen.length ? [shade(chosen)] : []), ...blobs.map(one));
    this.changed();
  }
}

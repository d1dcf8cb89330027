// The boxes over a picture, and drawing, moving and resizing them. All are in the picture's pixels.

import { maskUrl } from "./api.js";
import { clamp, fill, h, placement, setStyle } from "./dom.js";
import { category, colourOf } from "./store.js";

const HANDLES = ["n", "e", "s", "w", "nw", "ne", "se", "sw"];
const LEAST_SIDE = 2;
const CLICK_SLOP = 4; // In screen pixels.
const KEY_STEP = 0.01; // Of the picture's longer side.

function tidy([x1, y1, x2, y2], { width, height }) {
  const span = (a, b, length) => {
    const low = clamp(Math.round(Math.min(a, b)), 0, length - LEAST_SIDE);
    return [low, clamp(Math.round(Math.max(a, b)), low + LEAST_SIDE, length)];
  };
  const [[left, right], [top, bottom]] = [span(x1, x2, width), span(y1, y2, height)];
  return [left, top, right, bottom];
}

/** Moves the sides that `handle` names by the points of the compass, or else the whole box. */
function adjusted([x1, y1, x2, y2], handle, dx, dy, size) {
  if (!handle) {
    const [across, down] = [clamp(dx, -x1, size.width - x2), clamp(dy, -y1, size.height - y2)];
    return tidy([x1 + across, y1 + down, x2 + across, y2 + down], size);
  }
  const by = (side, distance) => (handle.includes(side) ? distance : 0);
  return tidy([x1 + by("w", dx), y1 + by("n", dy), x2 + by("e", dx), y2 + by("s", dy)], size);
}

const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);

export class Boxes {
  /** A box that the server does not have yet: {box, member}, where a new one has no member. */
  draft = null;
  #drag = null;

  /** Takes {editable, choose(id), changed(), reshaped()}. */
  constructor(options) {
    this.options = options;
    this.masks = h(".masks");
    this.outlines = h(".outlines");
    this.element = h(options.editable ? ".boxes.editable" : ".boxes", this.masks, this.outlines);
    this.element.addEventListener("pointerdown", (event) => this.#press(event));
    this.element.addEventListener("pointermove", (event) => this.#move(event));
    this.element.addEventListener("pointerup", () => this.#release());
    this.element.addEventListener("pointercancel", () => this.setDraft((this.#drag = null)));
  }

  show(picture, chosen, region) {
    Object.assign(this, { picture, chosen, region });
    const masked = picture.members.filter((member) => member.mask && !member.rejected);
    const mask = ({ id, category }) =>
      h("i", { style: { "mask-image": `url("${maskUrl(id)}")`, "--colour": colourOf(category) } });
    fill(this.masks, masked.map(mask));
    this.#draw();
  }

  setDraft(draft) {
    this.draft = draft;
    if (this.picture) this.#draw();
    this.options.changed();
  }

  /** For the keyboard: a new box in the middle, or the box of a member. */
  begin(member) {
    const { width, height } = this.picture;
    const middle = tidy([width / 3, height / 3, (2 * width) / 3, (2 * height) / 3], this.picture);
    this.setDraft({ box: member?.box ?? middle, member: member?.id });
  }

  nudge(across, down, handle) {
    const step = Math.ceil(KEY_STEP * Math.max(this.picture.width, this.picture.height));
    const box = adjusted(this.draft.box, handle, across * step, down * step, this.picture);
    this.setDraft({ ...this.draft, box });
  }

  #draw() {
    const { picture, draft, region } = this;
    const handles = () => HANDLES.map((side) => h("i.handle", { "data-handle": side }));
    const outline = (member) => {
      const drafted = draft?.member === member.id;
      const chosen = member.id === this.chosen && (!draft || drafted);
      const place = placement(drafted ? draft.box : member.box, picture);
      const name = member.rejected
        ? "Rejected"
        : (category(member.category)?.name ?? "No category");
      const box = h(".box", { "data-member": member.id, style: place }, h("span.label", name));
      setStyle(box, { "--colour": colourOf(member.category) });
      const atTop = member.box[1] < 0.05 * picture.height;
      const states = { chosen, draft: drafted, rejected: member.rejected, "at-top": atTop };
      for (const [state, on] of Object.entries(states)) box.classList.toggle(state, on);
      if (chosen && this.options.editable) box.append(...handles());
      return box;
    };
    // Small boxes go on top of large ones, or they could not be clicked.
    const boxed = picture.members.filter((member) => member.box).sort((a, b) => area(b) - area(a));
    fill(
      this.outlines,
      region && h("i.region", { style: placement(region, picture) }),
      boxed.map(outline),
      draft &&
        !draft.member &&
        h(".box.chosen.draft", { style: placement(draft.box, picture) }, handles()),
    );
  }

  #point({ clientX, clientY }) {
    const { left, top, width } = this.element.getBoundingClientRect();
    const scale = this.picture.width / width;
    return [(clientX - left) * scale, (clientY - top) * scale];
  }

  #press(event) {
    if (event.button !== 0 || !this.picture) return;
    this.element.setPointerCapture(event.pointerId);
    const under = event.target.closest(".box");
    const member = under?.dataset.member;
    const start = this.#point(event);
    // A drag moves the chosen box. Anywhere else, or with Shift, it draws a new one.
    const grabbed = under?.matches(".chosen") && !event.shiftKey;
    const box = () => this.draft?.box ?? this.picture.members.find(({ id }) => id === member).box;
    const action = grabbed
      ? { box: box(), member, handle: event.target.dataset.handle }
      : { box: [...start, ...start], handle: "se" };
    this.#drag = { ...action, start, grabbed, clicked: member, pressed: event, moved: false };
  }

  #move(event) {
    const drag = this.#drag;
    if (!drag || !this.options.editable) return;
    const { clientX, clientY } = drag.pressed;
    drag.moved ||= Math.hypot(event.clientX - clientX, event.clientY - clientY) > CLICK_SLOP;
    if (!drag.moved) return;
    const [x, y] = this.#point(event);
    const box = adjusted(drag.box, drag.handle, x - drag.start[0], y - drag.start[1], this.picture);
    this.setDraft({ box, member: drag.member });
  }

  #release() {
    const drag = this.#drag;
    this.#drag = null;
    if (drag?.moved && drag.member) this.options.reshaped();
    else if (drag && !drag.moved && !drag.grabbed) this.options.choose(drag.clicked);
  }
}

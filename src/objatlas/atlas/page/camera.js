// Which part of the map is in sight, and the gestures that change it. The map's unit is one cell.

import { clamp } from "./dom.js";

const LARGEST_CELL = 220;
const MARGIN = 14;
const EASING_MS = 70;
const CLICK_SLOP = 5;
const still = matchMedia("(prefers-reduced-motion: reduce)");

export class Camera {
  // The point of the map at the window's top left, and pixels per cell. `now` glides to `goal`.
  now = { x: 0, y: 0, scale: 1 };
  goal = { ...this.now };
  fitted = true;

  /** Keeps the whole map in sight if it was, and else what was at the top left. */
  resize(width, height, cols, rows) {
    Object.assign(this, { width, height, cols, rows });
    const room = Math.min((width - 2 * MARGIN) / cols, (height - 2 * MARGIN) / rows);
    this.leastScale = clamp(room, 1, LARGEST_CELL);
    this.#aim(this.fitted ? { ...this.goal, scale: 0 } : this.goal, true);
  }

  toMap(left, top, { x, y, scale } = this.now) {
    return [x + left / scale, y + top / scale];
  }

  toScreen(col, row) {
    const { x, y, scale } = this.now;
    return [(col - x) * scale, (row - y) * scale];
  }

  fit() {
    this.#aim({ ...this.goal, scale: 0 });
  }

  zoom(factor, left = this.width / 2, top = this.height / 2, atOnce = false) {
    const [col, row] = this.toMap(left, top, this.goal);
    const scale = clamp(this.goal.scale * factor, this.leastScale, LARGEST_CELL);
    this.#aim({ x: col - left / scale, y: row - top / scale, scale }, atOnce);
  }

  pan(right, down, atOnce = false) {
    const { x, y, scale } = atOnce ? this.now : this.goal;
    this.#aim({ x: x + right / scale, y: y + down / scale, scale }, atOnce);
  }

  /** Pans just enough to show a cell with a little of what is around it. */
  reveal(col, row) {
    const { x, y, scale } = this.goal;
    const near = (start, cell, length) => clamp(start, cell + 1.5 - length / scale, cell - 0.5);
    this.#aim({ x: near(x, col, this.width), y: near(y, row, this.height), scale });
  }

  /** Moves towards the goal, and says whether there is further to go. */
  glide(elapsed) {
    const { now, goal } = this;
    const share = 1 - Math.exp(-elapsed / EASING_MS);
    // Blending the inverse of the scale keeps the point under the pointer in place.
    now.scale = 1 / (1 / now.scale + share * (1 / goal.scale - 1 / now.scale));
    now.x += share * (goal.x - now.x);
    now.y += share * (goal.y - now.y);
    const pixelsOff = Math.hypot(goal.x - now.x, goal.y - now.y) * now.scale;
    const moving = pixelsOff + Math.abs(now.scale / goal.scale - 1) * this.width > 0.5;
    if (!moving) this.now = { ...goal };
    return moving;
  }

  #aim({ x, y, scale: wanted }, atOnce) {
    const scale = clamp(wanted, this.leastScale, LARGEST_CELL);
    const within = (start, cells, length) => {
      const [seen, margin] = [length / scale, MARGIN / scale];
      if (seen >= cells + 2 * margin) return (cells - seen) / 2;
      return clamp(start, -margin, cells + margin - seen);
    };
    this.goal = {
      x: within(x, this.cols, this.width),
      y: within(y, this.rows, this.height),
      scale,
    };
    this.fitted = scale === this.leastScale;
    if (atOnce || still.matches) this.now = { ...this.goal };
  }
}

/** Wheel and pinch zoom, and a drag pans. `moved()` follows each; `tapped(left, top)` is a click. */
export function steer(element, camera, { moved, tapped }) {
  const pointers = new Map();
  let travelled = 0;

  function spread() {
    const [a, b = a] = pointers.values();
    const gap = Math.hypot(a[0] - b[0], a[1] - b[1]);
    return { left: (a[0] + b[0]) / 2, top: (a[1] + b[1]) / 2, gap };
  }

  function onWheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    // A pinch on a touchpad arrives as a slow wheel with Ctrl.
    const exponent = clamp(-pixels * (event.ctrlKey ? 0.012 : 0.0025), -0.6, 0.6);
    camera.zoom(Math.exp(exponent), event.offsetX, event.offsetY);
    moved();
  }

  element.addEventListener("wheel", onWheel, { passive: false });
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    travelled = pointers.size > 1 ? Infinity : 0;
  });
  element.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = spread();
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    const after = spread();
    travelled += Math.hypot(after.left - before.left, after.top - before.top);
    camera.pan(before.left - after.left, before.top - after.top, true);
    if (before.gap) camera.zoom(after.gap / before.gap, after.left, after.top, true);
    moved();
  });
  element.addEventListener("pointerup", (event) => {
    const wasDown = pointers.delete(event.pointerId);
    if (wasDown && travelled < CLICK_SLOP) tapped(event.offsetX, event.offsetY);
  });
  element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
}

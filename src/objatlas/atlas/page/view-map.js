// The self-organising map as a mosaic. A cell opens into a panel of its members.

import { get } from "./api.js";
import { Camera, steer } from "./camera.js";
import { blank, clamp, fill, h, setStyle } from "./dom.js";
import { arrows } from "./keys.js";
import { Images } from "./map-images.js";
import { Painter } from "./map-painter.js";
import { cellHeading, cellTip, toolbar } from "./map-panels.js";
import { Members } from "./members.js";
import { complain } from "./notices.js";
import { amend } from "./routes.js";

const ZOOM_STEP = 1.6;

// These outlast the view, so that the map is as the user left it.
const camera = new Camera();
const images = new Images();
const layers = { names: true, heights: false };
let cursor = null;

export class MapView {
  title = "Map";
  map = null;
  members = null;
  #cell = null;
  #hovered = null;
  #frame = null;
  #requests = 0;

  constructor() {
    const label = "The map. Arrows move between its cells, and Enter opens one.";
    this.canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": label });
    this.painter = new Painter(this.canvas, camera, images);
    this.tip = h(".tip", { hidden: true, "aria-live": "polite" });
    this.tools = h(".map-tools");
    this.stage = h(".map-stage", this.canvas, this.tip);
    this.panel = h("aside.cell", { hidden: true });
    this.element = h(".map", h(".page", this.stage, this.tools), this.panel);
    this.resizing = new ResizeObserver(() => this.#resize());
    this.resizing.observe(this.stage);
    images.onload = () => this.#repaint();
    steer(this.canvas, camera, {
      moved: () => this.#hover(null),
      tapped: (left, top) => this.#open(this.#cellAt(left, top)),
    });
    this.canvas.addEventListener("pointermove", ({ buttons, offsetX, offsetY }) => {
      if (!buttons) this.#hover(this.#cellAt(offsetX, offsetY));
    });
    this.canvas.addEventListener("pointerleave", () => this.#hover(null));
    this.keys = this.#keys();
    this.#drawTools();
    this.#load();
  }

  #keys() {
    const steering =
      (move) =>
      (...values) => {
        move(...values);
        this.#hover(null);
      };
    const pan = steering((across, down) =>
      camera.pan((across * camera.width) / 4, (down * camera.height) / 4),
    );
    const zoom = (factor) => steering(() => camera.zoom(factor, ...this.#focusPoint()));
    return {
      ...arrows((across, down) => this.#moveCursor(across, down)),
      ...arrows(pan, "Shift+"),
      "+": zoom(ZOOM_STEP),
      "=": zoom(ZOOM_STEP),
      "-": zoom(1 / ZOOM_STEP),
      0: steering(() => camera.fit()),
      u: () => this.#toggle("heights"),
      b: () => this.#toggle("names"),
      Enter: () => (cursor === null ? this.#moveCursor(0, 0) : this.#open(cursor)),
      Escape: () => this.#open(null),
    };
  }

  get keymaps() {
    return this.map ? [this.members?.keys, this.keys] : [];
  }

  update({ cell, page }) {
    const wanted = /^\d+$/.test(cell) ? Number(cell) : null;
    if (wanted !== this.#cell) {
      this.#cell = wanted;
      this.members?.close();
      this.members = wanted === null ? null : new Members({ caption: "category" });
      this.panel.hidden = wanted === null;
      this.heading = h("header.heading");
      fill(this.panel, this.heading, this.members?.element);
      this.#drawHeading();
      this.#repaint();
    }
    this.members?.show(`cell-${wanted}`, page);
  }

  refresh() {
    this.members?.refresh();
    this.#load();
  }

  close() {
    this.#requests++;
    this.map = null;
    this.resizing.disconnect();
    this.members?.close();
  }

  async #load() {
    const request = ++this.#requests;
    const map = await get("map.json").catch(complain);
    if (!map || request !== this.#requests) return;
    if (!map.counts.length) return fill(this.stage, blank("The map is empty"));
    if (cursor >= map.counts.length) cursor = null;
    this.map = map;
    this.painter.setMap(map);
    this.#drawHeading();
    this.#resize();
  }

  #resize() {
    const { clientWidth: width, clientHeight: height } = this.stage;
    if (!this.map || !width || !height) return;
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    camera.resize(width, height, this.map.cols, this.map.rows);
    if (this.#cell !== null) camera.reveal(...this.#place(this.#cell));
    this.#paint(0); // At once: resizing has wiped the canvas.
  }

  #repaint() {
    const asked = performance.now();
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      if (this.map && camera.width) this.#paint(performance.now() - asked + 4);
    });
  }

  #paint(elapsed) {
    const moving = camera.glide(elapsed);
    const marks = [this.#hovered, this.#cell ?? cursor].filter((cell) => cell !== null);
    this.painter.paint({ ...layers, marks, settled: !moving });
    this.canvas.setAttribute("aria-busy", moving || images.busy);
    this.#placeTip();
    if (moving) this.#repaint();
  }

  #place(cell) {
    return [cell % this.map.cols, Math.floor(cell / this.map.cols)];
  }

  #cellAt(left, top) {
    if (!this.map) return null;
    const { rows, cols } = this.map;
    const [col, row] = camera.toMap(left, top).map(Math.floor);
    return col >= 0 && row >= 0 && col < cols && row < rows ? row * cols + col : null;
  }

  /** The middle of the cursor's cell if that is in sight, or else of the window. */
  #focusPoint() {
    const middle = [camera.width / 2, camera.height / 2];
    if (cursor === null) return middle;
    const point = camera.toScreen(...this.#place(cursor).map((value) => value + 0.5));
    return point.every((value, axis) => value > 0 && value < 2 * middle[axis]) ? point : middle;
  }

  #moveCursor(across, down) {
    const { rows, cols } = this.map;
    const from = cursor ?? this.#cellAt(...this.#focusPoint());
    const [col, row] = this.#place(from);
    const to = clamp(row + down, 0, rows - 1) * cols + clamp(col + across, 0, cols - 1);
    cursor = cursor === null ? from : to;
    camera.reveal(...this.#place(cursor));
    this.canvas.focus();
    this.#hover(cursor);
  }

  #open(cell) {
    cursor = cell ?? (this.#cell === null ? null : cursor);
    this.#hover(null);
    amend({ cell: this.map?.counts[cell] ? cell : null, page: null });
  }

  #toggle(layer) {
    layers[layer] = !layers[layer];
    this.#drawTools();
    this.#repaint();
  }

  #hover(cell) {
    if (cell !== null && cell !== this.#hovered) fill(this.tip, cellTip(this.map, cell, layers));
    this.#hovered = cell;
    this.tip.hidden = cell === null;
    this.#placeTip();
    this.#repaint();
  }

  #placeTip() {
    if (this.#hovered === null) return;
    const [x, y] = camera.toScreen(...this.#place(this.#hovered));
    const { offsetWidth: width, offsetHeight: height } = this.tip;
    const beside = x + camera.now.scale + 12;
    const left = beside + width < camera.width ? beside : Math.max(x - width - 12, 4);
    setStyle(this.tip, { translate: `${left}px ${clamp(y, 4, camera.height - height - 4)}px` });
  }

  #drawHeading() {
    if (this.#cell !== null && this.map)
      fill(this.heading, cellHeading(this.map, this.#cell, this.keys));
  }

  #drawTools() {
    fill(this.tools, toolbar(layers, this.keys));
  }
}

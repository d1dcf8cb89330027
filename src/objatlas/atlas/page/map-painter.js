// Paints the part of the map that is in sight.

import { mosaicUrl, thumbUrl } from "./api.js";
import { clamp } from "./dom.js";
import { findRegions } from "./map-regions.js";
import { category, colourOf, hasPictures } from "./store.js";

const GROUND = "#0e1014";
const EMPTY = "#15181e";
const LEAST_THUMB = 44; // Smaller cells are too many to fetch one by one.
const LONGEST_NAME = 24;
// From like its neighbours to unlike them. The legend in views.css has the same colours.
const RAMP = [[12, 16, 38], [70, 40, 120], [180, 60, 110], [245, 140, 80], [255, 240, 180]];

function heightsImage({ rows, cols, heights }) {
  const pixels = new ImageData(cols, rows);
  heights.forEach((height, cell) => {
    const place = clamp(height, 0, 0.9999) * (RAMP.length - 1);
    const [low, high] = RAMP.slice(Math.floor(place));
    pixels.data.set([...low.map((value, i) => value + (place % 1) * (high[i] - value)), 255], 4 * cell);
  });
  const canvas = Object.assign(document.createElement("canvas"), { width: cols, height: rows });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

export class Painter {
  constructor(canvas, camera, images) {
    Object.assign(this, { canvas, camera, images });
    this.pen = canvas.getContext("2d", { alpha: false });
  }

  setMap(map) {
    Object.assign(this, findRegions(map), { map, heights: heightsImage(map) });
    this.fullest = map.counts.reduce((a, b) => Math.max(a, b), 1);
  }

  /** `marks` are the cells to outline. Thumbnails are fetched only once the camera has `settled`. */
  paint({ names, heights, marks, settled }) {
    const { pen, canvas, camera, map } = this;
    const ratio = canvas.width / camera.width;
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    pen.fillStyle = GROUND;
    pen.fillRect(0, 0, camera.width, camera.height);
    const [left, top] = camera.toMap(0, 0);
    const [right, bottom] = camera.toMap(camera.width, camera.height);
    this.sight = { left, top, right, bottom };
    const whole = [...camera.toScreen(0, 0), map.cols * camera.now.scale, map.rows * camera.now.scale];
    pen.fillStyle = EMPTY;
    pen.fillRect(...whole);
    if (hasPictures()) this.#pictures(ratio, settled);
    else this.#colours();
    if (heights) {
      pen.globalAlpha = 0.86;
      pen.drawImage(this.heights, ...whole);
      pen.globalAlpha = 1;
    }
    if (names) this.#borders(heights);
    for (const cell of marks) this.#outline(cell);
    if (names) this.#names();
  }

  /** Calls `visit(col, row, x, y)` for each square of `step` cells that is in sight. */
  #eachVisible(step, visit) {
    const { left, top, right, bottom } = this.sight;
    const first = (start) => Math.max(0, Math.floor(start / step) * step);
    for (let row = first(top); row < Math.min(bottom, this.map.rows); row += step) {
      for (let col = first(left); col < Math.min(right, this.map.cols); col += step) {
        visit(col, row, ...this.camera.toScreen(col, row));
      }
    }
  }

  #pictures(ratio, settled) {
    const { pen, images } = this;
    const { block, tile, mosaic, faces, cols } = this.map;
    const { scale } = this.camera.now;
    this.#eachVisible(block, (col, row, x, y) => {
      const image = images.get(mosaicUrl(mosaic, row / block, col / block));
      // The half pixel hides the seam between blocks.
      const size = (pixels) => (pixels / tile) * scale + 0.5;
      if (image) pen.drawImage(image, x, y, size(image.width), size(image.height));
    });
    if (scale < LEAST_THUMB || scale * ratio < 1.15 * tile) return;
    this.#eachVisible(1, (col, row, x, y) => {
      const face = faces[row * cols + col];
      const image = face && images.get(thumbUrl(face), settled);
      if (!image) return;
      const side = Math.min(image.width, image.height);
      const corner = [(image.width - side) / 2, (image.height - side) / 2];
      pen.drawImage(image, ...corner, side, side, x, y, scale, scale);
    });
  }

  /** Without pictures, a cell has its category's colour, the stronger the fuller it is. */
  #colours() {
    const { pen, map } = this;
    const { scale } = this.camera.now;
    this.#eachVisible(1, (col, row, x, y) => {
      const cell = row * map.cols + col;
      if (!map.counts[cell]) return;
      pen.globalAlpha = 0.12 + 0.5 * Math.sqrt(map.counts[cell] / this.fullest);
      pen.fillStyle = colourOf(map.categories[cell]);
      pen.fillRect(x + 0.5, y + 0.5, scale - 1, scale - 1);
    });
    pen.globalAlpha = 1;
  }

  /** A dark channel between categories, with each one's colour along its own bank. */
  #borders(faint) {
    const { pen, map } = this;
    const { scale } = this.camera.now;
    const gap = clamp(scale / 22, 0.6, 3);
    const line = clamp(scale / 16, 1, 3);
    const strips = (x, y, edges, inset, width) => {
      const [top, right, bottom, left] = [1, 2, 4, 8].map((bit) => (edges & bit ? inset : -inset));
      const [w, h] = [scale - left - right, scale - top - bottom];
      if (edges & 1) pen.fillRect(x + left, y + inset, w, width);
      if (edges & 2) pen.fillRect(x + scale - inset - width, y + top, width, h);
      if (edges & 4) pen.fillRect(x + left, y + scale - inset - width, w, width);
      if (edges & 8) pen.fillRect(x + inset, y + top, width, h);
    };
    const pass = (colour, inset, width) =>
      this.#eachVisible(1, (col, row, x, y) => {
        const cell = row * map.cols + col;
        if (!this.edges[cell]) return;
        pen.fillStyle = colour(this.regionOf[cell].id);
        strips(x, y, this.edges[cell], inset, width);
      });
    // Over the U-matrix, coloured borders would hide the very ridges that it shows.
    if (faint) return pass(() => "#ffffff40", 0, 0.6);
    pass(() => GROUND, 0, gap);
    pass(colourOf, gap, line);
  }

  #outline(cell) {
    const { pen, camera, map } = this;
    const corner = camera.toScreen(cell % map.cols, Math.floor(cell / map.cols));
    for (const [colour, width] of [["#000c", 6], ["#fff", 2.5]]) {
      Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
      pen.strokeRect(...corner, camera.now.scale, camera.now.scale);
    }
  }

  /** The region's centre, or if that is out of sight or outside it, the nearest cell that is not. */
  #anchor(region) {
    const { left, top, right, bottom } = this.sight;
    const inSight = ([x, y]) => x > left && x < right && y > top && y < bottom;
    const [x, y] = region.centre;
    const inside = this.regionOf[Math.floor(y) * this.map.cols + Math.floor(x)] === region;
    if (inside && inSight(region.centre)) return region.centre;
    const distance = (point) => Math.hypot(point[0] - x, point[1] - y);
    const nearer = (best, point) => (best && distance(best) <= distance(point) ? best : point);
    return region.points.filter(inSight).reduce(nearer, null);
  }

  /** Larger regions get their names first. One that would cover another waits for a closer look. */
  #names() {
    const { pen, camera } = this;
    const family = getComputedStyle(this.canvas).fontFamily;
    const [taken, labelled] = [[], new Set()];
    pen.textBaseline = "middle";
    for (const region of this.regions) {
      const one = category(region.id);
      const extent = Math.sqrt(region.points.length) * camera.now.scale;
      const anchor = one && extent >= (labelled.has(one) ? 170 : 34) && this.#anchor(region);
      if (!anchor) continue;
      const letters = [...one.name];
      const text = letters.length > LONGEST_NAME ? `${letters.slice(0, LONGEST_NAME).join("")}…` : one.name;
      const size = Math.round(clamp(8 + extent / 36, 10, 14));
      pen.font = `${one.named ? 600 : 400} ${size}px ${family}`;
      const [width, height] = [pen.measureText(text).width + 12, size + 8];
      const [middle, level] = camera.toScreen(...anchor);
      const x = clamp(middle - width / 2, 4, camera.width - width - 4);
      const y = clamp(level - height / 2, 4, camera.height - height - 4);
      const covers = (o) => x < o.x + o.width + 6 && o.x < x + width + 6 && Math.abs(o.y - y) < height + 6;
      if (taken.some(covers)) continue;
      taken.push({ x, y, width });
      labelled.add(one);
      pen.fillStyle = "#0e1014e0";
      pen.beginPath();
      pen.roundRect(x, y, width, height, 5);
      pen.fill();
      pen.fillStyle = one.named ? "#fff" : "#cdd2dc";
      pen.fillText(text, x + 6, y + height / 2 + 0.5);
    }
  }
}

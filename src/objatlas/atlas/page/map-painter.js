// Paints the part of the map that is in sight.

import { mosaicUrl, thumbUrl } from "./api.js";
import { clamp } from "./dom.js";
import { paintNames } from "./map-names.js";
import { findRegions } from "./map-regions.js";
import { colourOf, hasPictures } from "./store.js";

const GROUND = "#0e1014";
const EMPTY = "#15181e";
const LEAST_THUMB = 44; // Smaller cells are too many to fetch one by one.
const LEAST_OUTLINED = 24; // A border would bury a region of fewer pixels across.
// From like its neighbours to unlike them. The legend in map.css has the same colours.
const RAMP = [
  [12, 16, 38],
  [70, 40, 120],
  [180, 60, 110],
  [245, 140, 80],
  [255, 240, 180],
];

function heightsImage({ rows, cols, heights }) {
  const pixels = new ImageData(cols, rows);
  heights.forEach((height, cell) => {
    const place = clamp(height, 0, 0.9999) * (RAMP.length - 1);
    const [low, high] = RAMP.slice(Math.floor(place));
    pixels.data.set(
      [...low.map((value, i) => value + (place % 1) * (high[i] - value)), 255],
      4 * cell,
    );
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
    if (map.mosaic !== this.map?.mosaic) this.oldMosaic = this.map?.mosaic;
    Object.assign(this, findRegions(map), { map, heights: heightsImage(map) });
    this.fullest = map.counts.reduce((a, b) => Math.max(a, b), 1);
  }

  /** `marks` are the cells to outline. Thumbnails are fetched only once the camera has `settled`. */
  paint({ names, heights, marks, settled }) {
    const { pen, canvas, camera, map } = this;
    const ratio = (this.ratio = canvas.width / camera.width);
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    pen.fillStyle = GROUND;
    pen.fillRect(0, 0, camera.width, camera.height);
    const [left, top] = camera.toMap(0, 0);
    const [right, bottom] = camera.toMap(camera.width, camera.height);
    this.sight = { left, top, right, bottom };
    const whole = [
      ...camera.toScreen(0, 0),
      map.cols * camera.now.scale,
      map.rows * camera.now.scale,
    ];
    pen.fillStyle = EMPTY;
    pen.fillRect(...whole);
    if (hasPictures()) this.#pictures(settled);
    else this.#colours();
    if (heights) {
      pen.globalAlpha = 0.86;
      pen.drawImage(this.heights, ...whole);
      pen.globalAlpha = 1;
    }
    if (names) this.#borders(heights);
    for (const cell of marks) this.#outline(cell);
    if (names) paintNames(this);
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

  /** A rectangle on whole pixels, which leaves no seams and keeps thin lines crisp. */
  #snapped(x, y, width, height) {
    const snap = (length) => Math.round(length * this.ratio) / this.ratio;
    return [snap(x), snap(y), snap(x + width) - snap(x), snap(y + height) - snap(y)];
  }

  #pictures(settled) {
    const { pen, images, ratio } = this;
    const { block, tile, mosaic, faces, cols } = this.map;
    const { scale } = this.camera.now;
    this.#eachVisible(block, (col, row, x, y) => {
      const url = (version) => mosaicUrl(version, row / block, col / block);
      // After an edit the old block stands in until the new one comes, or the map would blink.
      const image = images.get(url(mosaic)) ?? images.get(url(this.oldMosaic), false);
      const size = (pixels) => (pixels / tile) * scale;
      if (image)
        pen.drawImage(image, ...this.#snapped(x, y, size(image.width), size(image.height)));
    });
    if (scale < LEAST_THUMB || scale * ratio < 1.15 * tile) return;
    this.#eachVisible(1, (col, row, x, y) => {
      const face = faces[row * cols + col];
      const image = face && images.get(thumbUrl(face), settled);
      if (!image) return;
      const side = Math.min(image.width, image.height);
      const corner = [(image.width - side) / 2, (image.height - side) / 2];
      pen.drawImage(image, ...corner, side, side, ...this.#snapped(x, y, scale, scale));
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
    const gap = clamp(scale / 18, 0.5, 3.5);
    const line = Math.round(clamp(scale / 30, 1, 2) * this.ratio) / this.ratio;
    const strip = (...rectangle) => pen.fillRect(...this.#snapped(...rectangle));
    // Where a strip meets no other, it runs on into the next cell, which closes inner corners.
    const strips = (x, y, edges, inset, width) => {
      const [top, right, bottom, left] = [1, 2, 4, 8].map((bit) =>
        edges & bit ? inset : -inset - width,
      );
      const [w, h] = [scale - left - right, scale - top - bottom];
      if (edges & 1) strip(x + left, y + inset, w, width);
      if (edges & 2) strip(x + scale - inset - width, y + top, width, h);
      if (edges & 4) strip(x + left, y + scale - inset - width, w, width);
      if (edges & 8) strip(x + inset, y + top, width, h);
    };
    const pass = (colour, inset, width) =>
      this.#eachVisible(1, (col, row, x, y) => {
        const cell = row * map.cols + col;
        if (!this.edges[cell]) return;
        if (Math.sqrt(this.regionOf[cell].points.length) * scale < LEAST_OUTLINED) return;
        pen.fillStyle = colour(this.regionOf[cell].id);
        strips(x, y, this.edges[cell], inset, width);
      });
    // Over the U-matrix, coloured borders would hide the very ridges that it shows.
    if (faint) return pass(() => "#ffffff38", 0, 0.5);
    pass(() => GROUND, 0, gap + line);
    pen.globalAlpha = 0.8;
    pass(colourOf, gap, line);
    pen.globalAlpha = 1;
  }

  #outline(cell) {
    const { pen, camera, map } = this;
    const corner = camera.toScreen(cell % map.cols, Math.floor(cell / map.cols));
    for (const [colour, width] of [
      ["#000c", 6],
      ["#fff", 2.5],
    ]) {
      Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
      pen.strokeRect(...corner, camera.now.scale, camera.now.scale);
    }
  }
}

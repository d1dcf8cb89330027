// The categories' names on the map.

import { clamp } from "./dom.js";
import { category } from "./store.js";

const LONGEST_NAME = 24;
// How many pixels across a region must be to show a given name, a number, or a second label.
// An unnamed category goes by its number until there is room, or labels would bury the pictures.
const LEAST_EXTENT = { name: 40, number: 70, repeat: 200 };
const SPACING = 6;

function shortened(name) {
  const letters = [...name];
  return letters.length > LONGEST_NAME ? `${letters.slice(0, LONGEST_NAME).join("")}…` : name;
}

/** The region's centre, or if that is out of sight or outside it, the nearest cell that is not. */
function anchorOf(region, { sight, regionOf, map }) {
  const inSight = ([x, y]) =>
    x > sight.left && x < sight.right && y > sight.top && y < sight.bottom;
  const [x, y] = region.centre;
  const inside = regionOf[Math.floor(y) * map.cols + Math.floor(x)] === region;
  if (inside && inSight(region.centre)) return region.centre;
  const distance = (point) => Math.hypot(point[0] - x, point[1] - y);
  const nearer = (best, point) => (best && distance(best) <= distance(point) ? best : point);
  return region.points.filter(inSight).reduce(nearer, null);
}

const crowd = (a, b) =>
  a.x < b.x + b.width + SPACING &&
  b.x < a.x + a.width + SPACING &&
  Math.abs(a.y - b.y) < a.height + SPACING;

/** Larger regions get their names first. One that would cover another waits for a closer look. */
export function paintNames(painter) {
  const { pen, camera, canvas, regions } = painter;
  const family = getComputedStyle(canvas).fontFamily;
  const [taken, labelled] = [[], new Set()];
  pen.textBaseline = "middle";
  for (const region of regions) {
    const one = category(region.id);
    const extent = Math.sqrt(region.points.length) * camera.now.scale;
    const least = LEAST_EXTENT[labelled.has(one) ? "repeat" : one?.named ? "name" : "number"];
    const anchor = one && extent >= least && anchorOf(region, painter);
    if (!anchor) continue;
    const text = one.named || extent >= LEAST_EXTENT.repeat ? shortened(one.name) : `${one.id}`;
    const size = Math.round(clamp(9 + extent / 50, 10, 13));
    pen.font = `${one.named ? 600 : 400} ${size}px ${family}`;
    const [width, height] = [pen.measureText(text).width + 10, size + 7];
    const [middle, level] = camera.toScreen(...anchor);
    const x = clamp(middle - width / 2, 4, camera.width - width - 4);
    const y = clamp(level - height / 2, 4, camera.height - height - 4);
    const place = { x, y, width, height };
    if (taken.some((other) => crowd(place, other))) continue;
    taken.push(place);
    labelled.add(one);
    pen.fillStyle = "#0e1014e0";
    pen.beginPath();
    pen.roundRect(x, y, width, height, 5);
    pen.fill();
    pen.fillStyle = one.named ? "#fff" : "#cdd2dc";
    pen.fillText(text, x + 5, y + height / 2 + 0.5);
  }
}

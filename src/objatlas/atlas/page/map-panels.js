// The words and buttons round the map.

import { button, dot, h, iconButton } from "./dom.js";
import { href } from "./routes.js";
import { category, colourOf, countOf, hasPictures } from "./store.js";
import { thumb } from "./tiles.js";

const fullness = (count) => (count ? `${countOf(count)} in this cell` : "An empty cell");

export function cellTip({ faces, categories, counts, heights }, cell, layers) {
  const one = category(categories[cell]);
  const words = [
    one && h(".row", dot(one.colour), h("strong.name", one.name)),
    h("span", fullness(counts[cell])),
    layers.heights && h("span", `Height ${heights[cell].toFixed(2)}`),
  ];
  return [hasPictures() && faces[cell] && thumb(faces[cell]), h(".words", words)];
}

export function cellHeading({ categories, counts }, cell, keys) {
  const id = categories[cell];
  const link = category(id) && h("a.name", { href: href(`category/${id}`) }, category(id).name);
  const close = iconButton("close", "Close the cell", keys.Escape, { key: "Esc" });
  return [
    h(".row", dot(colourOf(id)), h("h2", link || "Cell"), h(".spacer"), close),
    h(".facts", h("span", fullness(counts[cell]))),
  ];
}

export function toolbar(layers, keys) {
  const toggle = (label, on, key, title) =>
    button(label, keys[key], { key, title, kind: "quiet", "aria-pressed": String(on) });
  const zoom = (symbol, label, key) => iconButton(symbol, label, keys[key], { key });
  const advice = ["Scroll to zoom", "Click a cell to open it"].map((text) => h("span", text));
  return [
    toggle("Borders", layers.names, "b", "The categories' borders and names"),
    toggle("U-matrix", layers.heights, "u", "How unlike its neighbours each cell is"),
    layers.heights && h(".legend", "alike", h("i"), "unlike"),
    h(".spacer"),
    !layers.heights && h("span.advice", advice),
    zoom("minus", "Zoom out", "-"),
    zoom("plus", "Zoom in", "+"),
    zoom("fit", "Show the whole map", "0"),
  ];
}

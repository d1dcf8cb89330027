// Building elements. Strings only ever become text nodes, so a name cannot become markup.

/** `h("a.link.quiet", {href, onclick, style: {...}}, ...children)`. The attributes are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  return furnished(element, children);
}

/** Like `h`, for the parts of a drawing. Their classes are an attribute. */
export const svg = (tag, ...children) =>
  furnished(document.createElementNS("http://www.w3.org/2000/svg", tag), children);

function furnished(element, children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(element, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(3).filter(Boolean);

export function setStyle(element, style) {
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
}

/** Replaces the children. Keyboard focus passes to the control that takes the focused one's place. */
export function fill(element, ...children) {
  const controls = () => [...element.querySelectorAll("a, button")];
  const focused = controls().indexOf(document.activeElement);
  element.replaceChildren(...present(children));
  if (focused >= 0) controls()[focused]?.focus({ preventScroll: true });
}

const ICONS = {
  map: "M2 4l4-1.5 4 1.5 4-1.5v9.5l-4 1.5-4-1.5-4 1.5zM6 2.5v9.5M10 4v9.5",
  cards: "M2.5 2.5h4.5v4.5h-4.5zM9 2.5h4.5v4.5h-4.5zM2.5 9h4.5v4.5h-4.5zM9 9h4.5v4.5h-4.5z",
  undo: "M5.5 3l-3 3 3 3M2.5 6h7a3.5 3.5 0 010 7h-3",
  redo: "M10.5 3l3 3-3 3M13.5 6h-7a3.5 3.5 0 000 7h3",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.3 10.3l3.5 3.5",
  left: "M10 3l-5 5 5 5",
  right: "M6 3l5 5-5 5",
  close: "M3.5 3.5l9 9M12.5 3.5l-9 9",
  check: "M3 8.5l3.3 3.2 6.7-7.2",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3.2M8 11.6v.1",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2.5 6v-3.5h3.5M10 2.5h3.5v3.5M13.5 10v3.5h-3.5M6 13.5h-3.5v-3.5",
};

export function icon(name) {
  const attributes = { viewBox: "0 0 16 16", class: `icon icon-${name}`, "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: ICONS[name] }));
}

export const kbd = (key) => h("kbd", { "aria-hidden": "true" }, key);

/** A button that shows its key, which is how people come to learn the keys. */
export function button(label, onclick, { key, symbol, kind, ...attributes } = {}) {
  return h(
    kind ? `button.${kind}` : "button",
    { type: "button", onclick: () => onclick(), ...attributes },
    symbol && icon(symbol),
    h("span", label),
    key && kbd(key),
  );
}

export function iconButton(symbol, label, onclick, { key, ...attributes } = {}) {
  const title = key ? `${label} (${key})` : label;
  return h(
    "button.square.quiet",
    { type: "button", onclick: () => onclick(), "aria-label": label, title, ...attributes },
    icon(symbol),
  );
}

/** A row of choices, of which one is on. Each is [value, label, attributes]. */
export function segments(label, choices, current, choose) {
  const one = ([value, text, attributes]) =>
    button(text, () => choose(value), { "aria-pressed": String(value === current), ...attributes });
  return h(".segments", { role: "group", "aria-label": label }, choices.map(one));
}

export const dot = (colour) => h("span.dot", { style: { "--colour": colour } });
export const meter = (share) => h(".meter", h("i", { style: { width: `${100 * share}%` } }));
export const blank = (title, text) => h(".blank", h("h2", title), text && h("p", text));
export const warning = (text) => h("p.warning", icon("warning"), h("span", text));

export const number = (value) => value.toLocaleString("en");
export const plural = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Never rounds up to 100%, which would claim that nothing is left. */
export const percent = (share) => `${Math.min(Math.round(100 * share), share < 1 ? 99 : 100)}%`;

/** Where a box lies in its picture, as a style. */
export const placement = ([x1, y1, x2, y2], { width, height }) => ({
  left: `${(100 * x1) / width}%`,
  top: `${(100 * y1) / height}%`,
  width: `${(100 * (x2 - x1)) / width}%`,
  height: `${(100 * (y2 - y1)) / height}%`,
});

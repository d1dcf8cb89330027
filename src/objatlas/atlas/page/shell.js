// What is round every view: the bar at the top, and the list of views and categories.

import { commands } from "./commands.js";
import { button, clamp, dot, fill, h, icon, iconButton, kbd, meter } from "./dom.js";
import { number, percent } from "./dom.js";
import { href, route } from "./routes.js";
import { canEdit, canSearchPictures, countOf, overview } from "./store.js";
import { orderedCategories } from "./tour.js";
import { LISTS, listNames } from "./view-lists.js";

const [ROW, SPARE_ROWS] = [28, 20]; // A row's height is set in shell.css.

const [shell, topbar, sidebar] = ["shell", "topbar", "sidebar"].map((id) =>
  document.getElementById(id),
);
const [views, heading, categories] = [h(".views"), h(".row.section"), h(".categories")];
const rows = categories.appendChild(h("div"));
sidebar.append(views, heading, categories);

function progress() {
  const { members, confirmed } = overview.counts;
  const share = members ? confirmed / members : 0;
  const title = `${number(confirmed)} of ${countOf(members)} confirmed`;
  return h(".progress", { title }, meter(share), h("span", `${percent(share)} confirmed`));
}

function history(op, label, key) {
  const title = overview[op] ? `${label}: ${overview[op]}` : `Nothing to ${op}`;
  return button(overview[op], commands()[key], {
    symbol: op,
    kind: `quiet.history.${op}`,
    title: `${title} (${key})`,
    "aria-label": title,
    disabled: !overview[op],
  });
}

export function drawTopbar() {
  const keys = commands();
  const action = (label, key, title, more) =>
    button(label, keys[key], { title: `${title} (${key})`, ...more });
  fill(
    topbar,
    h(
      ".menu",
      iconButton("menu", "Views and categories", () => shell.classList.toggle("menu-open")),
    ),
    h(
      "a.brand",
      { href: href("map") },
      h("img", { src: "icon.svg", alt: "" }),
      h("span.name", overview.title),
    ),
    canEdit() ? progress() : h("span.faint", countOf(overview.counts.members)),
    h(".spacer"),
    canEdit() && [
      history("undo", "Undo", "z"),
      history("redo", "Redo", "Z"),
      h("i.rule"),
      action("Update guesses", "i", "Guess the unconfirmed again, learning from the confirmed", {
        key: "i",
        kind: "quiet",
      }),
      action("Regroup the rest", "R", "Group afresh what is unconfirmed in unnamed categories", {
        key: "R",
        kind: "quiet",
      }),
      h("i.rule"),
    ],
    canSearchPictures() && iconButton("search", "Search with a picture", keys.F, { key: "F" }),
    action("?", "?", "Keys", { kind: "square.quiet", "aria-label": "Keys" }),
  );
}

function link(path, ...content) {
  const here = route().path.replace(/^audit/, "category") === path;
  return h("a", { href: href(path), "aria-current": here && "page" }, ...content);
}

function listLink(name) {
  const count = overview.counts[name];
  const row = link(name, h("span.name", LISTS[name].title), h("span.count", number(count)));
  row.classList.toggle("faint", !count);
  return row;
}

function categoryLink({ id, name, named, colour, size, confirmed, warning }) {
  const row = link(
    `category/${id}`,
    dot(colour),
    h(named ? "span.name" : "span.name.unnamed", { title: name }, name),
    warning && h("span", { title: warning }, icon("warning")),
    confirmed === size && h("span.good", { title: "Confirmed" }, icon("check")),
    h("span.count", number(size)),
  );
  // Hundreds of stops would bury the view for someone who tabs. There are n, p and / instead.
  row.tabIndex = -1;
  return row;
}

let lastPath = null;
let listed = [];

export function drawSidebar() {
  fill(
    views,
    link("map", icon("map"), h("span.name", "Map"), kbd("v")),
    link("categories", icon("cards"), h("span.name", "Categories"), kbd("o")),
    h(".lists", listNames().map(listLink)),
  );
  const count = overview.categories.length;
  const find = button("Find", commands()["/"], { key: "/", kind: "quiet" });
  fill(
    heading,
    h("h3", `${number(count)} ${count === 1 ? "category" : "categories"}`),
    h(".spacer"),
    find,
  );
  listed = orderedCategories();
  rows.style.height = `${listed.length * ROW}px`;
  const { path } = route();
  const open = listed.findIndex(({ id }) => path.replace(/^audit/, "category") === `category/${id}`);
  if (path !== lastPath && open >= 0) {
    const lowest = (open + 3) * ROW - categories.clientHeight;
    categories.scrollTop = clamp(categories.scrollTop, lowest, (open - 2) * ROW);
  }
  lastPath = path;
  drawRows();
}

/** Only those in sight and near it, since there may be thousands. */
function drawRows() {
  const first = Math.max(Math.floor(categories.scrollTop / ROW) - SPARE_ROWS, 0);
  const count = Math.ceil(innerHeight / ROW) + 2 * SPARE_ROWS;
  rows.style.paddingTop = `${first * ROW}px`;
  fill(rows, listed.slice(first, first + count).map(categoryLink));
}

categories.addEventListener("scroll", drawRows);
addEventListener("resize", drawRows);

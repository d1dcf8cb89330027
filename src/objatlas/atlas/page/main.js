// Starts the page, and shows the view that the address names.
//
// A view has an `element`, a `title` and `keymaps`. `update(parameters)` follows the address,
// `refresh()` follows the project, and `close()`, if there is one, ends it.

import { commands } from "./commands.js";
import { blank, fill } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { PictureView } from "./picture.js";
import { go, onRoute, route } from "./routes.js";
import { drawSidebar, drawTopbar } from "./shell.js";
import * as store from "./store.js";
import { placeNewcomers, sortAfresh } from "./tour.js";
import { AuditView } from "./view-audit.js";
import { BlobsView } from "./view-blobs.js";
import { CategoriesView } from "./view-categories.js";
import { CategoryView } from "./view-category.js";
import { GroupView, ListView, listNames } from "./view-lists.js";
import { MapView } from "./view-map.js";
import { RegionView, SimilarView, UploadView, acceptOutsidePictures } from "./view-search.js";

const VIEWS = {
  map: MapView,
  categories: CategoriesView,
  category: CategoryView,
  group: GroupView,
};
const LIVE_VIEWS = {
  audit: AuditView,
  similar: SimilarView,
  region: RegionView,
  blobs: BlobsView,
  upload: UploadView,
};

const [shell, main, overlay] = ["shell", "view", "overlay"].map((id) =>
  document.getElementById(id),
);
let view = null;
let viewPath = null;
let viewer = null;

function makeView(path) {
  const [name, ...rest] = path.split("/");
  if (listNames().includes(name)) return new ListView(name);
  const views = { ...VIEWS, ...(store.canEdit() && LIVE_VIEWS) };
  return Object.hasOwn(views, name) ? new views[name](rest[0] ?? "", rest[1]) : null;
}

function showViewer(parameters) {
  const wanted = Boolean(parameters.picture) && store.hasPictures();
  if (wanted !== Boolean(viewer)) {
    viewer = wanted ? new PictureView(view.members) : null;
    shell.inert = wanted;
    fill(overlay, viewer?.element);
    (viewer?.element ?? main).focus();
  }
  viewer?.update(parameters);
}

function drawFrame() {
  document.title = `${view.title} · ${store.overview.title}`;
  drawTopbar();
  drawSidebar();
}

function show() {
  const { path, parameters } = route();
  if (path !== viewPath) {
    const next = makeView(path);
    if (!next) return go("map", {}, { replace: true });
    showViewer({});
    view?.close?.();
    [view, viewPath] = [next, path];
    if (view instanceof CategoriesView) sortAfresh();
    main.focus(); // Before the old view goes, so that its fields see the focus leave.
    fill(main, view.element);
  }
  shell.classList.remove("menu-open");
  view.update(parameters);
  showViewer(route().parameters);
  drawFrame();
}

function refresh() {
  if (view instanceof CategoriesView) sortAfresh();
  else placeNewcomers();
  view.refresh();
  viewer?.refresh();
  drawFrame();
}

function keymaps() {
  const { z, Z, "?": help } = commands();
  return viewer ? [...viewer.keymaps, { z, Z, "?": help }] : [...view.keymaps, commands()];
}

async function start() {
  fill(main);
  try {
    await store.load();
  } catch (error) {
    return fill(main, blank("The atlas could not be opened", error.message));
  }
  sortAfresh();
  store.onChange(refresh);
  onRoute(show);
  listenForKeys(keymaps);
  show();
  if (store.canEdit()) store.followServer();
  if (store.canSearchPictures()) acceptOutsidePictures();
}

start();

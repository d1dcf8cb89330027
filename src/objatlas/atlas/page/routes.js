// The address after the #. Its path picks a view, and its query is that view's state.

let listener = () => {};

export function route() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const parameters = Object.fromEntries(new URLSearchParams(query));
  return { path: path || "map", parameters };
}

export function href(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  return `#/${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

/** Shows the view at once, unlike a change of `location.hash`, so that the next key reaches it. */
export function go(path, parameters, { replace = false } = {}) {
  const address = href(path, parameters);
  if (address === location.hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  listener();
}

/** Changes some of the current view's parameters. Null removes one. */
export function amend(changes, options) {
  const { path, parameters } = route();
  go(path, { ...parameters, ...changes }, options);
}

export function onRoute(show) {
  listener = show;
  addEventListener("hashchange", show);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#/']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (link.hash !== location.hash) history.pushState(null, "", link.hash);
    show();
  });
}

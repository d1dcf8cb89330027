// What the page tells the user in passing: results, errors, and work under way.

import { h, icon, iconButton } from "./dom.js";

const area = document.getElementById("notices");

function show(kind, ...content) {
  const notice = h(`.notice.${kind}`, ...content);
  area.append(notice);
  return () => notice.remove();
}

let dismissLast = () => {};

function replaceLast(seconds, kind, ...content) {
  dismissLast();
  dismissLast = show(kind, ...content);
  setTimeout(dismissLast, 1000 * seconds);
}

export const announce = (message) => replaceLast(4, "done", icon("check"), h("span", message));
export const hint = (message) => replaceLast(3, "hint", h("span", message));

export function complain(error) {
  const dismiss = iconButton("close", "Dismiss", () => dismissLast());
  replaceLast(15, "error", icon("warning"), h("span", error.message), dismiss);
}

/** These two stay until the function that they return is called. */
export const showWork = (message) => show("working", h("i.spinner"), h("span", `${message}…`));
export const showTrouble = (message) => show("trouble", icon("warning"), h("span", message));

// Turns key presses into commands. A keymap is {key: function}, with keys as `event.key` has them.

const REPEATING = /^(Shift\+)?Arrow|^[-+=[\]np,.]$/;

function nameOf(event) {
  const { key } = event;
  if (event.metaKey || (event.ctrlKey && !event.altKey)) {
    const redo = event.shiftKey ? "Z" : "z";
    return { z: redo, y: event.metaKey ? null : "Z" }[key.toLowerCase()];
  }
  // Many keyboards need Alt or AltGr for brackets. With other keys it belongs to the browser.
  if (event.altKey && /^\w+$/.test(key)) return null;
  return event.shiftKey && key.startsWith("Arrow") ? `Shift+${key}` : key;
}

function belongsToTarget({ target, key }) {
  if (target.closest("dialog, input")) return true;
  return (key === "Enter" || key === " ") && target.closest("a, button") !== null;
}

/** `keymaps` gives those in force, the most specific first. A command returns false to pass. */
export function listenForKeys(keymaps) {
  // A clicked button gives up the focus, or Space and Enter would press it again.
  const release = (event) => event.detail > 0 && event.target.closest("a, button")?.blur();
  document.addEventListener("click", release, { capture: true });
  document.addEventListener("keydown", (event) => {
    if (event.isComposing || event.defaultPrevented || belongsToTarget(event)) return;
    const name = nameOf(event);
    const held = event.repeat && !REPEATING.test(name);
    const handles = (keymap) => keymap?.[name] && (held || keymap[name]() !== false);
    if (name && keymaps().some(handles)) event.preventDefault();
  });
}

/** A keymap that calls `move(across, down)` for each arrow. */
export function arrows(move, prefix = "") {
  return {
    [`${prefix}ArrowLeft`]: () => move(-1, 0),
    [`${prefix}ArrowRight`]: () => move(1, 0),
    [`${prefix}ArrowUp`]: () => move(0, -1),
    [`${prefix}ArrowDown`]: () => move(0, 1),
  };
}

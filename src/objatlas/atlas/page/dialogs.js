// Questions that need an answer before anything else: a name, or a number.

import { button, clamp, dot, fill, h, icon, kbd, number } from "./dom.js";
import { overview } from "./store.js";

const MOST_SUGGESTIONS = 9;

/** Shows `build(answer)`. Resolves to what `answer` is given, or to null if it is dismissed. */
export function ask(title, kind, build) {
  return new Promise((resolve) => {
    const dialog = h(`dialog.${kind}`, { "aria-label": title });
    function answer(value) {
      dialog.close();
      dialog.remove();
      resolve(value);
    }
    dialog.append(h(".sheet", h("h2", title), build(answer)));
    dialog.addEventListener("cancel", () => answer(null));
    dialog.addEventListener("click", (event) => event.target === dialog && answer(null));
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** An exact match, then names that start so, then the text as a new name, then looser matches. */
function suggestions(choices, text, allowNew) {
  const wanted = text.toLowerCase();
  const name = (choice) => choice.label.toLowerCase();
  const exact = choices.filter((choice) => name(choice) === wanted);
  exact.sort((a, b) => (b.label === text) - (a.label === text));
  const starting = choices.filter((one) => name(one) !== wanted && name(one).startsWith(wanted));
  const loose = choices.filter((choice) => name(choice).indexOf(wanted) > 0);
  const fresh = allowNew && text && !exact.length ? [{ label: text, value: { name: text } }] : [];
  const close = [...exact, ...starting].slice(0, MOST_SUGGESTIONS - fresh.length);
  return [...close, ...fresh, ...loose].slice(0, MOST_SUGGESTIONS);
}

/** A type-ahead over choices of {label, value, size, colour}. A new name comes back as {name}. */
export function pick(title, choices, { allowNew = false } = {}) {
  return ask(title, "picker", (answer) => {
    let shown = [];
    let active = 0;
    const list = h("ul", { id: "suggestions", role: "listbox" });
    const input = h("input", {
      role: "combobox",
      "aria-label": title,
      "aria-controls": "suggestions",
      "aria-expanded": "true",
      autocomplete: "off",
      spellcheck: "false",
      placeholder: allowNew ? "An existing name, or a new one" : "Type a name",
      oninput: suggest,
      onkeydown,
    });

    function row(choice, index) {
      const isNew = choice.size == null;
      return h(
        "li",
        {
          id: `suggestion-${index}`,
          role: "option",
          "aria-selected": String(index === active),
          onclick: () => answer(choice.value),
        },
        isNew ? icon("plus") : dot(choice.colour ?? "var(--faint)"),
        h("span.name", choice.label),
        h("span.count", isNew ? "new category" : number(choice.size)),
        isNew && index !== active && kbd("Shift Enter"),
        index === active && kbd("Enter"),
      );
    }

    function draw() {
      fill(list, shown.length ? shown.map(row) : h("li.faint", "Nothing has such a name"));
      input.setAttribute("aria-activedescendant", `suggestion-${active}`);
    }

    function suggest() {
      shown = suggestions(choices, input.value.trim(), allowNew);
      active = 0;
      draw();
    }

    function onkeydown(event) {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.isComposing || !shown.length || !(step || event.key === "Enter")) return;
      event.preventDefault();
      if (step) {
        active = (active + step + shown.length) % shown.length;
        return draw();
      }
      const asTyped = event.shiftKey && shown.find((choice) => choice.size == null);
      answer((asTyped || shown[active]).value);
    }

    suggest();
    return [input, list];
  });
}

export function categoryChoices(except) {
  return overview.categories
    .filter((one) => one.id !== except)
    .sort((a, b) => b.named - a.named)
    .map(({ id, name, size, colour }) => ({ label: name, size, colour, value: { category: id } }));
}

/** Resolves to {category} or {name}, as an edit takes them. */
export const pickDestination = (title) => pick(title, categoryChoices(), { allowNew: true });

export function askNumber(title, action, low, high, usual) {
  return ask(title, "question", (answer) => {
    const limits = { min: low, max: high, value: clamp(usual, low, high), required: true };
    const input = h("input", { type: "number", "aria-label": title, ...limits });
    input.addEventListener("focus", () => input.select());
    function onsubmit(event) {
      event.preventDefault();
      answer(input.valueAsNumber);
    }
    const cancel = button("Cancel", () => answer(null), { kind: "quiet" });
    return h("form.row", { onsubmit }, input, cancel, h("button.primary", action));
  });
}

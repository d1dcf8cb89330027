// Search by blobs. The address holds the query, so every change of it is a new search.

import { post, previewUrl } from "./api.js";
import { BlobChooser, parseNumbers } from "./blobs.js";
import { fill, h, meter, number, segments, setStyle, warning } from "./dom.js";
import { amend } from "./routes.js";
import { overview } from "./store.js";
import { tile } from "./tiles.js";
import { MembersView } from "./view-lists.js";

const POLL_MS = 400;
const WEIGHTS = { colour: "Colour", texture: "Texture" };
const MATCHES = [
  ["all", "All of them"],
  ["any", "Any of them"],
];

const pause = () => new Promise((resume) => setTimeout(resume, POLL_MS));
const optional = (text) => (text == null ? undefined : Number(text));

function slider(name, label) {
  const shown = h("output.count");
  const input = h("input", {
    type: "range",
    name,
    min: 0,
    max: 2,
    step: 0.1,
    oninput: () => (shown.value = input.valueAsNumber.toFixed(1)),
    onchange: () => amend({ [name]: input.value }, { replace: true }),
    onpointerup: () => setTimeout(() => input.blur()), // Or it would keep the keys to itself.
  });
  const set = (value) => ([input.value, shown.value] = [value, value.toFixed(1)]);
  return { element: h("label.weight", h("span", label), input, shown), set };
}

const progress = ({ done, total }) =>
  h(
    ".indexing",
    h("h2", "Finding every picture's blobs"),
    meter(total ? done / total : 0),
    h("p.count", total ? `${number(done)} of ${number(total)}` : "Opening the index"),
    h("p.faint", "This is done once. It goes on while you browse and edit."),
  );

export class BlobsView extends MembersView {
  title = "Matches for the blobs";
  #searches = 0;

  constructor(picture) {
    const marked = overview.kind === "pictures"; // Elsewhere a hit is no member, but holds some.
    const caption = marked ? "score" : "pathAndScore";
    super(null, {
      caption,
      render: (hit) => tile(hit, caption, { marked }),
      fetchPage: (query) => this.#search(query),
      empty: ["Nothing was found"],
    });
    this.picture = picture;
    this.chooser = new BlobChooser({
      changed: () => this.#draw(),
      toggled: () => amend({ blobs: this.chooser.chosen.join() || null }, { replace: true }),
    });
    this.sliders = Object.entries(WEIGHTS).map(([name, label]) => [name, slider(name, label)]);
    const image = h("img", { src: previewUrl(picture), alt: "", draggable: "false" });
    this.example = h(".query", image, this.chooser.element);
    [this.about, this.matches, this.status] = [h("span"), h("div"), h(".status")];
    const tools = h(".tools", this.sliders.map(([, { element }]) => element), this.matches);
    const words = h(".words", h("h1", this.title), h(".facts", this.about), tools);
    fill(this.header, h(".row.blob-query", this.example, words), this.status);
  }

  update(parameters) {
    const { blobs, colour, texture, match } = (this.parameters = parameters);
    const chosen = parseNumbers(blobs);
    const weights = { colour_weight: optional(colour), texture_weight: optional(texture) };
    this.chooser.show(this.picture, chosen);
    this.members.show(JSON.stringify({ picture: this.picture, blobs: chosen, match, ...weights }));
  }

  close() {
    super.close();
    this.#searches++;
  }

  /** Until its index is whole, the server answers with how far it has come. */
  async #search(query) {
    const search = ++this.#searches;
    const current = () => search === this.#searches;
    let answer = null;
    try {
      while (current() && (answer = await post("blobs", JSON.parse(query))).indexing) {
        if (current()) fill(this.status, progress(answer.indexing));
        await pause();
      }
    } finally {
      if (current()) fill(this.status, answer?.notes?.map(warning));
    }
    const members = answer.hits ?? [];
    return { total: members.length, pages: 1, members };
  }

  #draw() {
    const { chooser, parameters } = this;
    const { found } = chooser;
    if (!found) return;
    setStyle(this.example, { "--width": found.width, "--height": found.height });
    for (const [name, { set }] of this.sliders) set(optional(parameters[name]) ?? 1);
    this.about.textContent = chooser.chosen.length
      ? "Click a blob to add or drop it. Its match in each hit is outlined in its colour."
      : "By the whole picture. Each hit shows its strongest match. Click a blob to choose it.";
    const choose = (match) => amend({ match }, { replace: true });
    const several = chooser.chosen.length > 1;
    fill(this.matches, several && segments("Match", MATCHES, parameters.match ?? "all", choose));
  }
}

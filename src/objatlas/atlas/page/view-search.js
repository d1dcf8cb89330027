// Search by a member, by a box in a picture, or by a picture from outside.

import { getPicture, post } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { complain, showWork } from "./notices.js";
import { go } from "./routes.js";
import { hasPictures, overview } from "./store.js";
import { thumb, withRegion } from "./tiles.js";
import { MembersView } from "./view-lists.js";

const MOST_MEGABYTES = 50;
const uploads = new Map(); // An outside picture lasts as long as the page, for Back and Forward.

async function search(query) {
  if (!query) return [];
  return (await post("search", query).finally(showWork("Searching"))).hits;
}

/** After an edit the hits stay in their places: searching again would take seconds. */
async function asTheyAreNow(hits) {
  const pictures = await Promise.all([...new Set(hits.map((hit) => hit.picture))].map(getPicture));
  const now = new Map(pictures.flatMap(({ members }) => members).map((one) => [one.id, one]));
  return hits
    .filter(({ id }) => now.has(id))
    .map((hit) => ({ ...hit, ...now.get(hit.id), score: hit.score }));
}

class SearchView extends MembersView {
  /** Without a query, there is only `empty` to show. */
  constructor(title, about, query, empty = ["Nothing was found"]) {
    let found = null;
    async function fetchPage() {
      const known = found && hasPictures(); // Rows of vectors are quickly searched again.
      const hits = await (known ? found.then(asTheyAreNow) : (found = search(query)));
      return { total: hits.length, pages: 1, members: hits };
    }
    super("hits", { caption: "score", fetchPage, empty });
    this.title = title;
    this.example = h(".example", icon("search"));
    const words = h(".words", h("h1", title), h(".facts", h("span", about)));
    fill(this.header, h(".row", this.example, words));
  }
}

export class SimilarView extends SearchView {
  constructor(member) {
    super(`Similar ${overview.kind}`, "The most alike come first.", { member });
    if (hasPictures()) fill(this.example, thumb(member));
  }
}

export class RegionView extends SearchView {
  constructor(picture, corners = "") {
    const box = corners.split(",").map(Number);
    super("Matches for the box", "The best come first, each with its matching part.", {
      picture,
      box,
    });
    // If there is no such picture, the search says so.
    getPicture(picture).then(
      (size) => fill(this.example, withRegion(picture, box, size)),
      () => {},
    );
  }
}

export class UploadView extends SearchView {
  constructor(key) {
    const file = uploads.get(key);
    const again = ["The picture was not kept", "Drop it on the page again to repeat the search."];
    super("Matches for your picture", file?.name, file, file ? undefined : again);
    if (!file) return;
    // Browsers cannot show all that the server can read, such as TIFF. The icon then stays.
    const image = h("img", { src: URL.createObjectURL(file), alt: "" });
    image.addEventListener("load", () => fill(this.example, image));
    this.image = image;
  }

  close() {
    super.close();
    if (this.image) URL.revokeObjectURL(this.image.src);
  }
}

function searchFor(file) {
  if (!file) return;
  if (file.size > MOST_MEGABYTES * 1e6) {
    return complain(new Error(`${file.name} is larger than ${MOST_MEGABYTES} MB.`));
  }
  const key = Date.now().toString(36);
  uploads.set(key, file);
  go(`upload/${key}`);
}

const chooser = document.getElementById("chooser");

export function choosePicture() {
  chooser.value = ""; // Or choosing the same file again would not count as a change.
  chooser.click();
}

/** A picture that is chosen, or dropped or pasted anywhere on the page starts a search. */
export function acceptOutsidePictures() {
  const zone = document.getElementById("dropzone");
  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
  chooser.addEventListener("change", () => searchFor(chooser.files[0]));
  addEventListener("dragenter", (event) => (zone.hidden = !hasFiles(event)));
  zone.addEventListener("dragleave", () => (zone.hidden = true));
  addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    zone.hidden = true;
    if (!hasFiles(event)) return;
    event.preventDefault();
    searchFor(event.dataTransfer.files[0]);
  });
  addEventListener("paste", (event) => {
    if (!event.target.closest?.("input")) searchFor(event.clipboardData.files[0]);
  });
}

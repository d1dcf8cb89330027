// A picture at full size. It lies over the view that it was opened from, which keeps its state.

import { getPicture, previewUrl } from "./api.js";
import { BlobChooser, parseNumbers } from "./blobs.js";
import { Boxes } from "./boxes.js";
import { pickDestination } from "./dialogs.js";
import { blank, button, fill, h, iconButton, segments, setStyle } from "./dom.js";
import { arrows } from "./keys.js";
import { moveMembers, pictureParameters } from "./members.js";
import { hint } from "./notices.js";
import { details } from "./picture-details.js";
import { amend, go } from "./routes.js";
import { canEdit, edit, overview } from "./store.js";

const PREVIEW_SIDE = 2048;
const shown = { boxes: true, masks: true };

export class PictureView {
  picture = null;
  withBlobs = false;
  #actualSize = false;
  #requests = 0;

  /** `list` is the grid of members to step through, if there is one. */
  constructor(list) {
    this.list = list;
    this.ofObjects = overview.kind === "objects";
    this.boxes = new Boxes({
      editable: canEdit(),
      choose: (id) => this.choose(id),
      changed: () => this.#drawSide(),
      reshaped: () => this.#saveDraft(),
    });
    this.blobs = new BlobChooser({ changed: () => this.#drawSide() });
    this.image = h("img", { alt: "", draggable: "false" });
    this.frame = h(".frame", this.image, this.boxes.element, this.blobs.element);
    this.stage = h(".stage", { tabindex: -1 });
    this.header = h("header.row");
    this.side = h("aside");
    const role = { role: "dialog", "aria-modal": "true", "aria-label": "Picture", tabindex: -1 };
    this.element = h(".viewer", role, this.header, this.stage, this.side);
    this.viewingKeys = this.#viewingKeys();
    this.keys = { ...this.viewingKeys, ...(canEdit() && this.#editingKeys()) };
    this.draftKeys = {
      ...arrows((across, down) => this.boxes.nudge(across, down)),
      ...arrows((across, down) => this.boxes.nudge(across, down, "se"), "Shift+"),
      Enter: () => (this.ofObjects ? this.#saveDraft() : this.draftKeys.f()),
      f: () => go(`region/${this.picture.id}/${this.boxes.draft.box.map(Math.round)}`),
      Escape: () => this.boxes.setDraft(null),
    };
    this.blobKeys = {
      ArrowUp: () => this.blobs.step(-1),
      ArrowDown: () => this.blobs.step(1),
      " ": () => this.blobs.toggleAtCursor(),
      f: () => go(`blobs/${this.pictureId}`, { blobs: this.blobs.chosen.join() || null }),
      Enter: () => this.blobKeys.f(),
    };
  }

  #viewingKeys() {
    return {
      Escape: () => amend(pictureParameters(null)),
      ArrowLeft: () => this.#step(-1),
      ArrowRight: () => this.#step(1),
      ...arrows((across, down) => this.stage.scrollBy(160 * across, 160 * down), "Shift+"),
      0: () => this.#setSize(false),
      1: () => this.#setSize(true),
      ...(this.ofObjects && {
        ArrowUp: () => this.#cycle(-1),
        ArrowDown: () => this.#cycle(1),
        h: () => this.#toggle("boxes"),
        k: () => this.#toggle("masks"),
      }),
    };
  }

  #editingKeys() {
    const onChosen = (act) => () =>
      this.chosen ? act(this.chosen) : hint("Choose an object first.");
    const simply = (op) => onChosen(({ id }) => edit({ op, members: [id] }));
    return {
      m: onChosen(({ id }) => moveMembers([id])),
      c: simply("confirm"),
      x: simply("reject"),
      f: onChosen(({ id }) => go(`similar/${id}`)),
      b: () => this.picture && this.boxes.begin(),
      B: () => this.#showBlobs(!this.withBlobs),
      ...(this.ofObjects && {
        e: onChosen((member) => this.boxes.begin(member)),
        Delete: simply("delete"),
        Backspace: simply("delete"),
      }),
    };
  }

  get keymaps() {
    if (this.withBlobs) return [this.blobKeys, this.viewingKeys, { B: this.keys.B }];
    return [this.boxes.draft ? this.draftKeys : this.keys];
  }

  get chosen() {
    const members = this.picture?.members ?? [];
    return this.ofObjects ? members.find(({ id }) => id === this.chosenId) : members[0];
  }

  update({ picture, member, region, matched }) {
    if (picture === this.pictureId && member === this.entry) return;
    this.pictureId = picture;
    this.entry = this.chosenId = member; // The entry is its place in the list, whatever is chosen.
    this.region = region?.split(",").map(Number);
    this.picture = null;
    this.boxes.draft = null;
    this.matched = parseNumbers(matched);
    this.withBlobs ||= canEdit() && this.matched.length > 0;
    if (this.withBlobs) this.blobs.show(picture, this.matched);
    this.refresh();
  }

  async refresh() {
    const request = ++this.#requests;
    const answer = await getPicture(this.pictureId).catch((error) => error);
    if (request !== this.#requests) return;
    const failed = answer instanceof Error;
    this.picture = failed ? null : answer;
    if (failed) fill(this.stage, blank("This could not be shown", answer.message));
    else if (!this.frame.isConnected) fill(this.stage, this.frame);
    this.#draw();
  }

  choose(id) {
    this.chosenId = id;
    this.boxes.draft = null;
    this.#draw();
  }

  async #step(step) {
    const member = await this.list?.neighbour(this.entry, step);
    if (member && this.element.isConnected) amend(pictureParameters(member), { replace: true });
  }

  #cycle(step) {
    const members = this.picture?.members ?? [];
    const from = this.chosen ? members.indexOf(this.chosen) : Math.min(-step, 0);
    this.choose(members.at((from + step) % members.length)?.id);
  }

  #toggle(layer) {
    shown[layer] = !shown[layer];
    this.#draw();
  }

  #showBlobs(wanted) {
    this.withBlobs = wanted;
    this.boxes.draft = null;
    if (wanted) this.blobs.show(this.pictureId, this.matched);
    this.#draw();
  }

  #setSize(actual) {
    this.#actualSize = actual;
    this.#draw();
    const { scrollWidth, clientWidth, scrollHeight, clientHeight } = this.stage;
    this.stage.scrollTo((scrollWidth - clientWidth) / 2, (scrollHeight - clientHeight) / 2);
  }

  /** The box stays dashed until the server has it. */
  async #saveDraft() {
    const { draft } = this.boxes;
    const { box, member } = draft;
    const destination = member ? null : await pickDestination("Add the object to");
    if (!member && !destination) return;
    const reply = await edit(
      member
        ? { op: "reshape", member, box }
        : { op: "draw", picture: this.pictureId, box, ...destination },
    );
    if (this.boxes.draft !== draft || !(reply || member)) return;
    await this.refresh();
    this.choose(reply?.members?.[0] ?? member);
  }

  #draw() {
    this.#drawHeader();
    this.#drawSide();
    if (!this.picture) return;
    const { id, path, width, height } = this.picture;
    const full = this.#actualSize && canEdit() && Math.max(width, height) > PREVIEW_SIDE;
    const source = previewUrl(id, full);
    if (this.image.getAttribute("src") !== source) {
      // A new element, because the old one would show the last picture under the new boxes.
      const image = h("img", { src: source, alt: path, draggable: "false" });
      this.image.replaceWith(image);
      this.image = image;
    }
    setStyle(this.frame, { "--width": width, "--height": height });
    this.frame.classList.toggle("actual", this.#actualSize);
    this.frame.classList.toggle("no-boxes", !shown.boxes);
    this.frame.classList.toggle("no-masks", !shown.masks);
    this.frame.classList.toggle("with-blobs", this.withBlobs);
    this.boxes.show(this.picture, this.chosen?.id, this.region);
  }

  #drawHeader() {
    const { keys, picture } = this;
    const toggle = (label, on, key) =>
      button(label, keys[key], { key, kind: "quiet", "aria-pressed": String(on) });
    const boxed = this.ofObjects && !this.withBlobs;
    const sizes = [
      [false, "Fit", { key: "0" }],
      [true, "1:1", { key: "1" }],
    ];
    fill(
      this.header,
      iconButton("close", "Close the picture", keys.Escape, { key: "Esc" }),
      h("h1.name", picture?.path),
      h("span.count", picture && `${picture.width} × ${picture.height}`),
      h(".spacer"),
      boxed && toggle("Boxes", shown.boxes, "h"),
      boxed && picture?.members.some((member) => member.mask) && toggle("Masks", shown.masks, "k"),
      canEdit() && toggle("Blobs", this.withBlobs, "B"),
      segments("Size", sizes, this.#actualSize, (actual) => this.#setSize(actual)),
      this.list && iconButton("left", "Previous picture", keys.ArrowLeft, { key: "←" }),
      this.list && iconButton("right", "Next picture", keys.ArrowRight, { key: "→" }),
    );
  }

  #drawSide() {
    fill(this.side, this.picture && details(this));
  }
}

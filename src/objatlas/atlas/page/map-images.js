// The map's images, fetched when they are first wanted and forgotten when long out of sight.

const MOST_KEPT = 1500;
// Few at a time, so that after a quick pan the queue is not full of what has gone out of sight.
const MOST_LOADING = 20;

export class Images {
  #images = new Map();
  #loading = 0;
  onload = () => {};

  get busy() {
    return this.#loading > 0;
  }

  /** The image if it is here. If not, and `fetch` is set, `onload` is the cue to ask again. */
  get(url, fetch = true) {
    const known = this.#images.get(url);
    if (known) {
      this.#images.delete(url); // A Map keeps its order, so the stalest comes first.
      this.#images.set(url, known);
      return known.ready ? known.image : null;
    }
    if (fetch && this.#loading < MOST_LOADING) this.#fetch(url);
    return null;
  }

  async #fetch(url) {
    const entry = { image: new Image(), ready: false };
    this.#images.set(url, entry);
    if (this.#images.size > MOST_KEPT) this.#images.delete(this.#images.keys().next().value);
    this.#loading++;
    entry.image.src = url;
    entry.ready = await entry.image.decode().then(
      () => true,
      () => false,
    );
    this.#loading--;
    this.onload();
  }
}

// The server's interface. Every URL is relative, so the page works under any prefix.

let waiting = 0;

/** The page is marked busy for as long as any request that the user waits for is under way. */
export async function tracked(work) {
  document.body.dataset.busy = ++waiting;
  try {
    return await work;
  } finally {
    if (--waiting) document.body.dataset.busy = waiting;
    else delete document.body.dataset.busy;
  }
}

async function request(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, { cache: "no-cache", ...options });
  } catch {
    throw new Error("The server does not answer.");
  }
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const message = body?.error ?? `The server's answer could not be read (${response.status}).`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const get = (path) => tracked(request(path));
export const getVersion = async () => (await request("version.json")).version;

export function post(path, content) {
  const raw = content instanceof Blob;
  const type = raw ? "application/octet-stream" : "application/json";
  const headers = { "X-Objatlas": "1", "Content-Type": type };
  const body = raw ? content : JSON.stringify(content);
  return tracked(request(path, { method: "POST", headers, body }));
}

// Some ids come from the address bar, so none is trusted to be a plain name.
const safe = encodeURIComponent;

export const getList = (name, page) => get(`lists/${safe(name)}/${page}.json`);
export const getPicture = (id) => get(`pictures/${safe(id)}.json`);
export const getBlobs = (id) => get(`blobs/${safe(id)}.json`);
export const thumbUrl = (id) => `api/thumbs/${safe(id)}.jpg`;
export const previewUrl = (id, full) => `api/previews/${safe(id)}.jpg${full ? "?full=1" : ""}`;
export const maskUrl = (id) => `api/masks/${safe(id)}.png`;
export const mosaicUrl = (mosaic, row, col) => `api/mosaic/${safe(mosaic)}/${row}-${col}.jpg`;

// A task in the browser: its pictures, and what the volunteer has done to it so far.

const LOAD_TIMEOUT_MS = 15_000;

/** Resolves to the decoded bitmap, or to null if it cannot be shown. */
function loadImage(url) {
  return new Promise((resolve) => {
    const image = new Image();
    // A bitmap is decoded now, and not while the volunteer waits for it.
    image.onload = () => resolve(createImageBitmap(image).catch(() => null));
    image.onerror = () => resolve(null);
    setTimeout(resolve, LOAD_TIMEOUT_MS, null);
    image.src = url;
  });
}

/** A number that recognises the same pictures under another task id. */
export function fingerprint({ images }) {
  let hash = 0;
  for (const { url } of images) {
    for (let i = 0; i < url.length; i++) hash = (Math.imul(hash, 31) + url.charCodeAt(i)) | 0;
  }
  return hash;
}

export class Task {
  /** Null until all have loaded or failed; then a bitmap or null for each. */
  pictures = null;
  /** The grid's marks. */
  draft = null;
  /** The stars and flags that are on, as "index:kind". */
  flags = new Set();

  constructor({ id, images }) {
    Object.assign(this, { id, images });
    this.loaded = Promise.all(images.map(({ url }) => loadImage(url))).then((all) => (this.pictures = all));
  }

  get unseen() {
    return this.pictures.flatMap((picture, index) => (picture ? [] : [index]));
  }
}

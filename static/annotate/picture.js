// Shows pictures: small ones without smoothing, dim ones with their contrast stretched.
// Every page loads this module, which takes care of each <img data-stretch>, also those added later.

const SMALL_PX = 80;
const DARK_BACKGROUND = 64;
// Stops a blank frame's noise from being blown up into something that looks like a signal.
const LEAST_RANGE = 16;
// Level 0 leaves the pixels alone, 1 stretches them linearly, and higher ones lift the faint parts.
const GAMMAS = [null, 1, 0.7, 0.5, 0.35];

export const USUAL_CONTRAST = 2;

/** The darkest and brightest values worth showing. A dark background counts as black. */
function valueRange(pixels) {
  const counts = new Uint32Array(256);
  let low = 255;
  for (let i = 0; i < pixels.length; i += 4) {
    counts[Math.max(pixels[i], pixels[i + 1], pixels[i + 2])]++;
    low = Math.min(low, pixels[i], pixels[i + 1], pixels[i + 2]);
  }
  let below = 0;
  const median = counts.findIndex((count) => (below += count) >= pixels.length / 8);
  if (median < DARK_BACKGROUND) low = median;
  const high = Math.max(counts.findLastIndex(Boolean), low + LEAST_RANGE);
  return high > 255 ? [Math.min(low, 255 - LEAST_RANGE), 255] : [low, high];
}

/** Draw a loaded image or a bitmap on a canvas at its own size, for CSS to enlarge. */
export function drawPicture(canvas, image, { contrast = 0, invert = false } = {}) {
  const { naturalWidth: width = image.width, naturalHeight: height = image.height } = image;
  // Resizing makes the browser lay the page out again.
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.classList.toggle("pixelated", Math.max(width, height) <= SMALL_PX);
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.clearRect(0, 0, width, height);
  context.drawImage(image, 0, 0);
  const gamma = GAMMAS[contrast];
  if (!gamma && !invert) return;

  const frame = context.getImageData(0, 0, width, height);
  const pixels = frame.data;
  const [low, high] = gamma ? valueRange(pixels) : [0, 255];
  const shades = new Uint8ClampedArray(256).map((_, value) => {
    const shade = 255 * (Math.max(0, value - low) / (high - low)) ** (gamma ?? 1);
    return invert ? 255 - shade : shade;
  });
  for (let i = 0; i < pixels.length; i += 4) {
    pixels[i] = shades[pixels[i]];
    pixels[i + 1] = shades[pixels[i + 1]];
    pixels[i + 2] = shades[pixels[i + 2]];
  }
  context.putImageData(frame, 0, 0);
}

const stretchedSources = new WeakMap();

/** Stretch an <img> in place, now or when it has loaded. Those in the page with data-stretch need no call. */
export function stretchPicture(image) {
  if (!image.complete) return image.addEventListener("load", () => stretchPicture(image), { once: true });
  if (!image.naturalWidth || stretchedSources.get(image) === image.src) return;
  const canvas = document.createElement("canvas");
  drawPicture(canvas, image, { contrast: USUAL_CONTRAST });
  image.src = canvas.toDataURL();
  stretchedSources.set(image, image.src);
}

function upgrade(image) {
  if (!(image instanceof HTMLImageElement) || !image.naturalWidth) return;
  const isSmall = Math.max(image.naturalWidth, image.naturalHeight) <= SMALL_PX;
  image.classList.toggle("pixelated", isSmall && !image.src.endsWith(".svg"));
  if (image.hasAttribute("data-stretch")) stretchPicture(image);
}

document.addEventListener("load", (event) => upgrade(event.target), true);
for (const image of document.images) upgrade(image);

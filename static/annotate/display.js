// The volunteer's zoom, contrast and invert, remembered per project.

import { announce, byId, config, text } from "./page.js";
import { drawPicture, USUAL_CONTRAST } from "./picture.js";
import * as storage from "./storage.js";

const KEY = `crowdcut:display:${config.project}`;
const [zoom, contrast, invert] = ["zoom", "contrast", "invert"].map(byId);

export const display = { zoom: 1, contrast: config.stretch ? USUAL_CONTRAST : 0, invert: false, ...storage.read(KEY) };

const imageOn = new WeakMap();

/** Draw `image` as the volunteer likes it, now and whenever they change their mind. Null clears the canvas. */
export function paint(canvas, image) {
  imageOn.set(canvas, image);
  if (image) drawPicture(canvas, image, display);
  else canvas.width = canvas.height = 1;
}

export function centreZoom() {
  const frame = byId("frame");
  frame.style.setProperty("--zoom", display.zoom);
  frame.scrollTo((frame.scrollWidth - frame.clientWidth) / 2, (frame.scrollHeight - frame.clientHeight) / 2);
}

function showControls() {
  zoom.value = display.zoom;
  contrast.value = display.contrast;
  invert.setAttribute("aria-pressed", display.invert);
}

function change(setting) {
  storage.write(KEY, Object.assign(display, setting));
  showControls();
  if (setting.zoom) return centreZoom();
  for (const canvas of document.querySelectorAll("canvas")) {
    if (imageOn.has(canvas)) paint(canvas, imageOn.get(canvas));
  }
}

function stepZoom(steps) {
  zoom.stepUp(steps);
  change({ zoom: zoom.valueAsNumber });
  announce(text("zoom", display));
}

export const displayKeys = {
  "+": () => stepZoom(1),
  "=": () => stepZoom(1),
  "-": () => stepZoom(-1),
  c() {
    change({ contrast: (display.contrast + 1) % (Number(contrast.max) + 1) });
    announce(text("contrast", display));
  },
  i() {
    invert.click();
    announce(text(display.invert ? "inverted" : "not-inverted"));
  },
};

zoom.oninput = () => change({ zoom: zoom.valueAsNumber });
contrast.oninput = () => change({ contrast: contrast.valueAsNumber });
invert.onclick = () => change({ invert: !display.invert });
showControls();

// Tells a tap or click from a long press and from a swipe.

const LONG_PRESS_MS = 450;
const SWIPE_PX = 12;

/** Both listeners get the element that was pressed. A right click counts as a long press. */
export function listenForPresses(area, { onTap, onLongPress }) {
  let start;
  let timer;
  let spent = false;

  function longPress(target) {
    clearTimeout(timer);
    spent = true;
    onLongPress(target);
  }

  area.onpointerdown = (event) => {
    clearTimeout(timer);
    start = event;
    spent = false;
    if (event.pointerType !== "mouse" && event.isPrimary) timer = setTimeout(longPress, LONG_PRESS_MS, event.target);
  };
  area.onpointermove = ({ pointerType, clientX, clientY }) => {
    if (!start || pointerType === "mouse") return;
    if (Math.hypot(clientX - start.clientX, clientY - start.clientY) < SWIPE_PX) return;
    clearTimeout(timer);
    spent = true;
  };
  area.onpointerup = area.onpointercancel = () => {
    clearTimeout(timer);
    start = null;
  };
  // Otherwise lifting the finger would click whatever the long press has put under it.
  area.addEventListener("touchend", (event) => {
    if (spent && event.cancelable) event.preventDefault();
  });
  area.oncontextmenu = (event) => {
    event.preventDefault();
    longPress(event.target);
  };
  // A click that no pointer made, such as a screen reader's, has no detail.
  area.onclick = (event) => (spent && event.detail) || onTap(event.target);
}

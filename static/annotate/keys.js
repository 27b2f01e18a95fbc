// Keyboard shortcuts.

import { byId, openDialog } from "./page.js";
import * as storage from "./storage.js";

const OFF_KEY = "crowdcut:shortcuts-off";

/** The key's name as the tables of shortcuts have it: "7", "q", "Q" (with Shift), "+", "Enter". */
function nameOf({ key, code, shiftKey }) {
  // By position where the layout puts something else there: digits in French, letters in Greek.
  if (/^Digit/.test(code) && key !== "+") return code.at(-1);
  const letter = /^[a-z]$/i.test(key) ? key : /^\p{L}$/u.test(key) && /^Key(.)/.exec(code)?.[1];
  if (!letter) return key;
  return shiftKey ? letter.toUpperCase() : letter.toLowerCase();
}

/** Whether the focused control has its own use for the key. */
function belongsToControl(name, control) {
  if (control.matches("textarea, select, input:not([type=radio], [type=range], [type=checkbox])")) return true;
  if (name.startsWith("Arrow") || ["Home", "End"].includes(name)) return control.matches("input, #frame");
  if (name === " ") return control.matches("button, input, summary");
  return name === "Enter" && control.matches("button, a, summary");
}

/** `tableFor(dialog)` gives the shortcuts that apply while that dialog, or none, is open. */
export function listenForKeys(tableFor) {
  const enabled = byId("shortcuts-on");
  enabled.checked = !storage.read(OFF_KEY);
  enabled.onchange = () => storage.write(OFF_KEY, !enabled.checked);

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !event.key) return;
    const name = nameOf(event);
    // A held Enter would press the focused button again and again.
    if (event.repeat && name === "Enter") return event.preventDefault();
    if (belongsToControl(name, event.target) || (!enabled.checked && /^\S$/.test(name))) return;
    const action = tableFor(openDialog())[name];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || name.startsWith("Arrow")) action(event);
  });
}

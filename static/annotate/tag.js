// The tagging task: one picture, one key or tap.

import { byId, config, text } from "./page.js";
import { view, viewerKeys } from "./viewer.js";

// Every digit and letter that has no other job, then the letters with Shift.
const CLASS_KEYS = "123456789abdefghjklmnopqrtvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/** `answer(labels, event)` is called when the volunteer has chosen. */
export function createView(answer) {
  const buttons = [...document.querySelectorAll("#classes button")];
  const abstain = byId("abstain");
  const keys = { ...viewerKeys, 0: (event) => answer([null], event) };

  buttons.forEach((button, index) => {
    const choose = (event) => button.disabled || answer([config.classes[index]], event);
    button.onclick = choose;
    const key = CLASS_KEYS[index];
    const hint = button.querySelector("kbd");
    if (!key) return hint.remove();
    keys[key] = choose;
    const shifted = /[A-Z]/.test(key);
    hint.textContent = (shifted ? "⇧" : "") + key.toUpperCase();
    button.setAttribute("aria-keyshortcuts", (shifted ? "Shift+" : "") + key.toUpperCase());
  });
  abstain.onclick = (event) => answer([null], event);

  return {
    keysFor: (dialog) => (dialog ? {} : keys),
    focus: () => byId("frame").focus(),
    summarise: ([label]) => label ?? text("cannot-tell"),
    show(task) {
      view(task, 0);
      const loaded = Boolean(task.pictures[0]);
      if (!loaded && buttons.includes(document.activeElement)) abstain.focus();
      for (const button of buttons) button.disabled = !loaded;
      abstain.querySelector("span").textContent = text(loaded ? "cannot-tell" : "skip");
      return text(loaded ? "new-picture" : "not-loaded");
    },
  };
}

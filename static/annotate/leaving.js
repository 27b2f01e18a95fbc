// Keeps a volunteer from signing out, or handing the device on, with answers still unsent.

import * as outbox from "./outbox.js";
import { byId } from "./page.js";

const PATIENCE_MS = 3000;

export function guardLeaving(session) {
  let cleared = false;

  /** Hold up `event` until the outbox is empty or the volunteer has been warned; then call `proceed`. */
  async function sendFirst(event, proceed) {
    if (cleared || !outbox.entries().length) return;
    event.preventDefault();
    const leave = () => {
      cleared = true;
      proceed();
    };
    await Promise.race([session.sync(), new Promise((resolve) => setTimeout(resolve, PATIENCE_MS))]);
    if (!outbox.entries().length) return leave();
    byId("leave-anyway").onclick = leave;
    byId("leaving").showModal();
  }

  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (form.matches("[data-leaves-session], [action*=logout]")) sendFirst(event, () => form.requestSubmit(submitter));
  });
  // A guest who signs in or up becomes someone else, so the menu's links can strand answers too.
  for (const link of document.querySelectorAll(".site-menu a")) {
    link.onclick = (event) => {
      sendFirst(event, () => link.click());
    };
  }
  addEventListener("pageshow", () => (cleared = false));
  addEventListener("beforeunload", (event) => {
    if (!cleared && !outbox.survivesReload()) event.preventDefault();
  });
}

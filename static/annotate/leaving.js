// Keeps a volunteer from signing out, or handing the device on, with answers still unsent.

import * as outbox from "./outbox.js";
import { byId } from "./page.js";

const PATIENCE_MS = 3000;

export function guardLeaving(session) {
  let cleared = null;

  document.addEventListener("submit", async (event) => {
    const { target: form, submitter } = event;
    if (form === cleared || !form.matches("[data-leaves-session], [action*=logout]")) return;
    if (!outbox.entries().length) return;
    event.preventDefault();
    const leave = () => {
      cleared = form;
      form.requestSubmit(submitter);
    };
    await Promise.race([session.sync(), new Promise((resolve) => setTimeout(resolve, PATIENCE_MS))]);
    if (!outbox.entries().length) return leave();
    byId("leave-anyway").onclick = leave;
    byId("leaving").showModal();
  });

  addEventListener("beforeunload", (event) => {
    if (!cleared && !outbox.survivesReload()) event.preventDefault();
  });
}

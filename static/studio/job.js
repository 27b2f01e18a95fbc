// Keeps each job's card current, and reloads the page when the job ends.

import { api } from "../site/api.js";

const POLL_MS = 700;

function show(card, job) {
  const [stage, bar, warning] = ["[data-stage]", "progress", "[data-warning]"].map((part) => card.querySelector(part));
  // Screen readers announce every change of these two, so they are set only when they differ.
  const doing = job.state === "queued" ? card.dataset.waiting : job.stage || job.title;
  if (stage.textContent !== doing) stage.textContent = doing;
  if (warning.textContent !== job.warning) warning.textContent = job.warning;
  warning.hidden = !job.warning;
  if (job.total) Object.assign(bar, { max: job.total, value: job.done });
  else bar.removeAttribute("value");
  card.dispatchEvent(new CustomEvent("job-progress", { bubbles: true, detail: job }));
}

async function follow(card) {
  const cancel = card.querySelector("[data-cancel]");
  cancel?.addEventListener("click", () => {
    cancel.disabled = true;
    api(`${card.dataset.job}cancel/`, {}).catch(() => (cancel.disabled = false));
  });
  for (;;) {
    try {
      const job = await api(card.dataset.job);
      if (job.ended_at) break;
      show(card, job);
    } catch (error) {
      // Signed out, or the job is gone: the page will say which. Anything else may pass.
      if ([401, 403, 404].includes(error.status)) break;
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  // Not reload(), which would post again the form that started the job.
  location.replace(location.pathname + location.search);
}

document.querySelectorAll("[data-job]").forEach(follow);

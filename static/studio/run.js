// Redraws a run's learning curves while it trains.

const holder = document.querySelector("[data-curves]");
const epochsIn = (root) => root.querySelector("[data-epochs]")?.dataset.epochs;
let fetching = false;

async function redraw() {
  const response = await fetch(holder.dataset.curves, { redirect: "error" });
  if (!response.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").body;
  // Replacing what has the focus would throw a keyboard user back to the top of the page.
  if (epochsIn(fresh) === epochsIn(holder) || holder.contains(document.activeElement)) return;
  if (holder.querySelector("details[open]")) fresh.querySelector("details")?.toggleAttribute("open", true);
  holder.replaceChildren(...fresh.childNodes);
}

document.addEventListener("job-progress", async () => {
  if (fetching || !holder) return;
  fetching = true;
  // A request that fails is made again at the next report of progress.
  await redraw().catch(() => {});
  fetching = false;
});

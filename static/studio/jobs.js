// Keeps a list of jobs current while one is active, by reading the page again.

const POLL_MS = 2000;
const list = document.querySelector("[data-jobs]");
const news = document.querySelector("[data-job-news]");

/** Only what has changed is replaced, so that a keyboard user keeps their place. */
function update(shown, fresh) {
  if (!fresh) return shown.remove();
  if (fresh.dataset.state === shown.dataset.state) {
    return shown.querySelector("[data-progress]")?.replaceWith(fresh.querySelector("[data-progress]"));
  }
  const hadFocus = shown.contains(document.activeElement);
  shown.replaceWith(fresh);
  news.textContent = fresh.querySelector("h2").textContent;
  if (hadFocus) {
    fresh.tabIndex = -1;
    fresh.focus();
  }
}

async function refresh() {
  const response = await fetch(location.href, { redirect: "error" });
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const added = [...page.querySelectorAll("[data-jobs] > li")].filter(({ id }) => !document.getElementById(id));
  for (const shown of [...list.children]) update(shown, page.getElementById(shown.id));
  list.prepend(...added);
}

while (list.querySelector("[data-active]")) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  // A request that fails is made again next time.
  if (!document.hidden) await refresh().catch(() => {});
}

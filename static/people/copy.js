// The Copy button beside a link or a token.

async function copy(field) {
  field.select();
  try {
    await navigator.clipboard.writeText(field.value);
    return true;
  } catch {
    // Browsers withhold the clipboard from a site on plain HTTP, such as a classroom's.
    return document.execCommand("copy");
  }
}

for (const box of document.querySelectorAll(".copy")) {
  const field = box.querySelector("input");
  field.addEventListener("focus", () => field.select());
  box.querySelector("button").addEventListener("click", async () => {
    const copied = await copy(field);
    for (const status of document.querySelectorAll(".copy [role=status]")) status.textContent = "";
    if (copied) box.querySelector("[role=status]").textContent = box.dataset.copied;
  });
}

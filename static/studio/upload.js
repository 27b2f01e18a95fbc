// Gives a form with {% upload_progress %} drop zones and a progress bar. Without it the form still works.

function enhance(panel) {
  const form = panel.closest("form");
  const text = panel.dataset;
  const sending = panel.querySelector("[data-sending]");
  const problem = panel.querySelector("[data-problem]");
  const bar = panel.querySelector("progress");
  const inputs = [...form.querySelectorAll("input[type=file]")];
  let request = null;

  function show({ busy = false, message = "" } = {}) {
    problem.textContent = message;
    problem.hidden = !message;
    sending.hidden = !busy;
    panel.hidden = !busy && !message;
  }

  function addDropZone(input) {
    const zone = Object.assign(document.createElement("div"), { className: "drop-zone" });
    const hint = Object.assign(document.createElement("span"), { className: "small muted", textContent: text.hint });
    input.replaceWith(zone);
    zone.append(input, hint);
    zone.addEventListener("dragover", (event) => {
      event.preventDefault();
      zone.classList.add("over");
    });
    zone.addEventListener("dragleave", () => zone.classList.remove("over"));
    zone.addEventListener("drop", (event) => {
      event.preventDefault();
      zone.classList.remove("over");
      const { files, items } = event.dataTransfer;
      if (request || !files.length) return;
      if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory)) return show({ message: text.folder });
      if (files.length > 1 && !input.multiple) return show({ message: text.onlyOne });
      input.files = files;
      input.dispatchEvent(new Event("change", { bubbles: true }));
      show();
    });
  }

  function refusal() {
    const files = inputs.flatMap((input) => [...input.files]);
    if (files.length > Number(text.maxFiles)) return text.tooMany;
    return files.reduce((sum, file) => sum + file.size, 0) > Number(text.maxBytes) ? text.tooLarge : "";
  }

  function finish(page) {
    const errors = [...(page?.querySelectorAll(".errorlist li") ?? [])].map((error) => error.textContent);
    if (request.status === 200 && !errors.length) return location.assign(request.responseURL);
    show({ message: errors.join("\n") || text.failed });
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (request) return;
    const message = refusal();
    if (message) return show({ message });
    // Not fetch, which cannot tell how much it has sent.
    request = new XMLHttpRequest();
    request.open("POST", form.getAttribute("action") ?? location.href);
    request.responseType = "document";
    request.upload.addEventListener("progress", ({ loaded, total }) => Object.assign(bar, { max: total, value: loaded }));
    request.addEventListener("load", () => finish(request.response));
    request.addEventListener("error", () => show({ message: text.failed }));
    request.addEventListener("abort", () => show());
    request.addEventListener("loadend", () => (request = null));
    request.send(new FormData(form, event.submitter));
    bar.removeAttribute("value");
    show({ busy: true });
  });
  panel.querySelector("[data-stop]").addEventListener("click", () => {
    request?.abort();
    inputs[0].focus();
  });
  inputs.forEach(addDropZone);
}

document.querySelectorAll("[data-upload]").forEach(enhance);

// The labelling page's settings, translated text and screen-reader announcements.

export const byId = (id) => document.getElementById(id);

export const config = JSON.parse(byId("label-config").textContent);

/** The template's text of that name, with each {placeholder} filled in. */
export function text(name, values = {}) {
  const wording = byId("label-text").content.querySelector(`[data-name=${name}]`).textContent;
  return wording.replace(/\{(\w+)\}/g, (_, key) => values[key]);
}

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export const openDialog = () => document.querySelector("dialog[open]");

export function announce(sentence) {
  // A modal dialog silences the live regions outside it.
  const log = openDialog()?.querySelector("[role=log]") ?? byId("announcements");
  log.append(Object.assign(document.createElement("p"), { textContent: sentence }));
  if (log.childElementCount > 5) log.firstElementChild.remove();
}

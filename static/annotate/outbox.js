// Answers and undos that the server has not confirmed, oldest first.
// Each has a storage key of its own, so two tabs cannot overwrite each other's. Both may send one: it counts once.

import { config } from "./page.js";
import * as storage from "./storage.js";

const prefixOf = (volunteer) => `crowdcut:outbox:${volunteer}:${config.api}:`;
const PREFIX = prefixOf(config.volunteer);

// What this person left unsent as a guest, before they signed in. Those tasks are the account's now.
for (const oldKey of config.former_guest ? storage.keysUnder(prefixOf(config.former_guest)) : []) {
  const key = oldKey.replace(prefixOf(config.former_guest), PREFIX);
  storage.write(key, { ...storage.read(oldKey), key });
  storage.remove(oldKey);
}

export function entries() {
  const stored = storage.keysUnder(PREFIX).map(storage.read);
  return stored.filter(Boolean).sort((a, b) => a.order - b.order);
}

export function add(fields) {
  const order = Math.max(Date.now(), ...entries().map((entry) => entry.order + 1));
  const entry = { ...fields, order, key: `${PREFIX}${order}:${fields.task}` };
  storage.write(entry.key, entry);
  return entry;
}

export function update({ key }, changes) {
  const entry = storage.read(key);
  if (entry) storage.write(key, { ...entry, ...changes });
}

export const remove = ({ key }) => storage.remove(key);

export const isUntried = ({ key }) => storage.read(key)?.tried === false;

export const survivesReload = () => entries().every(({ key }) => storage.survivesReload(key));

/** Tell `listener` of each entry that another tab writes, and of each removal with null. */
export function watchOtherTabs(listener) {
  addEventListener("storage", ({ key, newValue }) => {
    if (key?.startsWith(PREFIX)) listener(JSON.parse(newValue));
  });
}

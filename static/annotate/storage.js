// JSON values in the browser's storage, or in memory where that is full or switched off.

const inMemory = new Map();

function attempt(action, otherwise) {
  try {
    return action();
  } catch {
    return otherwise;
  }
}

export const read = (key) => inMemory.get(key) ?? attempt(() => JSON.parse(localStorage.getItem(key)), null);

export function write(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
    inMemory.delete(key);
  } catch {
    inMemory.set(key, value);
  }
}

export function remove(key) {
  inMemory.delete(key);
  attempt(() => localStorage.removeItem(key));
}

export function keysUnder(prefix) {
  const keys = new Set([...inMemory.keys(), ...attempt(() => Object.keys(localStorage), [])]);
  return [...keys].filter((key) => key.startsWith(prefix));
}

export const survivesReload = (key) => !inMemory.has(key);

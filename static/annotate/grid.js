// The grid task: say which class most pictures are, then mark the exceptions.

import { displayKeys, paint } from "./display.js";
import { announce, byId, config, fromTemplate, text } from "./page.js";
import { listenForPresses } from "./press.js";
import * as storage from "./storage.js";
import { view, viewerKeys } from "./viewer.js";

const DRAFT_KEY = `crowdcut:draft:${config.volunteer}:${config.api}`;
// The class that a mark gives, by its index, for each answer to "which are there most of?".
const MARKED_CLASS = { first: 1, neither: 1, second: 0 };

const { classes, columns } = config;
const grid = byId("grid");
const enlarged = byId("enlarged");
const majorities = [...document.getElementsByName("majority")];
const cells = [];
let task;
let cursor = 0;
// The closing dialog hands the focus back to the cell that opened it, which must not move the cursor.
let wasEnlarged = false;

const markedClass = () => MARKED_CLASS[task.draft.majority];
// Each class has its own marks, so that changing the majority never turns a mark into its opposite.
const marks = () => task.draft.marks[markedClass()];
const classAt = (index) => (marks().includes(index) ? markedClass() : 1 - markedClass());
const labelAt = (index) => (task.pictures[index] ? classes[classAt(index)] : null);
const labels = () => task.pictures.map((_, index) => labelAt(index));
const instruction = () => text("instruction", { marked: classes[markedClass()], rest: classes[1 - markedClass()] });

function describe(index) {
  const place = { row: Math.floor(index / columns) + 1, column: (index % columns) + 1 };
  return text("cell", { ...place, label: labelAt(index) ?? text("no-vote") });
}

function summarise(given) {
  const count = (name) => given.filter((label) => label === name).length;
  return classes.map((name) => text("count", { name, count: count(name) })).join(" · ");
}

function showClass(element, index) {
  element.dataset.class = task.pictures[index] ? classAt(index) : "none";
  element.setAttribute("aria-checked", marks().includes(index));
  element.setAttribute("aria-disabled", !task.pictures[index]);
}

function render() {
  task.pictures.forEach((_, index) => {
    const cell = cells[index];
    showClass(cell, index);
    cell.setAttribute("aria-label", describe(index));
    cell.querySelector(".class-name").textContent = labelAt(index) ?? text("no-vote");
    cell.tabIndex = index === cursor ? 0 : -1;
  });
  for (const radio of majorities) radio.checked = radio.value === task.draft.majority;
  byId("instruction").textContent = instruction();
  byId("counts").textContent = summarise(labels());
  byId("enlarged-title").textContent = describe(cursor);
  showClass(byId("enlarged-mark"), cursor);
  byId("enlarged-mark").textContent = text(marks().includes(cursor) ? "marked-as" : "mark-as", { name: classes[markedClass()] });
  storage.write(DRAFT_KEY, { task: task.id, ...task.draft });
}

function moveTo(index) {
  if (index < 0 || index >= task.pictures.length) return;
  cursor = index;
  render();
  if (!enlarged.open) return cells[cursor].focus();
  view(task, cursor);
  announce(describe(cursor));
}

function toggle() {
  if (!task.pictures[cursor]) return;
  const position = marks().indexOf(cursor);
  if (position < 0) marks().push(cursor);
  else marks().splice(position, 1);
  render();
  announce(describe(cursor));
}

function setMajority(majority) {
  task.draft.majority = majority;
  render();
  announce(instruction());
}

function enlarge() {
  wasEnlarged = true;
  if (!enlarged.open) enlarged.showModal();
  view(task, cursor);
}

function show(next) {
  task = next;
  // The draft of another task still tells which majority the volunteer last chose.
  const saved = storage.read(DRAFT_KEY);
  task.draft ??= { majority: saved?.majority ?? "second", marks: saved?.task === task.id ? saved.marks : [[], []] };
  while (cells.length < task.pictures.length) cells.push(grid.appendChild(fromTemplate("cell")));
  const hadFocus = grid.contains(document.activeElement);
  cursor = Math.min(cursor, task.pictures.length - 1);
  cells.forEach((cell, index) => {
    cell.hidden = index >= task.pictures.length;
    paint(cell.querySelector("canvas"), task.pictures[index]);
  });
  enlarged.close();
  render();
  if (hadFocus) cells[cursor].focus();
  return `${text("new-grid", { count: task.pictures.length })} ${instruction()}`;
}

/** `answer(labels, event)` is called when the volunteer sends; `isShowing()` says whether a task is on screen. */
export function createView(answer, isShowing) {
  grid.style.setProperty("--columns", columns);
  grid.style.setProperty("--rows", config.rows);

  const whileShowing = (action) => (argument) => {
    if (isShowing()) action(argument);
  };
  const onCell = (action) =>
    whileShowing((target) => {
      const index = cells.indexOf(target.closest(".cell"));
      if (index < 0) return;
      moveTo(index);
      action(target);
    });
  listenForPresses(grid, {
    onTap: onCell((target) => (target.closest(".magnify") ? enlarge() : toggle())),
    onLongPress: onCell(enlarge),
  });
  grid.addEventListener("focusin", ({ target }) => {
    if (!wasEnlarged && target !== cells[cursor]) moveTo(cells.indexOf(target));
  });
  for (const radio of majorities) radio.onchange = whileShowing(() => setMajority(radio.value));
  // After a click, the arrow keys should move through the grid and not change the majority again.
  byId("majority").onpointerup = whileShowing(() => setTimeout(() => cells[cursor].focus()));

  const send = whileShowing((event) => answer(labels(), event));
  const sendAll = (name) =>
    whileShowing((event) => {
      // A clicked button keeps the focus unseen, and would take the Enter that is meant for "Send".
      if (event.detail) cells[cursor].focus({ preventScroll: true });
      answer(task.pictures.map(() => name), event);
    });
  const move = (step) => () => moveTo(cursor + step);
  byId("send").onclick = send;
  byId("all").onclick = sendAll(classes[0]);
  byId("none").onclick = sendAll(classes[1]);
  byId("enlarge").onclick = whileShowing(enlarge);
  byId("enlarged-mark").onclick = toggle;
  byId("enlarged-previous").onclick = move(-1);
  byId("enlarged-next").onclick = move(1);
  enlarged.onclose = () => {
    wasEnlarged = false;
    cells[cursor].focus();
  };

  const cellKeys = {
    ArrowLeft: move(-1),
    ArrowRight: move(1),
    ArrowUp: move(-columns),
    ArrowDown: move(columns),
    Home: () => moveTo(0),
    End: () => moveTo(task.pictures.length - 1),
    " ": toggle,
  };
  const enlargedKeys = { ...cellKeys, ...viewerKeys, e: () => enlarged.close() };
  const gridKeys = {
    ...cellKeys,
    ...Object.fromEntries(majorities.map(({ value }, index) => [index + 1, () => setMajority(value)])),
    Enter: send,
    a: sendAll(classes[0]),
    n: sendAll(classes[1]),
    e: enlarge,
    c: displayKeys.c,
    i: displayKeys.i,
  };

  return {
    show,
    summarise,
    focus: () => cells[cursor].focus(),
    keysFor: (dialog) => (dialog ? (dialog === enlarged ? enlargedKeys : {}) : gridKeys),
  };
}

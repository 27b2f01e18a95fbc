// The right answers to gold pictures, shown beside the task that has come since.

import { paint } from "./display.js";
import { announce, byId, fromTemplate, text } from "./page.js";

const LEAST_SHOWN_MS = 5000;

const panel = byId("feedback");
let shownAt = 0;

function item(picture, given, { label, correct }) {
  const element = fromTemplate("feedback-item");
  element.classList.add(correct ? "success" : "error");
  // An answer that was sent after a reload has no pictures any more.
  if (picture) paint(element.querySelector("canvas"), picture);
  else element.querySelector("canvas").remove();
  element.querySelector("strong").textContent = text(correct ? "right" : "wrong", { label });
  element.querySelector("small").textContent = text("you-said", { label: given ?? text("cannot-tell") });
  return element;
}

export function showFeedback(task, labels, feedback) {
  const mistakesFirst = feedback.toSorted((a, b) => a.correct - b.correct);
  const items = () => mistakesFirst.map((one) => item(task?.pictures[one.index], labels[one.index], one));
  const figures = { right: feedback.filter(({ correct }) => correct).length, count: feedback.length };
  const score = text("score", figures);
  byId("feedback-review").textContent = text("review", figures);
  byId("feedback-score").textContent = score;
  panel.querySelector("ul").replaceChildren(...items());
  panel.hidden = false;
  shownAt = performance.now();
  byId("feedback-review").onclick = () => {
    byId("review").querySelector("ul").replaceChildren(...items());
    byId("review").showModal();
  };
  announce([score, ...[...panel.querySelectorAll("li > span > *")].map((line) => line.textContent)].join(". "));
}

/** Clear feedback that there has been time to read. */
export function retireFeedback() {
  if (performance.now() - shownAt > LEAST_SHOWN_MS && !panel.contains(document.activeElement)) panel.hidden = true;
}

byId("feedback-close").onclick = () => (panel.hidden = true);

// The tutorial and the field guide on the labelling page.

import { byId, config } from "../annotate/page.js";
import * as storage from "../annotate/storage.js";

const SEEN_KEY = `crowdcut:tutorial:${config.project}:${config.volunteer}`;

function open(dialog, event) {
  // After a click, Enter and Space should go on working the task, and not open this again.
  if (event.detail) event.currentTarget.blur();
  dialog.showModal();
}

function setUpTutorial(dialog) {
  const [opener, back, next] = ["show-tutorial", "tutorial-back", "tutorial-next"].map(byId);
  const steps = [...dialog.querySelectorAll("section")];
  let current;

  function show(step) {
    if (step < 0) return;
    if (step === steps.length) return dialog.close();
    current = step;
    steps.forEach((section, index) => (section.hidden = index !== step));
    steps[step].parentElement.scrollTop = 0;
    back.ariaDisabled = step === 0;
    next.textContent = next.dataset[step === steps.length - 1 ? "last" : "next"];
  }

  function offer(on) {
    opener.className = on ? "primary" : "quiet";
    opener.querySelector(".offer").hidden = !on;
  }

  offer("newcomer" in opener.dataset && !storage.read(SEEN_KEY));
  back.onclick = () => show(current - 1);
  next.onclick = () => show(current + 1);
  opener.onclick = (event) => {
    storage.write(SEEN_KEY, true);
    offer(false);
    show(0);
    open(dialog, event);
  };
}

if (byId("tutorial")) setUpTutorial(byId("tutorial"));
byId("show-field-guide").onclick = (event) => open(byId("field-guide"), event);

// On a narrow screen the tabs scroll sideways. Start with the current one in the middle.

const tabs = document.querySelector(".studio-tabs");
const current = tabs.querySelector("[aria-current]");

function middleOf(element) {
  const { left, width } = element.getBoundingClientRect();
  return left + width / 2;
}

if (current) tabs.scrollBy(middleOf(current) - middleOf(tabs), 0);

// The menu of threads: every group with its share, busiest first, and a field to search them.
import { tallyOfGroup } from "./activity.js";
import { barCell, byId, make } from "./dom.js";
import { profile } from "./format.js";
import { List } from "./list.js";
import { state, step } from "./state.js";
import { allThreads, groupsByKey } from "./threads.js";
import { shares } from "./words.js";

/** @import {Tally} from "./sums.js" */
/** @import {ThreadGroup} from "./threads.js" */

const picker = byId("picker", HTMLDialogElement);
const pickerSearch = byId("picker-search", HTMLInputElement);

/** @type {List<{group: ThreadGroup, tally: Tally}>} */
const pickerList = new List("picker-list", {
  click({ group }, { ctrlKey, metaKey, target }) {
    pick(group, ctrlKey || metaKey || (target instanceof Element && target.matches(".check")));
  },
  enter: ({ group }, { key }) => pick(group, key === " "),
});

/**
 * A zoom begins with a thread's name, so it seldom fits other threads.
 * @param {ThreadGroup} group
 * @param {boolean} toggles it among those that are chosen, and does not replace them
 */
export function chooseThreads(group, toggles) {
  const others = toggles ? state.threads.filter((each) => each !== group) : [];
  const isRemoved = toggles && state.threads.includes(group);
  step({ threads: group === allThreads ? [] : isRemoved ? others : [...others, group], zoom: [] });
}

/** @type {(group: ThreadGroup, toggles: boolean) => void} */
function pick(group, toggles) {
  chooseThreads(group, toggles);
  if (toggles) pickerList.fill(true);
  else picker.close();
}

function fillPicker() {
  const tallyOf = (/** @type {ThreadGroup} */ group) =>
    tallyOfGroup(group, state.event, state.range);
  const whole = tallyOf(allThreads);
  const words = pickerSearch.value.toLowerCase().split(" ");
  const items = [allThreads, ...groupsByKey.values()]
    .filter(({ title }) => words.every((word) => title.toLowerCase().includes(word)))
    .map((group) => ({ group, tally: tallyOf(group) }))
    .sort((a, b) => b.tally.heatIn(whole) - a.tally.heatIn(whole));
  pickerList.setColumns(["4ch", profile.isDiff ? "20ch" : "10ch", "auto", "26%"]);
  pickerList.show(items, ({ group, tally }) => {
    const isChosen = group === allThreads ? !state.threads.length : state.threads.includes(group);
    const row = make(
      "tr",
      "",
      make("td", "check", isChosen ? "☑" : "☐"),
      barCell(shares(tally, whole), tally.shareOf(whole, 1)),
      make("td", "name", group.title),
      make("td", "name muted", group.kind),
    );
    return Object.assign(row, { title: group.title, ariaChecked: String(isChosen) });
  });
  byId("picker-empty", HTMLElement).hidden = items.length > 0;
}

export function openPicker() {
  pickerSearch.value = "";
  picker.showModal();
  fillPicker();
}

pickerSearch.addEventListener("input", fillPicker);
pickerSearch.addEventListener("keydown", (event) => {
  const [first] = pickerList.items;
  if (!first || (event.key !== "Enter" && event.key !== "ArrowDown")) return;
  event.preventDefault();
  if (event.key === "Enter") return pick(first.group, false);
  pickerList.reveal(0);
  pickerList.focus();
});

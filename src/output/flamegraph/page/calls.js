// A function's callers and callees, with their shares of its total.
import { labels, nodes } from "./data.js";
import { barCell, make, nameOf } from "./dom.js";
import { profile } from "./format.js";
import { List } from "./list.js";
import { choosing, step } from "./state.js";
import { Tally } from "./sums.js";
import { cached } from "./tools.js";
import { bySide, grouped, sampleCounts, shares } from "./words.js";

/** @import {Label} from "./data.js" */
/** @import {Stacks, Sums} from "./sums.js" */
/** @import {View} from "./view.js" */

/** @typedef {{label?: Label, tally: Tally}} Neighbour without a label, the function itself */

/** @type {(id: string, title: string) => List<Neighbour>} */
function neighbourList(id, title) {
  const follow = (/** @type {Neighbour} */ { label }) => label?.isCode && step(choosing(label));
  const list = new List(id, { click: follow, enter: follow });
  list.setColumns(profile.isDiff ? ["20ch", "16ch"] : ["10ch", "10ch"]);
  list.head.append(
    make(
      "tr",
      "",
      make("th", "number", "Share"),
      make("th", "number", "Samples"),
      make("th", "", title),
    ),
  );
  return list;
}

const callerList = neighbourList("callers", "Called by");
const calleeList = neighbourList("callees", "Calls");

export function focusCalls() {
  callerList.focus();
}

/** @type {(sums: Sums) => Neighbour[]} */
const neighboursIn = (sums) =>
  labels
    .filter(({ index }) => sums.has(index))
    .map((label) => ({ label, tally: sums.tally(label.index) }));

/** @type {(list: List<Neighbour>, neighbours: Neighbour[], total: Tally) => void} */
function listNeighbours(list, neighbours, total) {
  neighbours.sort((a, b) => b.tally.heatIn(total) - a.tally.heatIn(total));
  const dividesSelf = neighbours.some(({ label }) => label && (label.isInlined || label.wait >= 0));
  const rest = dividesSelf ? "its own code, but for what is inlined or waits" : "its own code";
  list.show(neighbours, ({ label, tally }) => {
    const remark = label?.isCode
      ? ""
      : !label
        ? rest
        : ` (${label.wait < 0 ? label.kind.name : "wait"})`;
    const name = label ? [make("span", label.isCode ? "link" : "", ...nameOf(label))] : [];
    const row = make(
      "tr",
      "",
      barCell(shares(tally, total), tally.heatIn(total) / (total.heatIn(total) || 1)),
      make(
        "td",
        "number muted",
        bySide((side) => grouped(tally.samples[side])),
      ),
      make("td", "name", ...name, make("span", "muted", remark)),
    );
    return Object.assign(row, { title: label ? `${label.name}\n${label.object}` : "" });
  });
}

const listCalls = cached((/** @type {Stacks} */ shown, /** @type {Label} */ { index }) => {
  const { label, parent } = nodes;
  const total = shown.tallyWith((each) => each.index === index);
  const callers = shown.through(labels.length, (node) =>
    label[node] === index ? label[parent[node]] : -1,
  );
  const callees = shown.through(labels.length, (node) =>
    label[parent[node]] === index ? label[node] : -1,
  );
  const own = new Tally();
  label.forEach((each, node) => each === index && own.add(shown.self, node));
  listNeighbours(callerList, neighboursIn(callers), total);
  listNeighbours(
    calleeList,
    [...neighboursIn(callees), ...(own.isEmpty ? [] : [{ tally: own }])],
    total,
  );
  return total;
});

/**
 * Returns what is shown, in words.
 * @type {(view: View, label: Label) => string}
 */
export function showCalls({ shown }, label) {
  const total = listCalls(shown, label);
  return `${sampleCounts(total)} with its callees in this view · ${label.object}`;
}

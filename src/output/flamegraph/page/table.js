// The sortable table of functions.
import { changeInWords, noveltyOf, verdictOn } from "./changes.js";
import { barCell, byId, make, makeButton, nameOf } from "./dom.js";
import { profile } from "./format.js";
import { enterFunction } from "./function.js";
import { List } from "./list.js";
import { choosing, state, step } from "./state.js";
import { cached, onChange } from "./tools.js";
import { grouped, percent, signedPercent } from "./words.js";

/** @import {Label} from "./data.js" */
/** @import {Tally} from "./sums.js" */
/** @import {FunctionRow, View} from "./view.js" */

const ROWS_ALWAYS_IN_SIGHT = 5;

/**
 * @typedef {object} Column
 * @property {string} name in the address, and of its class
 * @property {string} title
 * @property {string} help
 * @property {(row: FunctionRow, whole: Tally) => number | string} key
 * @property {(row: FunctionRow, whole: Tally) => HTMLElement} cell
 * @property {boolean} [isText] so its usual order is ascending
 */

/**
 * @param {string} name
 * @param {string} title
 * @param {string} help
 * @param {"self" | "total"} part
 * @param {number} side
 * @returns {Column}
 */
function shareColumn(name, title, help, part, side) {
  const largestIn = cached((/** @type {FunctionRow[]} */ rows) =>
    rows.reduce((most, row) => Math.max(most, row[part].period[side]), 1),
  );
  return {
    ...{ name, title, help },
    key: (row) => row[part].period[side],
    cell: (row, whole) =>
      barCell(
        percent(row[part].shareOf(whole, side)),
        row[part].period[side] / largestIn(functionList.items),
      ),
  };
}

/**
 * Sorts by the size of the change, whichever way it went.
 * @type {(part: "self" | "total", title: string) => Column}
 */
function shareChangeColumn(part, title) {
  return {
    name: `delta-${part}`,
    title: `Δ ${title}`,
    help: `The change of its ${title} share, in points`,
    key: (row, whole) => Math.abs(row[part].changeIn(whole)),
    cell(row, whole) {
      const change = row[part].changeIn(whole);
      const direction = change > 0 ? "grown" : change < 0 ? "shrunk" : "muted";
      return make("td", `number ${direction}`, signedPercent(change));
    },
  };
}

/** @param {FunctionRow} row */
const verdictOfRow = ({ label, self }) => verdictOn(state.event, label, self);

/** @type {Column} */
const VERDICT_COLUMN = {
  name: "change",
  title: "Change",
  help: "The change of its own time or count, and whether that is more than sampling noise",
  // As in `diff`, real changes come first, and then the order is by what was gained or lost.
  key(row) {
    const size = Math.abs(row.self.period[1] - row.self.period[0]);
    return (verdictOfRow(row)?.name ?? "noise") === "noise" ? -1 / (size + 1) : size;
  },
  cell(row) {
    const verdict = verdictOfRow(row);
    const words = [changeInWords(row.self), verdict?.name].filter(Boolean).join(" · ");
    const cell = make("td", `number ${verdict?.name ?? "muted"}`, words);
    cell.title = verdict ? `95% interval: ${verdict.interval}` : "No verdict on these samples";
    return cell;
  },
};

/** @param {FunctionRow} row */
function nameCell({ label }) {
  const novelty = noveltyOf(state.event, label);
  const [color, ...name] = nameOf(label);
  return make("td", "name", color, novelty && make("span", `badge ${novelty}`, novelty), ...name);
}

/** @type {Column[]} */
const NUMBER_COLUMNS = profile.isDiff
  ? [
      shareChangeColumn("self", "Self"),
      shareColumn("before", "Before", "Its Self share in the first recording", "self", 0),
      shareColumn("after", "After", "Its Self share in the second recording", "self", 1),
      VERDICT_COLUMN,
      shareChangeColumn("total", "Total"),
    ]
  : [
      shareColumn("self", "Self", "Its own share, with what was inlined into it", "self", 1),
      shareColumn("total", "Total", "Its share with all that it calls", "total", 1),
      {
        name: "samples",
        title: "Samples",
        help: "Its own samples",
        key: (row) => row.self.samples[1],
        cell: (row) => make("td", "number muted", grouped(row.self.samples[1])),
      },
    ];

/** @type {Column[]} */
const TABLE_COLUMNS = [
  ...NUMBER_COLUMNS,
  {
    name: "function",
    title: "Function",
    help: "",
    isText: true,
    key: ({ label }) => label.name,
    cell: nameCell,
  },
  {
    name: "object",
    title: "Object",
    help: "",
    isText: true,
    key: ({ label }) => label.object,
    cell: ({ label }) => make("td", "name muted", label.object),
  },
];

/** @param {string} sort */
function parseSort(sort) {
  const column =
    TABLE_COLUMNS.find(({ name }) => name === sort.replace(/^-/, "")) ?? TABLE_COLUMNS[0];
  return { column, isAscending: sort.startsWith("-") !== Boolean(column.isText) };
}

/** @type {List<FunctionRow>} */
export const functionList = new List("functions", {
  click: ({ label }) => step(choosing(label)),
  move: ({ label }) => step(choosing(label), "table"),
  enter({ label }) {
    if (label !== state.chosen) step(choosing(label));
    enterFunction();
  },
});

const tableHeadings = TABLE_COLUMNS.map((column) => {
  const button = makeButton("", column.title, () => {
    const isUsual = parseSort(state.sort).column === column && !state.sort.startsWith("-");
    step({ sort: isUsual ? `-${column.name}` : column.name });
  });
  button.title = column.help;
  return make("th", `${column.isText ? "" : "number"} ${column.name}-column`, button);
});

functionList.head.append(make("tr", "", ...tableHeadings));

/** @type {(row: FunctionRow, whole: Tally) => HTMLElement} */
function functionRowElement(row, whole) {
  const cells = TABLE_COLUMNS.map((column) => {
    const cell = column.cell(row, whole);
    cell.classList.add(`${column.name}-column`);
    return cell;
  });
  return Object.assign(make("tr", "", ...cells), {
    title: `${row.label.name}\n${row.label.object}`,
  });
}

/** @type {(rows: FunctionRow[], whole: Tally, sort: string) => FunctionRow[]} */
function sortedRows(rows, whole, sort) {
  const { column, isAscending } = parseSort(sort);
  const direction = isAscending ? 1 : -1;
  tableHeadings.forEach((heading, index) => {
    const order = isAscending ? "ascending" : "descending";
    heading.ariaSort = TABLE_COLUMNS[index] === column ? order : null;
  });
  return rows
    .map((row) => ({ row, key: column.key(row, whole), heat: row.total.heatIn(whole) }))
    .sort((a, b) => direction * (Number(a.key > b.key) - Number(a.key < b.key)) || b.heat - a.heat)
    .map(({ row }) => row);
}

/** The zoomed box's row may be pinned at the top, so that it is seen with what is hot in it. */
const listFunctions = cached(
  /** @type {(rows: FunctionRow[], whole: Tally, sort: string, zoomed?: Label) => FunctionRow[]} */
  (rows, whole, sort, zoomed) => {
    const sorted = sortedRows(rows, whole, sort);
    const place = sorted.findIndex(({ label }) => label === zoomed);
    const pinned = place >= ROWS_ALWAYS_IN_SIGHT ? sorted.splice(place, 1) : [];
    sorted.unshift(...pinned);
    functionList.show(sorted, (row) => {
      const element = functionRowElement(row, whole);
      element.classList.toggle("pinned", pinned.includes(row));
      return element;
    });
    return sorted;
  },
);

/** Only a new choice scrolls. Who narrows or sorts wants to see the top. */
const revealChosenRow = onChange(() => state.chosen && functionList.reveal(functionList.cursor));

/** @param {View} view */
function whyNoRows({ matches, shown }) {
  if (matches?.isPending) return "Searching…";
  if (matches?.problem) return matches.problem;
  if (shown.total.isEmpty) return "There are no samples in this view.";
  if (matches?.other?.kind.name === "thread")
    return "That is a thread's name, and no function's. To choose threads, press t.";
  if (matches?.other)
    return `${matches.other.name} is a mark on stacks, and no function. Click its box to zoom.`;
  if (matches && !matches.labels.size) return "No function has such a name.";
  if (matches) return "No function in this view has such a name.";
  const needsVerdict = state.only === "slower" || state.only === "faster";
  return needsVerdict
    ? "No function has this verdict. A verdict needs all of a function's samples in view."
    : "There is no such function in this view.";
}

/** @param {View} view */
export function showTable(view) {
  const rows = listFunctions(view.rows, view.whole, state.sort, view.zoomed.label);
  functionList.setCursor(rows.findIndex(({ label }) => label === view.chosen));
  revealChosenRow(state.chosen);
  byId("no-functions", HTMLElement).textContent = rows.length ? "" : whyNoRows(view);
}

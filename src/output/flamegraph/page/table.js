// The sortable table of functions.
import { barCell, byId, make, makeButton, swatch } from "./dom.js";
import { profile } from "./format.js";
import { List } from "./list.js";
import { choosing, state, step } from "./state.js";
import { cached } from "./tools.js";
import { changeInWords, verdictOn } from "./verdicts.js";
import { grouped, percent, signedPercent } from "./words.js";

/** @import {Label} from "./data.js" */
/** @import {Tally} from "./sums.js" */
/** @import {FunctionRow, View} from "./view.js" */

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
    const words = [changeInWords(row.self), verdict?.name].filter(Boolean).join(" ");
    const cell = make("td", `number ${verdict?.name ?? "muted"}`, words);
    cell.title = verdict ? `95% interval: ${verdict.interval}` : "No verdict on these samples";
    return cell;
  },
};

/** @param {FunctionRow} row */
function nameCell({ label, total }) {
  const change = profile.isDiff ? changeInWords(total) : "";
  const badge =
    change === "new" || change === "gone" ? [make("span", `badge ${change}`, change)] : [];
  const mark = label.isInlined ? [make("span", "muted", " (inlined)")] : [];
  return make("td", "name", swatch(label.kind), ...badge, label.name, ...mark);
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

/**
 * Whether a row of a difference is of the kind to list.
 * @type {(row: FunctionRow, whole: Tally) => boolean}
 */
function isWantedRow(row, whole) {
  const { only, sort } = state;
  const change = (sort.endsWith("total") ? row.total : row.self).changeIn(whole);
  if (only === "grew") return change > 0;
  if (only === "shrank") return change < 0;
  if (only === "new" || only === "gone") return changeInWords(row.total) === only;
  return only === "slower" || only === "faster" ? verdictOfRow(row)?.name === only : true;
}

/** What Enter does on a row. The pane of the function sets it. */
export const tableHooks = { enter() {} };

/** @type {List<FunctionRow>} */
export const functionList = new List("functions", {
  click: ({ label }) => step(choosing(label)),
  move: ({ label }) => step(choosing(label), "table"),
  enter({ label }) {
    if (label !== state.chosen) step(choosing(label));
    tableHooks.enter();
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

const listFunctions = cached(
  /** @type {(rows: FunctionRow[], whole: Tally, sort: string, only: string) => FunctionRow[]} */
  (rows, whole, sort) => {
    const { column, isAscending } = parseSort(sort);
    const sorted = rows
      .filter((row) => isWantedRow(row, whole))
      .map((row) => ({ row, key: column.key(row, whole), heat: row.total.heatIn(whole) }))
      .sort(
        (a, b) =>
          (Number(a.key > b.key) - Number(a.key < b.key)) * (isAscending ? 1 : -1) ||
          b.heat - a.heat,
      )
      .map(({ row }) => row);
    tableHeadings.forEach((heading, index) => {
      heading.ariaSort =
        TABLE_COLUMNS[index] !== column ? null : isAscending ? "ascending" : "descending";
    });
    functionList.show(sorted, (row) => functionRowElement(row, whole));
    return sorted;
  },
);

/** @type {{sort: string, only: string} | undefined} */
let lastOrder;

const markChosenRow = cached(
  /** @type {(rows: FunctionRow[], chosen: Label | undefined, isSought: boolean) => void} */
  (rows, chosen, isSought) => {
    const index = rows.findIndex(({ label }) => label === chosen);
    // Who sorts wants to see the top.
    const isReordered =
      lastOrder && (lastOrder.sort !== state.sort || lastOrder.only !== state.only);
    if (isSought && !isReordered) functionList.reveal(index);
    else functionList.setCursor(index);
    lastOrder = state;
  },
);

/** @param {View} view */
function whyNoRows({ matches, shown }) {
  if (matches?.isPending) return "Searching…";
  if (matches?.problem) return matches.problem;
  if (shown.total.isEmpty) return "There are no samples in this view.";
  if (matches && !matches.labels.size) return "No function has such a name.";
  return matches
    ? "No function in this view has such a name."
    : "There is no such function in this view.";
}

/** @param {View} view */
export function showTable(view) {
  const rows = listFunctions(view.rows, view.whole, state.sort, state.only);
  markChosenRow(rows, view.chosen, state.chosen !== undefined);
  byId("no-functions", HTMLElement).textContent = rows.length ? "" : whyNoRows(view);
}

// The sortable table of functions. It adds rows as they are scrolled to.
/* global profile, byId, make, swatch, percent, signedPercent */
/* exported FunctionTable */
"use strict";

const ROWS_AT_ONCE = 150;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: FunctionRow, view: View) => number | string} key
 * @property {(row: FunctionRow, view: View) => HTMLElement} cell
 * @property {boolean} [isText]
 */

/**
 * The largest share fills its cell with a bar.
 * @param {string} title
 * @param {(row: FunctionRow, view: View) => number} share
 * @returns {Column}
 */
function shareColumn(title, share) {
  /** @type {WeakMap<View, number>} */
  const largest = new WeakMap();
  /** @type {Column["cell"]} */
  const cell = (row, view) => {
    if (!largest.has(view)) {
      const shares = view.functions.map((each) => share(each, view));
      largest.set(view, shares.reduce((a, b) => Math.max(a, b)));
    }
    const element = make("td", "number bar", percent(share(row, view)));
    element.style.setProperty("--share", percent(share(row, view) / (largest.get(view) || 1)));
    return element;
  };
  return { title, key: share, cell };
}

/**
 * Sorts by the size of the change, whichever way it went.
 * @param {string} title
 * @param {"self" | "total"} part
 * @returns {Column}
 */
function changeColumn(title, part) {
  return {
    title,
    key: (row, view) => Math.abs(view.change(row[part])),
    cell(row, view) {
      const change = view.change(row[part]);
      const direction = change > 0 ? "grown" : change < 0 ? "shrunk" : "muted";
      return make("td", `number ${direction}`, signedPercent(change));
    },
  };
}

/** @type {Column[]} */
const NUMBER_COLUMNS = profile.isDiff
  ? [
      changeColumn("Δ Self", "self"),
      shareColumn("Before", (row, view) => view.share(row.self, 0)),
      shareColumn("After", (row, view) => view.share(row.self, 1)),
      changeColumn("Δ Total", "total"),
    ]
  : [
      shareColumn("Self", (row, view) => view.share(row.self)),
      shareColumn("Total", (row, view) => view.share(row.total)),
      {
        title: "Samples",
        key: (row) => row.self.samples[1],
        cell: (row) => make("td", "number muted", row.self.samples[1].toLocaleString("en")),
      },
    ];

/** @type {Column[]} */
const COLUMNS = [
  ...NUMBER_COLUMNS,
  {
    title: "Function",
    isText: true,
    key: (row) => row.label.name,
    cell: ({ label }) => {
      const mark = label.isInlined ? [make("span", "muted", " (inlined)")] : [];
      return make("td", "name", swatch(label.kind), label.name, ...mark);
    },
  },
  {
    title: "Object",
    isText: true,
    key: (row) => row.label.object,
    cell: (row) => make("td", "name muted", row.label.object),
  },
];

class FunctionTable {
  pane = byId("functions", HTMLElement);
  body = this.pane.getElementsByTagName("tbody")[0];
  column = COLUMNS[0];
  isAscending = false;
  /** @type {FunctionRow[]} */
  rows = [];
  /** @type {Label | undefined} */
  selected;

  /**
   * @param {View} view
   * @param {(label: Label) => void} onChoose
   */
  constructor(view, onChoose) {
    this.view = view;
    this.onChoose = onChoose;
    this.headings = COLUMNS.map((column) => {
      const heading = make("th", column.isText ? "" : "number", make("button", "", column.title));
      heading.addEventListener("click", () => {
        this.isAscending = column === this.column ? !this.isAscending : Boolean(column.isText);
        this.column = column;
        this.sort();
      });
      return heading;
    });
    this.pane.getElementsByTagName("thead")[0].append(make("tr", "", ...this.headings));
    this.pane.addEventListener("scroll", () => {
      const { scrollTop, clientHeight, scrollHeight } = this.pane;
      if (scrollTop + 2 * clientHeight > scrollHeight) this.addRows();
    });
  }

  /**
   * @param {View} view
   * @param {Set<Label>} [matches]
   */
  show(view, matches) {
    this.view = view;
    this.rows = view.functions.filter((row) => !matches || matches.has(row.label));
    this.sort();
  }

  sort() {
    const { column, view, isAscending } = this;
    this.rows = this.rows
      .map((row) => ({ row, key: column.key(row, view) }))
      .sort((a, b) => (Number(a.key > b.key) - Number(a.key < b.key)) * (isAscending ? 1 : -1))
      .map(({ row }) => row);
    const order = isAscending ? "ascending" : "descending";
    this.headings.forEach((heading, index) => {
      heading.ariaSort = COLUMNS[index] === column ? order : null;
    });
    this.body.replaceChildren();
    this.pane.scrollTop = 0;
    this.addRows();
  }

  addRows() {
    const shown = this.body.rows.length;
    for (const row of this.rows.slice(shown, shown + ROWS_AT_ONCE)) {
      const element = make("tr", "", ...COLUMNS.map((column) => column.cell(row, this.view)));
      element.title = row.label.name;
      element.tabIndex = 0;
      element.ariaSelected = String(row.label === this.selected);
      element.addEventListener("click", () => this.onChoose(row.label));
      element.addEventListener("keydown", ({ key }) => key === "Enter" && element.click());
      this.body.append(element);
    }
  }

  /** @param {Label} [label] */
  select(label) {
    this.selected = label;
    [...this.body.rows].forEach((element, index) => {
      element.ariaSelected = String(this.rows[index].label === label);
    });
  }
}

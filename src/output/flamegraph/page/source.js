// The rows of a function's source, with the cost of each line.
import { make } from "./dom.js";
import { fileNameOf, heatRow, setHeatColumns } from "./heat.js";
import { percent } from "./words.js";

/** @import {LineCost, ListingCosts, Section} from "./costs.js" */
/** @import {SourceFile} from "./format.js" */
/** @import {List} from "./list.js" */

/**
 * A heading, a line, or with no members a gap.
 * @typedef {{heading?: Section, line?: number, text?: string, cost?: LineCost}} SourceItem
 */

/** As in excerpt.c. */
const CONTEXT_LINES = 3;

/**
 * Why a file's text is missing, or "".
 * @param {SourceFile} file
 */
export function whyNoText({ path, lines, withheld }) {
  if (withheld) return `${path} is not shown: ${withheld}.`;
  return lines.length ? "" : `${path} was not found. Name its folder with --source-dir.`;
}

/** @param {Section} section */
function sourceItemsOf(section) {
  const texts = new Map(section.file.lines);
  /** @type {SourceItem[]} */
  const items = [{ heading: section }];
  /** @type {Set<number>} */
  const numbers = new Set(section.lines.keys());
  for (const used of section.lines.keys()) {
    for (let line = used - CONTEXT_LINES; line <= used + CONTEXT_LINES; line++) {
      if (texts.has(line)) numbers.add(line);
    }
  }
  [...numbers]
    .sort((a, b) => a - b)
    .forEach((line, place, all) => {
      if (place && texts.size && line > all[place - 1] + 1) items.push({});
      items.push({ line, text: texts.get(line), cost: section.lines.get(line) });
    });
  return items;
}

export class Source {
  /** @param {ListingCosts} costs */
  constructor(costs) {
    this.costs = costs;
    this.sections = costs.sections();
    this.items = this.sections.flatMap(sourceItemsOf);
    this.hottest = this.items.reduce(
      (most, { cost }) => Math.max(most, cost?.tally.heatIn(costs.total) ?? 0),
      0,
    );
  }

  /**
   * The first item that an instruction is part of, or -1.
   * @param {number} index
   */
  placeOf(index) {
    return this.items.findIndex(({ cost }) => cost?.instructions.has(index));
  }

  /** @param {Section} section */
  headingRow({ file, inlined, tally }) {
    const { sides, total } = this.costs;
    const share = sides.map((side) => percent(tally.shareOf(total, side))).join(" → ");
    const problem = file.withheld ? " · not shown" : file.lines.length ? "" : " · not found";
    const cell = make(
      "td",
      "name",
      fileNameOf(file),
      problem,
      inlined ? ` · ${share} in inlined ${inlined}` : "",
    );
    cell.colSpan = sides.length + 2;
    return Object.assign(make("tr", "section", cell), { title: whyNoText(file) || file.path });
  }

  /** @param {SourceItem} item */
  rowOf({ heading, line, text = "", cost }) {
    if (heading) return this.headingRow(heading);
    if (line === undefined) return heatRow("gap", this.costs, undefined, 0, "⋯");
    const code = text.trimStart();
    const indent = make("span", "indent", text.slice(0, text.length - code.length));
    const className = cost ? "line" : "line muted";
    return heatRow(className, this.costs, cost?.tally, this.hottest, String(line), indent, code);
  }

  /** @type {(list: List<SourceItem>, at: number) => void} */
  showIn(list, at) {
    const widest = (/** @type {(item: SourceItem) => string} */ textOf) =>
      this.items.reduce((most, item) => Math.max(most, textOf(item).length), 0);
    const widths = [widest(({ line }) => String(line ?? "")), widest(({ text }) => text ?? "")];
    setHeatColumns(list, this.costs, ["Line", "Source"], widths);
    list.show(this.items, (item) => this.rowOf(item), this.placeOf(at));
  }
}

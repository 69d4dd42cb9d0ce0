// The rows of a function's disassembly.
import { labels } from "./data.js";
import { make } from "./dom.js";
import { fileNameOf, heatRow, setHeatColumns } from "./heat.js";
import { choosing } from "./state.js";
import { plural } from "./words.js";

/** @import {ListingCosts} from "./costs.js" */
/** @import {Instruction, Listing, Position} from "./format.js" */
/** @import {List} from "./list.js" */

/** @typedef {{instruction?: Instruction, position?: Position, skipped?: number}} CodeItem */

/**
 * Each instruction follows the gap before it, and its line where that changes.
 * @param {Listing} listing
 */
function codeItemsOf({ instructions, positions, length }) {
  /** @type {CodeItem[]} */
  const items = [];
  let [next, lastPosition] = [0, -1];
  for (const instruction of instructions) {
    const [index, , , position] = instruction;
    if (index > next) items.push({ skipped: index - next });
    if (position >= 0 && (index > next || position !== lastPosition))
      items.push({ position: positions[position] });
    items.push({ instruction });
    [next, lastPosition] = [index + 1, position];
  }
  return length > next ? [...items, { skipped: length - next }] : items;
}

/** @param {Instruction} instruction */
function remarksOn([, , , , { type, version } = {}]) {
  return (type ? `   # ${type}` : "") + (version ? `   ${version}` : "");
}

export class Disassembly {
  /** @type {Set<number> | undefined} the instructions of the chosen source line */
  related;

  /** @param {ListingCosts} costs */
  constructor(costs) {
    const { instructions, files, start } = costs.listing;
    this.costs = costs;
    this.start = BigInt(start);
    this.items = codeItemsOf(costs.listing);
    this.places = new Map(this.items.map(({ instruction }, place) => [instruction?.[0], place]));
    this.texts = files.map(({ lines }) => new Map(lines));
    this.hottest = instructions.reduce((most, [index]) => Math.max(most, costs.heatAt(index)), 0);
  }

  /** The instruction to open at: the hottest, or else the function's first. */
  get opening() {
    const { costs, hottest } = this;
    const { instructions } = costs.listing;
    const isFirst = (/** @type {Instruction} */ each) =>
      hottest ? costs.heatAt(each[0]) === hottest : this.isOwn(each);
    return (instructions.find(isFirst) ?? instructions[0])[0];
  }

  /** @param {Instruction} instruction */
  isOwn(instruction) {
    return !this.costs.label.isInlined || this.costs.positionsOf(instruction).length > 0;
  }

  /** @param {Instruction} instruction */
  addressOf([, offset]) {
    return (this.start + BigInt(offset)).toString(16);
  }

  /**
   * The change of state that follows an instruction, if the page has the place that it leads to.
   * @param {Instruction} instruction
   */
  linkOf([, , , , { target, callee, part = 0 } = {}]) {
    if (target !== undefined && this.places.has(target)) return { at: target };
    return callee === undefined
      ? undefined
      : { ...choosing(labels[callee]), part: labels[callee].parts[part] };
  }

  /**
   * Its place comes first, so that no long line pushes it out of sight.
   * @param {Position} position
   */
  positionRow([file, line]) {
    const { costs } = this;
    const place = make("span", "muted", `${fileNameOf(costs.listing.files[file])}:${line}  `);
    const cell = make("td", "name", place, this.texts[file].get(line)?.trim() ?? "");
    cell.colSpan = costs.sides.length + 2;
    return Object.assign(make("tr", "source", cell), { title: costs.listing.files[file].path });
  }

  /** @param {CodeItem} item */
  rowOf({ instruction, position, skipped = 0 }) {
    const { costs } = this;
    if (position) return this.positionRow(position);
    if (!instruction) {
      const words = `${plural(skipped, "instruction")} left out`;
      return heatRow("gap", costs, undefined, 0, "⋯", words);
    }
    const [index, , text] = instruction;
    const classes = [
      "instruction",
      this.isOwn(instruction) ? "" : "foreign",
      this.related?.has(index) ? "related" : "",
    ];
    return heatRow(
      classes.join(" "),
      costs,
      costs.byInstruction.tally(index),
      this.hottest,
      this.addressOf(instruction),
      make("span", this.linkOf(instruction) ? "link" : "", text),
      make("span", "muted", remarksOn(instruction)),
    );
  }

  /** @type {(list: List<CodeItem>, at: number) => void} */
  showIn(list, at) {
    const { instructions } = this.costs.listing;
    const longest = instructions.reduce(
      (most, each) => Math.max(most, each[2].length + remarksOn(each).length),
      30,
    );
    const widths = [this.addressOf(instructions[instructions.length - 1]).length, longest];
    setHeatColumns(list, this.costs, ["Address", "Instruction"], widths);
    list.show(this.items, (item) => this.rowOf(item), this.places.get(at));
  }
}

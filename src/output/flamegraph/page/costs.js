// Where a function's own samples are: in which parts, instructions and source lines.
import { labels, nodes } from "./data.js";
import { Sums, Tally } from "./sums.js";
import { findOrAdd } from "./tools.js";

/** @import {Label, Part} from "./data.js" */
/** @import {Instruction, Listing, SourceFile} from "./format.js" */
/** @import {Selection} from "./selection.js" */
/** @import {Stacks} from "./sums.js" */

/**
 * @typedef {{label: Label, part: Part, tally: Tally, bySite: Sums}} PartCost of a label in a part
 *
 * @typedef {object} LineCost
 * @property {Tally} tally with all that was inlined there
 * @property {Set<number>} instructions
 *
 * @typedef {object} Section the lines of one function in one file
 * @property {string | undefined} inlined its name, unless it is the listed function
 * @property {SourceFile} file
 * @property {Tally} tally
 * @property {Map<number, LineCost>} lines
 */

/**
 * The parts in which a function ran, hottest first. Those of an inlined one are its hosts'.
 * @type {(label: Label, selection: Selection, shown: Stacks) => PartCost[]}
 */
export function costsOfParts(label, selection, shown) {
  /** @type {Map<Label, Sums>} */
  const hosts = new Map();
  /** @param {Label} host */
  const sitesOf = (host) => findOrAdd(hosts, host, () => new Sums(host.parts.at(-1)?.endSite ?? 0));
  const hostOf = (/** @type {number} */ node) => labels[nodes.label[nodes.own[node]]];
  const isWithin = new Uint8Array(nodes.count);

  if (!label.isInlined) sitesOf(label);
  for (let node = 1; node < nodes.count; node++) {
    if (!shown.inclusive.has(node)) continue;
    isWithin[node] = nodes.own[node] !== node ? isWithin[nodes.parent[node]] : 0;
    if (nodes.label[node] !== label.index) continue;
    isWithin[node] = 1;
    sitesOf(hostOf(node));
  }
  for (let node = 1; node < nodes.count; node++) isWithin[node] &= Number(shown.self.has(node));
  selection.addUpSites(isWithin, (node) => sitesOf(hostOf(node)));

  const costs = [...hosts].flatMap(([host, bySite]) =>
    host.parts.map((part) => {
      const tally = new Tally();
      for (let site = part.firstSite; site < part.endSite; site++) tally.add(bySite, site);
      return { label, part, tally, bySite };
    }),
  );
  const sampled = costs.filter(({ tally }) => !tally.isEmpty);
  const heatOf = (/** @type {PartCost} */ { tally }) => tally.heatIn(selection.total);
  return (label.isInlined && sampled.length ? sampled : costs).sort(
    (a, b) => heatOf(b) - heatOf(a),
  );
}

/** A label may have the tag of its build, and a name the hash of a link-time optimiser. */
const isCalled = (/** @type {Label} */ label, /** @type {string=} */ name) =>
  name !== undefined &&
  (name === label.name ||
    label.name.startsWith(`${name}@`) ||
    name.startsWith(`${label.name}.llvm.`));

/** The samples of a listing, for a function that is the listed one or was inlined into it. */
export class ListingCosts {
  /**
   * @param {PartCost} cost
   * @param {Listing} listing
   */
  constructor({ label, part, tally, bySite }, listing) {
    this.label = label;
    this.listing = listing;
    this.total = tally;
    this.byInstruction = new Sums(listing.length + 1);
    listing.sites.forEach((index, site) =>
      this.byInstruction.add(index, bySite, part.firstSite + site),
    );
    /** The sides that get a column. */
    this.sides = tally.isEmpty ? [1] : [0, 1].filter((side) => tally.samples[side]);
  }

  /**
   * An instruction's positions, innermost first, up to that in the function. It has none there if
   * it is only the host's.
   * @param {Instruction} instruction
   */
  positionsOf([, , , innermost]) {
    const chain = [];
    let kept = 0;
    for (let number = innermost; number >= 0; number = this.listing.positions[number][3] ?? -1) {
      const position = this.listing.positions[number];
      chain.push(position);
      if (!this.label.isInlined || isCalled(this.label, position[2])) kept = chain.length;
    }
    return chain.slice(0, kept);
  }

  /** @param {number} index of an instruction */
  heatAt(index) {
    return this.byInstruction.has(index) ? this.byInstruction.tally(index).heatIn(this.total) : 0;
  }

  /** The function's own first, and then those of what was inlined into it, hottest first. */
  sections() {
    /** @type {Map<string, Section & {instructions: Set<number>}>} */
    const sections = new Map();
    const empty = () => ({ tally: new Tally(), instructions: new Set() });
    for (const instruction of this.listing.instructions) {
      const [index] = instruction;
      for (const [file, line, inlined] of this.positionsOf(instruction)) {
        const section = findOrAdd(sections, `${file} ${inlined ?? ""}`, () => ({
          ...empty(),
          inlined,
          file: this.listing.files[file],
          lines: new Map(),
        }));
        // A function may be inlined into itself, and an instruction still counts once.
        for (const cost of [section, findOrAdd(section.lines, line, empty)]) {
          if (!cost.instructions.has(index)) cost.tally.add(this.byInstruction, index);
          cost.instructions.add(index);
        }
      }
    }
    const isOwn = (/** @type {Section} */ { inlined }) =>
      Number(this.label.isInlined ? isCalled(this.label, inlined) : inlined === undefined);
    return [...sections.values()].sort(
      (a, b) => isOwn(b) - isOwn(a) || b.tally.heatIn(this.total) - a.tally.heatIn(this.total),
    );
  }
}

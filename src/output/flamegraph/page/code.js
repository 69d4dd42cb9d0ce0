// A function's code: its parts, and the source and instructions of one, which follow each other.
import { costsOfParts, ListingCosts } from "./costs.js";
import { SIDE_NAMES } from "./data.js";
import { barCell, byId, make } from "./dom.js";
import { profile } from "./format.js";
import { fileNameOf } from "./heat.js";
import { Disassembly } from "./instructions.js";
import { List } from "./list.js";
import { Source, whyNoText } from "./source.js";
import { amend, choosing, state, step } from "./state.js";
import { Tally } from "./sums.js";
import { best, cached } from "./tools.js";
import { bySide, grouped, percent, sampleCounts } from "./words.js";

/** @import {PartCost} from "./costs.js" */
/** @import {Label, Part} from "./data.js" */
/** @import {CodeItem} from "./instructions.js" */
/** @import {SourceItem} from "./source.js" */
/** @import {View} from "./view.js" */

/** @type {{label: Label, part: Part, disassembly: Disassembly, source: Source} | undefined} */
let shownCode;

/**
 * An instruction's index means nothing without its function and part.
 * @param {number} at
 */
const standingAt = (at) => ({ chosen: shownCode?.label, part: shownCode?.part, at });

/**
 * Back returns to the instruction that was followed.
 * @type {(item: CodeItem, follows: boolean) => void}
 */
function goToInstruction({ instruction }, follows) {
  const link = instruction && follows ? shownCode?.disassembly.linkOf(instruction) : undefined;
  if (instruction) amend(standingAt(instruction[0]));
  if (link) step(link);
}

/** @param {SourceItem} item */
function goToLine({ cost }) {
  if (!cost || !shownCode) return;
  const { costs } = shownCode.source;
  const [first] = cost.instructions;
  amend(standingAt(best(cost.instructions, (index) => costs.heatAt(index)) ?? first));
}

/** @type {(cost: PartCost, gesture?: string) => void} */
const goToPart = ({ label, part }, gesture) => step({ ...choosing(label), part }, gesture);

/** @type {List<PartCost>} */
const partList = new List("parts", {
  click: (cost) => goToPart(cost),
  move: (cost) => goToPart(cost, "parts"),
  enter: () => instructionList.focus(),
});

/** @type {List<SourceItem>} */
const sourceList = new List("source", {
  click: goToLine,
  move: goToLine,
  enter: () => instructionList.focus(),
});

/** @type {List<CodeItem>} */
const instructionList = new List("listing", {
  click: (item, { target }) =>
    goToInstruction(item, target instanceof Element && target.matches(".link")),
  move: (item) => goToInstruction(item, false),
  enter: (item) => goToInstruction(item, true),
});

export function focusCode() {
  (shownCode ? instructionList : partList).focus();
}

/** @param {string} text */
function quotedForShell(text) {
  return /^[\w./:@+=,-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** @param {PartCost} cost */
function whyNoListing({ label, part: { problem, symbol, recording } }) {
  if (problem) return [make("p", "", `This code cannot be shown: ${problem}.`)];
  const { path, isPipe } = profile.recordings[recording];
  const reason = profile.leftOut.isPrivate
    ? "This page was made with --no-annotate, and holds no code."
    : "This page has the code of hotter functions only (--max-listings).";
  if (isPipe) return [make("p", "", `${reason} The recording came through a pipe.`)];
  const flags = [...profile.annotateFlags, ...(label.isInlined ? ["--inline"] : [])];
  const words = [
    "perfsym",
    "annotate",
    "-i",
    path,
    ...flags,
    ...(symbol.startsWith("-") ? ["-s"] : []),
    symbol,
  ];
  const where = path.startsWith("/") ? "" : ", in the folder where this page was made";
  return [
    make("p", "", `${reason} For this one, with all its samples in that recording, run${where}:`),
    make("p", "", make("code", "", words.map(quotedForShell).join(" "))),
  ];
}

/** @type {(part: Part, source: Source) => string} */
function whyNoSource({ label }, { sections: [first], costs }) {
  if (first) return whyNoText(first.file);
  if (costs.listing.files.length)
    return "Its own instructions are far from any sample, and were left out.";
  const advice = "`perfsym why -v` lists the files that were tried.";
  return `No source: no debug information has the lines of this code in ${label.object}. ${advice}`;
}

/**
 * What tells a part from the others of its function.
 * @param {Part} part
 */
function placeOfPart({ listing, recording, isShared, symbol, title }) {
  const [file, line] = listing?.positions[0] ?? [];
  const where =
    listing && file !== undefined ? `${fileNameOf(listing.files[file])}:${line}` : symbol;
  const isOfOne = profile.recordings.length > 1 && !profile.isDiff && !isShared;
  return [where !== title && where, isOfOne && profile.recordings[recording].path]
    .filter(Boolean)
    .join(" · ");
}

/**
 * The code of one build is on one side of a difference, and has neither come nor gone.
 * @type {(part: Part, wordsOf: (side: number) => string) => string}
 */
function onItsSides({ recording, isShared }, wordsOf) {
  if (!profile.isDiff || isShared) return bySide(wordsOf);
  return `${wordsOf(recording)} ${SIDE_NAMES[recording].toLowerCase()}`;
}

const listParts = cached((/** @type {Parameters<typeof costsOfParts>} */ ...sources) => {
  const costs = costsOfParts(...sources);
  const total = costs.reduce((sum, { tally }) => sum.plus(tally), new Tally());
  partList.pane.hidden = costs.length < 2;
  partList.setColumns(profile.isDiff ? ["20ch", "auto", "30%"] : ["10ch", "auto", "30%"]);
  partList.show(costs, (cost) => {
    const { part, tally } = cost;
    const words = onItsSides(part, (side) => percent(tally.shareOf(total, side)));
    const share = barCell(words, tally.heatIn(total) / (total.heatIn(total) || 1));
    const row = make(
      "tr",
      "",
      share,
      make("td", "name", part.title),
      make("td", "name muted", placeOfPart(part)),
    );
    return Object.assign(row, {
      title: `${part.title}\n${placeOfPart(part)}\n${sampleCounts(tally)}`,
    });
  });
  return { costs, total };
});

const listCode = cached((/** @type {PartCost=} */ cost) => {
  const notes = byId("code-notes", HTMLElement);
  const listing = cost?.part.listing;
  shownCode = undefined;
  byId("listings", HTMLElement).hidden = !listing;
  if (!cost) return notes.replaceChildren(make("p", "", "It has no samples in this view."));
  if (!listing) return notes.replaceChildren(...whyNoListing(cost));

  const costs = new ListingCosts(cost, listing);
  const [disassembly, source] = [new Disassembly(costs), new Source(costs)];
  const problem = whyNoSource(cost.part, source);
  shownCode = { ...cost, disassembly, source };
  notes.replaceChildren(...(problem ? [make("p", "", problem)] : []));
  sourceList.pane.hidden = !source.items.length;
  source.showIn(sourceList, state.at ?? disassembly.opening);
  disassembly.showIn(instructionList, state.at ?? disassembly.opening);
});

const markInstruction = cached(
  (/** @type {typeof shownCode} */ code, /** @type {number=} */ wanted) => {
    if (!code) return;
    const { disassembly, source } = code;
    const at =
      wanted !== undefined && disassembly.places.has(wanted) ? wanted : disassembly.opening;
    const holds = (/** @type {number} */ place) => source.items[place]?.cost?.instructions.has(at);
    sourceList.reveal(holds(sourceList.cursor) ? sourceList.cursor : source.placeOf(at));
    disassembly.related = source.items[sourceList.cursor]?.cost?.instructions;
    instructionList.reveal(disassembly.places.get(at) ?? -1);
    instructionList.fill(true);
  },
);

/**
 * Returns what is shown, in words.
 * @type {(view: View, label: Label) => string}
 */
export function showCode({ selection, shown }, label) {
  const { costs, total } = listParts(label, selection, shown);
  const places = [
    costs.findIndex(({ part }) => part === state.part),
    costs.findIndex(({ tally }) => tally.samples[state.side]),
  ];
  const place = places.find((each) => each >= 0) ?? 0;
  /** @type {PartCost | undefined} */
  const cost = costs[place];
  partList.reveal(place);
  listCode(cost);
  markInstruction(shownCode, cost?.part === state.part ? state.at : undefined);

  const listing = cost?.part.listing;
  const own = label.isInlined ? "in its lines" : "of its own";
  const others = label.isInlined
    ? `inlined in ${costs.length} functions`
    : `${costs.length} listings`;
  const samplesHere = () => onItsSides(cost.part, (side) => grouped(cost.tally.samples[side]));
  return [
    `${sampleCounts(total)} ${own} in this view`,
    costs.length > 1 && `${others}, of which this one has ${samplesHere()}`,
    costs.length === 1 && label.isInlined && `inlined in ${cost.part.title}`,
    listing ? (listing.origin ?? "code kept in the recording") : label.object,
    listing?.isCurrent && "as it was when this page was made",
  ]
    .filter(Boolean)
    .join(" · ");
}

// What a difference says of a function: whether it is new or gone, and `diff`'s verdict on it.
import { profile } from "./format.js";
import { Selection } from "./selection.js";
import { cached } from "./tools.js";

/** @import {Label} from "./data.js" */
/** @import {Event} from "./format.js" */
/** @import {Tally} from "./sums.js" */
/** @import {FunctionRow} from "./view.js" */

const verdictsByKey = new Map(
  profile.verdicts.map(([event, label, ...rest]) => [`${event} ${label}`, rest]),
);

/**
 * As `diff` prints a ratio.
 * @param {number} ratio
 */
function ratioInWords(ratio) {
  const change = 100 * (ratio - 1);
  return `${change < 0 ? "" : "+"}${change.toFixed(ratio > 0 && ratio < 10 ? 1 : 0)}%`;
}

/**
 * The change of a period, and not of its share.
 * @param {Tally} tally
 */
export function changeInWords({ period, isEmpty }) {
  if (isEmpty) return "";
  return period[0] ? ratioInWords(period[1] / period[0]) : "from 0";
}

/**
 * The verdicts are on the whole recordings, so there is none for a part of a function's samples.
 * @param {Event} event
 * @param {Label | undefined} label none for the total
 * @param {Tally} tally its own samples
 */
export function verdictOn(event, label, { period }) {
  const verdict = verdictsByKey.get(`${profile.events.indexOf(event)} ${label?.index ?? -1}`);
  if (!verdict) return undefined;
  const [before, after, low, high, name] = verdict;
  if (before !== period[0] || after !== period[1]) return undefined;
  return { name, interval: `${ratioInWords(low)}..${high === null ? "inf" : ratioInWords(high)}` };
}

export const wholeStacksOf = cached(
  (/** @type {Event} */ event) => new Selection(event, [], undefined),
);

const presenceIn = cached((/** @type {Event} */ event) => {
  const stacks = wholeStacksOf(event);
  return { selves: stacks.selfByLabel(), totals: stacks.totalByLabel() };
});

export const areCapturedAlike = profile.recordings.every(
  ({ callGraph }) => callGraph === profile.recordings[0].callGraph,
);

/**
 * "new" or "gone" if one whole recording has a function on no stack, whatever the view.
 * @type {(event: Event, label: Label) => string}
 */
export function noveltyOf(event, { index }) {
  if (!profile.isDiff || wholeStacksOf(event).total.samples.includes(0)) return "";
  const { selves, totals } = presenceIn(event);
  const [before, after] = totals.tally(index).samples;
  // Another way to capture stacks finds other callers.
  if (!areCapturedAlike && !selves.has(index)) return "";
  return !before ? "new" : !after ? "gone" : "";
}

/**
 * The rows of one kind, such as "grew" or "slower".
 * @param {FunctionRow[]} rows
 * @param {Selection} selection
 * @param {string} kind
 * @param {"self" | "total"} part the share that must have grown or shrunk
 */
export function rowsOfKind(rows, { event, total }, kind, part) {
  /** @type {(row: FunctionRow) => string | undefined} */
  const trendOf = (row) => ["shrank", "", "grew"][Math.sign(row[part].changeIn(total)) + 1];
  /** @type {(row: FunctionRow) => (string | undefined)[]} */
  const kindsOf = (row) => [
    trendOf(row),
    noveltyOf(event, row.label),
    verdictOn(event, row.label, row.self)?.name,
  ];
  return kind ? rows.filter((row) => kindsOf(row).includes(kind)) : rows;
}

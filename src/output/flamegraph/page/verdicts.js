// What `perfsym diff` says of a change: whether it is more than noise.
import { profile } from "./format.js";

/** @import {Label} from "./data.js" */
/** @import {Event} from "./format.js" */
/** @import {Tally} from "./sums.js" */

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
export function changeInWords({ period, samples, isEmpty }) {
  if (isEmpty) return "";
  if (!samples[0] || !samples[1]) return samples[0] ? "gone" : "new";
  return period[0] ? ratioInWords(period[1] / period[0]) : "";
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

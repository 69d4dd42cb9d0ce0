// Numbers in words.
import { SIDES } from "./data.js";

/** @import {Event} from "./format.js" */
/** @import {Tally} from "./sums.js" */

const GROUPED_DIGITS = new Intl.NumberFormat("en");

/** @param {number} count */
export const grouped = (count) => GROUPED_DIGITS.format(count);

/** @param {number} share */
export const percent = (share, decimals = 2) => `${(100 * share).toFixed(decimals)}%`;

/** @param {number} change */
export const signedPercent = (change) =>
  (change <= -0.00005 ? "-" : "+") + percent(Math.abs(change));

/** @type {(count: number, noun: string) => string} */
export const plural = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  if (nanoseconds >= 1e9) return `${(nanoseconds / 1e9).toFixed(2)} s`;
  if (nanoseconds >= 1e6) return `${(nanoseconds / 1e6).toFixed(1)} ms`;
  return `${(nanoseconds / 1e3).toFixed(1)} µs`;
}

/** @type {(period: number, event: Event) => string} */
export function amount(period, event) {
  if (event.unit) return `${grouped(period)} ${event.unit}`;
  return event.isClock ? duration(period) : plural(period, "event");
}

/**
 * In a difference, "before → after".
 * @param {(side: number) => string} wordsOf
 */
export const bySide = (wordsOf) => SIDES.map(wordsOf).join(" → ");

/** @type {(tally: Tally, whole: Tally, decimals?: number) => string} */
export const shares = (tally, whole, decimals) =>
  bySide((side) => percent(tally.shareOf(whole, side), decimals));

/** @param {Tally} tally */
export const sampleCounts = ({ samples }) =>
  bySide((side) => (side ? plural(samples[side], "sample") : grouped(samples[side])));

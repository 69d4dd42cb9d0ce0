// What a reader must know to trust the numbers: warnings above them, and what was left out below.
import { tallyOfGroup, wholeActivityOf } from "./activity.js";
import { areCapturedAlike, wholeStacksOf } from "./changes.js";
import { labels, SIDES } from "./data.js";
import { byId, make, swatch } from "./dom.js";
import { profile } from "./format.js";
import { state } from "./state.js";
import { allThreads } from "./threads.js";
import { cached, onChange } from "./tools.js";
import { duration, percent, plural, shares } from "./words.js";

/** @import {Event} from "./format.js" */

/** Of the share of stacks that are cut short, between the sides of a difference. */
const TOLERATED_DIFFERENCE = 0.2;

const stackWarningOf = cached((/** @type {Event} */ event) => {
  const [before, after] = profile.recordings.map(({ callGraph }) => callGraph);
  const effect =
    "So the boxes and Δ Total differ even where the work is the same. Self is not affected.";
  if (!areCapturedAlike)
    return `The stacks were captured differently: ${before} before, and ${after} after. ${effect}`;
  const stacks = wholeStacksOf(event);
  if (stacks.total.samples.includes(0)) return "";
  const cut = stacks.tallyWith(({ kind }) => kind.name === "cut short");
  if (Math.abs(cut.changeIn(stacks.total)) <= TOLERATED_DIFFERENCE) return "";
  return `The share of stacks that are cut short differs: ${shares(cut, stacks.total)}. ${effect}`;
});

const timeNoteOf = cached((/** @type {Event} */ event) => {
  if (!profile.slices.count) return "There is no timeline, since the samples have no times.";
  const { period } = tallyOfGroup(allThreads, event);
  const { untimed } = wholeActivityOf(allThreads, event);
  const share = percent(untimed / SIDES.reduce((sum, side) => sum + period[side], 0));
  return (
    `A bar of the timeline is ${duration(profile.slices.width)}.` +
    (profile.recordings.length > 1 ? " Each recording starts at 0." : "") +
    (profile.isDiff ? " The upper half of a lane is before." : "") +
    (untimed ? ` ${share} of ${event.name} has no time, and is in no range.` : "")
  );
});

function leftOutNotes() {
  const { stacks, samples, listings, isPrivate } = profile.leftOut;
  const lost = profile.recordings.reduce((sum, recording) => sum + recording.lost, 0);
  const parts = [
    stacks &&
      `the callers of ${plural(stacks, "rare stack")} (${plural(samples, "sample")}), ` +
        `so Total is a lower bound (--max-boxes)`,
    listings && !isPrivate && `the code of ${plural(listings, "function")} (--max-listings)`,
  ].filter(Boolean);
  return [
    parts.length && `Left out to keep this page small: ${parts.join("; ")}.`,
    isPrivate && "This page holds no code (--no-annotate).",
    lost && `Lost while recording: ${plural(lost, "sample")}.`,
    profile.isDiff &&
      "Verdicts allow only for sampling noise. " +
        "Runs may differ by more: give perfsym diff several a side.",
  ];
}

export function showLegend() {
  const used = new Set(labels.map(({ kind }) => kind));
  const tints = profile.isDiff
    ? [profile.grown, profile.shrunk]
    : profile.kinds.filter((kind) => used.has(kind));
  byId("legend", HTMLElement).replaceChildren(
    ...tints.map((tint) => make("li", "", swatch(tint), tint.name)),
  );
}

export const showNotes = onChange(() => {
  const { event, strays } = state;
  const warnings = [
    strays.length > 0 &&
      `The address names what this page does not have: ${strays.join("; ")}. That is ignored.`,
    profile.isDiff && stackWarningOf(event),
    ...profile.doubts,
  ];
  byId("warnings", HTMLElement).replaceChildren(
    ...warnings.flatMap((text) => (text ? [make("p", "", text)] : [])),
  );
  byId("notes", HTMLElement).textContent = [...leftOutNotes(), timeNoteOf(event)]
    .filter(Boolean)
    .join(" ");
});

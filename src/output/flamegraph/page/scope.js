// Says what the numbers are of: the summary, the share that a search matches, and each narrowing.
import { tallyOfGroup } from "./activity.js";
import { changeInWords, verdictOn } from "./changes.js";
import { SIDE_NAMES, SIDES } from "./data.js";
import { byId, make, makeButton, setText } from "./dom.js";
import { profile } from "./format.js";
import { rangeInWords } from "./lane.js";
import { state, step } from "./state.js";
import { allThreads } from "./threads.js";
import { cached, onChange } from "./tools.js";
import { amount, bySide, percent, plural, sampleCounts, shares } from "./words.js";

/** @import {State} from "./address.js" */
/** @import {Matches} from "./search.js" */
/** @import {Stacks} from "./sums.js" */
/** @import {View} from "./view.js" */

export function threadsInWords() {
  const { threads } = state;
  if (threads.length > 2) return `${threads[0].title} and ${threads.length - 1} more`;
  return threads.map(({ title }) => title).join(", ") || allThreads.title;
}

/**
 * From the outermost in, each with the change that undoes it.
 * @returns {[words: string, undo: Partial<State>][]}
 */
export function narrowings() {
  const { threads, range, focus, zoom } = state;
  /** @type {[string | undefined | false, Partial<State>][]} */
  const all = [
    [threads.length > 0 && threadsInWords(), { threads: [] }],
    [range && rangeInWords(range), { range: undefined }],
    [focus && `focus: ${focus.name}`, { focus: undefined, zoom: [] }],
    [zoom.length > 0 && `zoom: ${zoom.at(-1)?.name}`, { zoom: [] }],
  ];
  return all.flatMap(([words, undo]) => (words ? [[words, undo]] : []));
}

/** @param {View} view */
function summaryOf({ selection: { total, event } }) {
  const hosts = new Set(
    profile.recordings.map(({ host }) => host).filter((host) => host && host !== "(none)"),
  );
  const { release } = profile.recordings[0];
  const verdict = profile.isDiff ? verdictOn(event, undefined, total) : undefined;
  return [
    `${sampleCounts(total)} of ${event.name}`,
    bySide((side) => amount(total.period[side], event)),
    verdict && `${changeInWords(total)} (${verdict.interval}), ${verdict.name}`,
    hosts.size > 2 ? plural(hosts.size, "host") : [...hosts].join(", "),
    profile.recordings.length === 1 && release && `Linux ${release}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

const tallyOfMatches = cached((/** @type {Stacks} */ shown, /** @type {Matches} */ matches) =>
  shown.tallyWith((label) => matches.labels.has(label)),
);

/** @param {View} view */
function matchedInWords({ matches, shown, whole }) {
  if (!matches || matches.isPending) return "";
  if (matches.problem) return "bad pattern";
  const tally = tallyOfMatches(shown, matches);
  const named = (/** @type {number} */ side) =>
    profile.isDiff ? ` ${SIDE_NAMES[side].toLowerCase()}` : "";
  const sides = SIDES.map((side) => percent(tally.shareOf(whole, side)) + named(side));
  return `${sides.join(" and ")} matched${matches.isPattern ? " by the pattern" : ""}`;
}

/** @param {View} view */
function scopeInWords({ shown: { total }, mask }) {
  const all = tallyOfGroup(allThreads, state.event);
  const part = `${sampleCounts(total)}, ${shares(total, all)} of all.`;
  if (!profile.isDiff) return `${part} The table counts these as 100%.`;
  const whole = state.threads.length || state.range ? "these threads and times" : "all samples";
  const verdicts = "A verdict needs all of a function's samples.";
  return `${part} Shares are of ${whole}${mask ? ", whatever the zoom" : ""}. ${verdicts}`;
}

const showChips = onChange(() => {
  const chips = narrowings().map(([words, undo]) => {
    const chip = makeButton("chip", "", () => {
      step(undo);
      byId("canvas", HTMLElement).focus({ preventScroll: true });
    });
    chip.append(make("span", "name", words));
    return Object.assign(chip, { title: `Undo: ${words}` });
  });
  byId("chips", HTMLElement).replaceChildren(...chips);
});

/** @param {View} view */
export function showScope(view) {
  const summary = byId("summary", HTMLElement);
  const matched = byId("matched", HTMLElement);
  setText(summary, summaryOf(view));
  setText(matched, matchedInWords(view));
  matched.ariaBusy = String(Boolean(view.matches?.isPending));
  showChips(state.threads, state.range, state.focus, state.zoom);
  const hint = profile.slices.count
    ? "Click a box to zoom, or drag over the timeline."
    : "Click a box to zoom.";
  setText(byId("scope", HTMLElement), narrowings().length ? scopeInWords(view) : hint);
}

// The timeline: a lane for each program, process and thread, over which a range is dragged.
import { maskOfInterest, tallyOfGroup } from "./activity.js";
import { secondsAt } from "./address.js";
import { byId, hideTooltip, isDark, make, makeButton, showTooltip } from "./dom.js";
import { profile } from "./format.js";
import { Lane, rangeInWords } from "./lane.js";
import { chooseThreads, openPicker } from "./picker.js";
import { state, step } from "./state.js";
import { allThreads } from "./threads.js";
import { clamp, findOrAdd, onChange } from "./tools.js";
import { grouped, shares } from "./words.js";

/** @import {Range} from "./address.js" */
/** @import {ThreadGroup} from "./threads.js" */
/** @import {View} from "./view.js" */

/** In one group. The menu of threads has the others. */
const MOST_LANES = 40;
const SHORTEST_DRAG = 3;
const PIXELS_PER_TICK = 90;

const timeline = byId("timeline", HTMLElement);
const laneList = byId("lanes", HTMLElement);
const axis = byId("axis", HTMLElement);

/** @type {Map<ThreadGroup, boolean>} those that the user has opened or closed */
const unfolded = new Map();
/** @type {{lane: Lane, row: HTMLElement, share: HTMLElement}[]} */
let laneRows = [];
/** @type {Uint8Array | undefined} */
let laneMask;
/** @type {{x: number, slice: number} | undefined} */
let dragStart;

/** @type {Map<string, Lane>} by their events and groups */
const knownLanes = new Map();

/** @type {(group: ThreadGroup) => boolean} */
const holdsChosen = (group) => state.threads.includes(group) || group.children.some(holdsChosen);

/**
 * The busiest first, and those that are chosen however idle.
 * @param {ThreadGroup} group
 */
function childrenToShow(group) {
  const whole = tallyOfGroup(allThreads, state.event);
  const sampled = group.children
    .map((child) => ({ child, tally: tallyOfGroup(child, state.event) }))
    .filter(({ child, tally }) => !tally.isEmpty || holdsChosen(child))
    .sort((a, b) => b.tally.heatIn(whole) - a.tally.heatIn(whole))
    .map(({ child }) => child);
  const shown = sampled.filter((child, place) => place < MOST_LANES || holdsChosen(child));
  return { shown, others: sampled.length - shown.length };
}

/** @type {(group: ThreadGroup, depth: number, isOpen: boolean) => HTMLElement} */
function laneRowOf(group, depth, isOpen) {
  const { event } = state;
  const lane = findOrAdd(knownLanes, `${event.name} ${group.key}`, () => new Lane(group, event));
  const fold = makeButton("fold", isOpen ? "▾" : "▸", () => {
    unfolded.set(group, !isOpen);
    listLanes();
    showLaneShares();
    drawLanes();
  });
  Object.assign(fold, { ariaExpanded: String(isOpen), ariaLabel: group.title, tabIndex: -1 });
  if (!group.children.length) fold.style.visibility = "hidden";
  const name = makeButton("name", group.title, (click) =>
    chooseThreads(group, click.ctrlKey || click.metaKey),
  );
  Object.assign(name, { title: `${group.title} ${group.kind && `(${group.kind})`}`, tabIndex: -1 });
  name.ariaPressed = String(state.threads.includes(group));
  const share = make("span", "number muted");
  const head = make("div", "head", fold, name, share);
  head.style.paddingLeft = `${10 * depth}px`;

  const row = make("div", "lane", head, make("div", "plot", lane.canvas));
  laneRows.push({ lane, row, share });
  return row;
}

/** @type {(group: ThreadGroup, depth: number, isAlone: boolean) => HTMLElement[]} */
function laneRowsUnder(group, depth, isAlone) {
  const isOpen = unfolded.get(group) ?? (isAlone || group.children.some(holdsChosen));
  const row = laneRowOf(group, depth, isOpen);
  if (!isOpen) return [row];
  const { shown, others } = childrenToShow(group);
  const rows = [
    row,
    ...shown.flatMap((child) => laneRowsUnder(child, depth + 1, shown.length === 1)),
  ];
  if (!others) return rows;
  const more = makeButton("link", `${grouped(others)} more…`, openPicker);
  Object.assign(more, { tabIndex: -1 }).style.marginLeft = `${10 * depth + 26}px`;
  return [...rows, make("div", "lane", more)];
}

function listLanes() {
  const { scrollTop } = laneList;
  const chosen = new Set(state.threads.flatMap((group) => group.tracks));
  laneRows = [];
  laneList.replaceChildren(...laneRowsUnder(allThreads, 0, true));
  laneList.scrollTop = scrollTop;
  for (const { lane, row } of laneRows) {
    const isLeftOut = chosen.size > 0 && !lane.group.tracks.some((track) => chosen.has(track));
    row.classList.toggle("left-out", isLeftOut);
  }
}

function listLanesAndRevealChosen() {
  listLanes();
  const { row } = laneRows.find(({ lane }) => lane.group === state.threads.at(-1)) ?? {};
  if (row && !isLaneInSight(row)) laneList.scrollTop = row.offsetTop - laneList.clientHeight / 2;
}

/** @param {HTMLElement} row */
function isLaneInSight({ offsetTop, offsetHeight }) {
  const top = offsetTop - laneList.scrollTop;
  return top + offsetHeight > 0 && top < laneList.clientHeight;
}

function showLaneShares() {
  const whole = tallyOfGroup(allThreads, state.event, state.range);
  for (const { lane, share } of laneRows) {
    const tally = tallyOfGroup(lane.group, state.event, state.range);
    share.textContent = shares(tally, whole, profile.isDiff ? 0 : 2);
  }
}

/** Only those in sight, since each takes a pass over its samples. */
function drawLanes() {
  const inSight = laneRows.filter(({ row }) => isLaneInSight(row));
  for (const { lane } of inSight) lane.draw(laneMask);
}

function drawAxis() {
  const [start, end] = [secondsAt(0), secondsAt(profile.slices.count)];
  // The lanes may have a scroll bar.
  axis.style.marginRight = `${laneList.offsetWidth - laneList.clientWidth}px`;
  if (!axis.clientWidth) return;
  const least = ((end - start) * PIXELS_PER_TICK) / axis.clientWidth;
  const power = 10 ** Math.floor(Math.log10(least));
  const gap = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const ticks = [];
  for (let number = Math.ceil(start / gap); number * gap < end - least / 3; number++) {
    const tick = make("span", "tick", `${Number((number * gap).toPrecision(12))} s`);
    tick.style.left = `${(100 * (number * gap - start)) / (end - start)}%`;
    ticks.push(tick);
  }
  axis.replaceChildren(...ticks);
}

/** @param {Range | undefined} range */
function markRange(range) {
  const { count } = profile.slices;
  timeline.classList.toggle("narrowed", Boolean(range));
  timeline.style.setProperty("--from", `${(100 * (range?.from ?? 0)) / count}%`);
  timeline.style.setProperty("--to", `${(100 * (range?.to ?? count)) / count}%`);
}

/** @param {MouseEvent} event */
function sliceUnder({ clientX }) {
  const { x, width } = axis.getBoundingClientRect();
  const { count } = profile.slices;
  return clamp(Math.floor(((clientX - x) / width) * count), 0, count - 1);
}

/**
 * Undefined if it is only a click.
 * @param {MouseEvent} event
 */
function draggedRange(event) {
  if (!dragStart || Math.abs(event.clientX - dragStart.x) < SHORTEST_DRAG) return undefined;
  const ends = [dragStart.slice, sliceUnder(event)];
  return { from: Math.min(...ends), to: Math.max(...ends) + 1 };
}

/**
 * Arrows move the range by its length, and with Shift move its end.
 * @param {KeyboardEvent} event
 */
function moveRange(event) {
  const { count } = profile.slices;
  const direction = ["ArrowLeft", "", "ArrowRight"].indexOf(event.key) - 1;
  if (Math.abs(direction) !== 1 || event.altKey) return;
  event.preventDefault();
  if (!state.range) return step({ range: { from: 0, to: Math.ceil(count / 20) } }, "range");
  const { from, to } = state.range;
  const start = clamp(from + direction * (to - from), 0, count - (to - from));
  const range = event.shiftKey
    ? { from, to: clamp(to + direction * Math.ceil(count / 200), from + 1, count) }
    : { from: start, to: start + to - from };
  step({ range }, "range");
}

timeline.addEventListener("pointerdown", (event) => {
  const isOnPlot = event.target instanceof Element && event.target.closest(".plot");
  if (!isOnPlot || event.button) return;
  dragStart = { x: event.clientX, slice: sliceUnder(event) };
  timeline.setPointerCapture(event.pointerId);
});
timeline.addEventListener("pointermove", (event) => {
  const range = draggedRange(event);
  const lane = laneRows.find((each) => each.lane.canvas === event.target)?.lane;
  if (range) markRange(range);
  showTooltip(
    event,
    range ? [make("p", "", rangeInWords(range))] : (lane?.describe(sliceUnder(event)) ?? []),
  );
});
timeline.addEventListener("pointerup", (event) => {
  if (dragStart) step({ range: draggedRange(event) });
});
timeline.addEventListener("lostpointercapture", () => {
  dragStart = undefined;
  markRange(state.range);
  hideTooltip();
});
timeline.addEventListener("pointerleave", hideTooltip);
timeline.addEventListener("keydown", moveRange);
laneList.addEventListener("scroll", drawLanes);
new ResizeObserver(() => {
  drawAxis();
  drawLanes();
}).observe(laneList);

const [listLanesOnChange, showLaneSharesOnChange, drawLanesOnChange] = [
  listLanesAndRevealChosen,
  showLaneShares,
  drawLanes,
].map(onChange);

/** @param {View} view */
export function showTimeline({ mask, matches }) {
  timeline.hidden = !profile.slices.count;
  if (timeline.hidden) return;
  laneMask = maskOfInterest(mask, matches);
  listLanesOnChange(state.event, state.threads);
  showLaneSharesOnChange(laneRows, state.range);
  markRange(state.range);
  drawLanesOnChange(laneRows, laneMask, isDark());
}

// What some threads did in each slice of time.
import { labels, nodes, tracks, waitTints } from "./data.js";
import { columns, profile } from "./format.js";
import { countsIn, tracksOfEvent } from "./selection.js";
import { Tally } from "./sums.js";
import { cached, findOrAdd } from "./tools.js";

/** @import {Range} from "./address.js" */
/** @import {Event} from "./format.js" */
/** @import {Matches} from "./search.js" */
/** @import {ThreadGroup} from "./threads.js" */

/** Running, and then each kind of wait. */
const THREAD_STATES = waitTints.length + 1;

const EVENTS_OF_WAITS = ["offcpu-time", "wall-time"];

/** The event that has the waits, if any were recorded. */
export const eventOfWaits = EVENTS_OF_WAITS.map((wanted) =>
  profile.events.find(({ name, samples }) => name === wanted && samples),
).find(Boolean);

/** @param {Event} event */
export const hasWaitsIn = ({ name }) => EVENTS_OF_WAITS.includes(name);

export class Activity {
  /**
   * @param {ThreadGroup} group
   * @param {Event} event
   * @param {Uint8Array | undefined} mask the nodes to count, if not all
   */
  constructor(group, event, mask) {
    const { countNode, countCells, cellSlice, cellOpen, cellPeriod } = columns;
    const stride = 2 * THREAD_STATES;
    /** By slice, side and state of the thread. What has no time comes first. */
    const periods = (this.periods = new Float64Array((profile.slices.count + 1) * stride));
    /** Likewise: how many more waits fill the whole slice than the one before. */
    const fills = new Int32Array(periods.length);
    for (const { side, firstCount, endCount } of tracksOfEvent(group.tracks, event)) {
      for (let count = firstCount; count < endCount; count++) {
        if (mask && !mask[countNode[count]]) continue;
        const place = side * THREAD_STATES + nodes.threadState[countNode[count]];
        for (let cell = countCells[count]; cell < countCells[count + 1]; cell++) {
          periods[cellSlice[cell] * stride + place] += cellPeriod[cell] * event.periodUnit;
          if (!cellOpen[cell]) continue;
          fills[(cellSlice[cell] + 1) * stride + place] += cellOpen[cell];
          fills[cellSlice[cell + 1] * stride + place] -= cellOpen[cell];
        }
      }
    }
    for (let i = stride; i < periods.length; i++) {
      periods[i] += (fills[i] += fills[i - stride]) * profile.slices.width;
    }
  }

  get untimed() {
    return this.totalIn(-1, 0) + this.totalIn(-1, 1);
  }

  /** @type {(slice: number, side: number, threadState: number) => number} */
  periodIn(slice, side, threadState) {
    return this.periods[(2 * (slice + 1) + side) * THREAD_STATES + threadState];
  }

  /** @type {(slice: number, side: number) => number} */
  totalIn(slice, side) {
    let total = 0;
    for (let each = 0; each < THREAD_STATES; each++) total += this.periodIn(slice, side, each);
    return total;
  }

  /** But for a few spikes, which would flatten all other bars. */
  get peak() {
    const totals = new Float64Array(profile.slices.count).map((_, slice) =>
      Math.max(this.totalIn(slice, 0), this.totalIn(slice, 1)),
    );
    return totals.sort()[Math.floor(0.995 * totals.length)];
  }
}

/** @type {Map<string, Activity>} by their events and groups */
const wholeActivities = new Map();

/** @type {(group: ThreadGroup, event: Event) => Activity} */
export const wholeActivityOf = (group, event) =>
  findOrAdd(
    wholeActivities,
    `${event.name} ${group.key}`,
    () => new Activity(group, event, undefined),
  );

/** The most that any one thread has in one slice. */
export const threadPeakOf = cached((/** @type {Event} */ event) => {
  const { countCells, cellSlice, cellPeriod } = columns;
  if (hasWaitsIn(event)) return profile.slices.width;
  const periods = new Float64Array(profile.slices.count + 1);
  let peak = 0;
  for (const { firstCount, endCount } of tracksOfEvent(tracks, event)) {
    const [first, end] = [countCells[firstCount], countCells[endCount]];
    for (let cell = first; cell < end; cell++) periods[cellSlice[cell]] += cellPeriod[cell];
    for (let cell = first; cell < end; cell++) {
      if (cellSlice[cell]) peak = Math.max(peak, periods[cellSlice[cell]]);
      periods[cellSlice[cell]] = 0;
    }
  }
  // A clock's sample may stand for a longer time than its slice.
  return Math.min(peak * event.periodUnit, event.isClock ? profile.slices.width : Infinity);
});

/** The nodes within a zoom whose stacks have a match, or undefined for all. */
export const maskOfInterest = cached(
  (/** @type {Uint8Array=} */ mask, /** @type {Matches=} */ matches) => {
    if (!matches) return mask;
    const matched = new Uint8Array(nodes.count);
    for (let node = 1; node < nodes.count; node++) {
      if (!matches.labels.has(labels[nodes.label[node]])) continue;
      matched.fill(1, node, nodes.end[node]);
      node = nodes.end[node] - 1;
    }
    return mask ? matched.map((isMatched, node) => isMatched & mask[node]) : matched;
  },
);

/** @type {(group: ThreadGroup, event: Event, range?: Range) => Tally} */
export function tallyOfGroup(group, event, range) {
  const { byTrack } = countsIn(range);
  const tally = new Tally();
  for (const track of group.tracks) if (track.event === event) tally.add(byTrack, track.index);
  return tally;
}

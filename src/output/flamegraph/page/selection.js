// The samples of one event, some threads and a range of time.
import { nodes, tracks } from "./data.js";
import { columns, profile } from "./format.js";
import { Stacks, Sums } from "./sums.js";
import { cached } from "./tools.js";

/** @import {Range} from "./address.js" */
/** @import {Track} from "./data.js" */
/** @import {Event} from "./format.js" */
/** @import {ThreadGroup} from "./threads.js" */

/**
 * A range as the cells number their slices. Without one, samples that have no time count too.
 * @param {Range | undefined} range
 */
const cellSlicesOf = (range) => (range ? [range.from + 1, range.to + 1] : [0, 2 ** 29]);

/** What addUpCells() found. One object serves all calls, since there may be a million. */
const cellSum = { samples: 0, period: 0 };

/**
 * A wait that reaches into the range counts as one sample, with the part that lies within.
 * @param {number} first
 * @param {number} end of some cells of one count
 * @param {number[]} slices from cellSlicesOf()
 * @param {Event} event
 */
function addUpCells(first, end, slices, event) {
  const { cellSlice, cellSamples, cellOpen, cellPeriod } = columns;
  const from = slices[0];
  const to = slices[1];
  let samples = 0;
  let period = 0;
  for (let cell = first; cell < end; cell++) {
    const slice = cellSlice[cell];
    const open = cellOpen[cell];
    if (slice >= from && slice < to) {
      samples += cellSamples[cell];
      period += cellPeriod[cell] * event.periodUnit;
    }
    if (!open) continue;
    const next = cellSlice[cell + 1];
    period +=
      open * profile.slices.width * Math.max(Math.min(next, to) - Math.max(slice + 1, from), 0);
    if (slice < from && from <= next) samples += open;
  }
  cellSum.samples = samples;
  cellSum.period = period;
  return cellSum;
}

/** @param {Range | undefined} range */
function addUpCounts(range) {
  const { countNode, countCells } = columns;
  const slices = cellSlicesOf(range);
  const byCount = {
    samples: new Uint32Array(countNode.length),
    periods: new Float64Array(countNode.length),
  };
  const byTrack = new Sums(tracks.length);
  for (const { index, side, event, firstCount, endCount } of tracks) {
    for (let count = firstCount; count < endCount; count++) {
      const { samples, period } = addUpCells(
        countCells[count],
        countCells[count + 1],
        slices,
        event,
      );
      byCount.samples[count] = samples;
      byCount.periods[count] = period;
      byTrack.count(index, side, samples, period);
    }
  }
  return { ...byCount, byTrack };
}

const countsOfAllTime = addUpCounts(undefined);
const countsOfRange = cached(addUpCounts);

/** @param {Range | undefined} range */
export const countsIn = (range) => (range ? countsOfRange(range) : countsOfAllTime);

/** @type {(among: Track[], event: Event) => Track[]} */
export const tracksOfEvent = (among, event) => among.filter((track) => track.event === event);

export class Selection extends Stacks {
  /**
   * @param {Event} event
   * @param {ThreadGroup[]} threads
   * @param {Range | undefined} range
   */
  constructor(event, threads, range) {
    const wanted = threads.length ? [...new Set(threads.flatMap((group) => group.tracks))] : tracks;
    const selected = tracksOfEvent(wanted, event);
    const { samples, periods } = countsIn(range);
    const self = new Sums(nodes.count);
    for (const { side, firstCount, endCount } of selected) {
      for (let count = firstCount; count < endCount; count++) {
        if (samples[count])
          self.count(columns.countNode[count], side, samples[count], periods[count]);
      }
    }
    super(self);
    this.event = event;
    this.tracks = selected;
    this.range = range;
  }

  /**
   * Adds the samples of some nodes to sums by site.
   * @param {Uint8Array} mask those nodes
   * @param {(node: number) => Sums} sumsOf
   */
  addUpSites(mask, sumsOf) {
    const { countNode, countCells, cellSite } = columns;
    const slices = cellSlicesOf(this.range);
    for (const { side, event, firstCount, endCount } of this.tracks) {
      for (let count = firstCount; count < endCount; count++) {
        if (!mask[countNode[count]]) continue;
        const sums = sumsOf(countNode[count]);
        for (
          let first = countCells[count], site = 0, end;
          first < countCells[count + 1];
          first = end
        ) {
          for (end = first + 1; end < countCells[count + 1] && !cellSite[end];) end++;
          const { samples, period } = addUpCells(first, end, slices, event);
          sums.count((site += cellSite[first]), side, samples, period);
        }
      }
    }
  }
}

export const select = cached(
  (/** @type {ConstructorParameters<typeof Selection>} */ ...choice) => new Selection(...choice),
);

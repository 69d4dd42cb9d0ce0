// The samples of one event, some threads and a range of time. The loops over cells are written out,
// since a page may have a million.
import { nodes, tracks } from "./data.js";
import { columns } from "./format.js";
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

/**
 * A wait that reaches into the range counts as one sample, with the part that lies within.
 * @param {Range | undefined} range
 */
function addUpCounts(range) {
  const { countNode, countCells, cellSlice, cellSamples, cellCarried, cellPeriod } = columns;
  const [from, to] = cellSlicesOf(range);
  const byCount = {
    samples: new Uint32Array(countNode.length),
    periods: new Float64Array(countNode.length),
  };
  const byTrack = new Sums(tracks.length);
  for (const { index, side, event, firstCount, endCount } of tracks) {
    for (let count = firstCount; count < endCount; count++) {
      let samples = 0;
      let period = 0;
      for (let cell = countCells[count], end = countCells[count + 1]; cell < end; cell++) {
        const slice = cellSlice[cell];
        if (slice < from || slice >= to) continue;
        samples += cellSamples[cell] + (slice === from ? cellCarried[cell] : 0);
        period += cellPeriod[cell];
      }
      byCount.samples[count] = samples;
      byCount.periods[count] = period *= event.periodUnit;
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
    const { countNode, countCells, cellSite, cellSlice, cellSamples, cellCarried } = columns;
    const [from, to] = cellSlicesOf(this.range);
    for (const { side, event, firstCount, endCount } of this.tracks) {
      for (let count = firstCount; count < endCount; count++) {
        if (!mask[countNode[count]]) continue;
        const sums = sumsOf(countNode[count]);
        for (let cell = countCells[count], site = 0; cell < countCells[count + 1]; cell++) {
          const slice = cellSlice[cell];
          site += cellSite[cell];
          if (slice < from || slice >= to) continue;
          const samples = cellSamples[cell] + (slice === from ? cellCarried[cell] : 0);
          sums.count(site, side, samples, columns.cellPeriod[cell] * event.periodUnit);
        }
      }
    }
  }
}

export const select = cached(
  (/** @type {ConstructorParameters<typeof Selection>} */ ...choice) => new Selection(...choice),
);

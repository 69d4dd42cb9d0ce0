// Samples and periods, added up for each side of a difference.
import { labels, nodes, SIDES } from "./data.js";

/** @import {Label} from "./data.js" */

/** Sums have two values, samples and period, for each side that the page has. */
const STRIDE = 2 * SIDES.length;
const [FIRST_SIDE] = SIDES;

/** @type {(index: number, side: number) => number} */
const placeOf = (index, side) => STRIDE * index + 2 * (side - FIRST_SIDE);

/** The sums of one thing, such as a box. */
export class Tally {
  samples = [0, 0];
  period = [0, 0];

  /** @type {(sums: Sums, index: number) => Tally} */
  add({ values }, index) {
    for (let side = FIRST_SIDE; side < 2; side++) {
      this.samples[side] += values[placeOf(index, side)];
      this.period[side] += values[placeOf(index, side) + 1];
    }
    return this;
  }

  /** @param {Tally} other */
  plus(other) {
    for (const side of SIDES) {
      this.samples[side] += other.samples[side];
      this.period[side] += other.period[side];
    }
    return this;
  }

  get isEmpty() {
    return !this.samples[0] && !this.samples[1];
  }

  /** @type {(whole: Tally, side: number) => number} */
  shareOf(whole, side) {
    return this.period[side] / (whole.period[side] || 1);
  }

  /**
   * Orders things by heat. Both sides count alike.
   * @param {Tally} whole
   */
  heatIn(whole) {
    return this.shareOf(whole, 0) + this.shareOf(whole, 1);
  }

  /** @param {Tally} whole */
  changeIn(whole) {
    return this.shareOf(whole, 1) - this.shareOf(whole, 0);
  }
}

/** The sums of many things, such as all nodes, by their numbers. */
export class Sums {
  /** @param {number} count */
  constructor(count) {
    this.values = new Float64Array(STRIDE * count);
  }

  /** @type {(index: number, side: number, samples: number, period: number) => void} */
  count(index, side, samples, period) {
    this.values[placeOf(index, side)] += samples;
    this.values[placeOf(index, side) + 1] += period;
  }

  /** @type {(index: number, other: Sums, from: number) => void} */
  add(index, other, from) {
    for (let i = 0; i < STRIDE; i++)
      this.values[STRIDE * index + i] += other.values[STRIDE * from + i];
  }

  /** @param {number} index */
  has(index) {
    return this.values[placeOf(index, FIRST_SIDE)] > 0 || this.values[placeOf(index, 1)] > 0;
  }

  /** @type {(index: number, side: number) => number} */
  period(index, side) {
    return this.values[placeOf(index, side) + 1];
  }

  /** @param {number} index */
  tally(index) {
    return new Tally().add(this, index);
  }
}

/** Some of the profile's samples, by node. */
export class Stacks {
  /** @param {Sums} self those whose stack is the node's */
  constructor(self) {
    this.self = self;
    /** With those of its subtree. */
    this.inclusive = new Sums(nodes.count);
    this.inclusive.values.set(self.values);
    for (let node = nodes.count - 1; node > 0; node--) {
      this.inclusive.add(nodes.parent[node], this.inclusive, node);
    }
    this.total = this.inclusive.tally(0);
  }

  /** By label. As in `perfsym report`, the samples of inlined code are its host's own. */
  selfByLabel() {
    const sums = new Sums(labels.length);
    for (let node = 1; node < nodes.count; node++) {
      if (this.self.has(node)) sums.add(nodes.label[nodes.own[node]], this.self, node);
    }
    return sums;
  }

  totalByLabel() {
    return this.through(labels.length, (node) => nodes.label[node]);
  }

  /**
   * The stacks that hold any of some labels.
   * @param {(label: Label) => boolean} isWanted
   */
  tallyWith(isWanted) {
    return this.through(1, (node) => (isWanted(labels[nodes.label[node]]) ? 0 : -1)).tally(0);
  }

  /**
   * For each key, the stacks that pass through a node that has it. Recursion counts once.
   * @param {number} keys how many there are
   * @param {(node: number) => number} keyOf or -1
   */
  through(keys, keyOf) {
    const sums = new Sums(keys);
    const countedUpTo = new Int32Array(keys);
    for (let node = 1; node < nodes.count; node++) {
      const key = this.inclusive.has(node) ? keyOf(node) : -1;
      if (key < 0 || node < countedUpTo[key]) continue;
      sums.add(key, this.inclusive, node);
      countedUpTo[key] = nodes.end[node];
    }
    return sums;
  }
}

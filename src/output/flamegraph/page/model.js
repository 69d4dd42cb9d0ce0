// The numbers: the stacks that pass the page's filters, as a tree of boxes and as functions.
/* global profile, labels, counts, stackOf */
/* exported View */
"use strict";

/** Samples and period on each side of a difference. Without one, all is on side 1. */
class Tally {
  samples = [0, 0];
  period = [0, 0];

  /** @param {Count} count */
  add({ side, samples, period }) {
    this.samples[side] += samples;
    this.period[side] += period;
  }
}

/** A box sorts its stacks among its children only when they are first drawn. */
class Box {
  depth = 0;
  total = new Tally();
  /** @type {Count[]} */
  counts = [];
  /** @type {Box[] | undefined} */
  #children;
  /** @type {Tint | undefined} */
  #tint;

  /**
   * @param {View} view
   * @param {Box} [parent]
   * @param {Label} [label] the root has none
   */
  constructor(view, parent, label) {
    this.view = view;
    this.parent = parent;
    this.label = label;
    if (parent) this.depth = parent.depth + 1;
  }

  /** @param {Count} count */
  add(count) {
    this.counts.push(count);
    this.total.add(count);
  }

  /** Code that nearly only waits takes the colour of its commonest wait. */
  get tint() {
    if (this.#tint || !this.label?.isCode) return this.#tint ?? this.label?.kind;
    /** @type {Map<Tint, number>} */
    const waits = new Map();
    let waited = 0;
    for (const count of this.counts) {
      const tip = stackOf(count).at(-1);
      if (!tip?.isWait) continue;
      waits.set(tip.kind, (waits.get(tip.kind) ?? 0) + count.period);
      waited += count.period;
    }
    const isWaiting = waited && 100 * waited >= profile.waitingShare * this.total.period[1];
    this.#tint = isWaiting ? [...waits].sort((a, b) => b[1] - a[1])[0][0] : this.label.kind;
    return this.#tint;
  }

  get children() {
    if (this.#children) return this.#children;
    /** @type {Map<Label, Box>} */
    const children = new Map();
    for (const count of this.counts) {
      const stack = stackOf(count);
      const label = stack[this.view.isInverted ? stack.length - 1 - this.depth : this.depth];
      if (!label) continue;
      let child = children.get(label);
      if (!child) children.set(label, (child = new Box(this.view, this, label)));
      child.add(count);
    }
    const { side } = this.view;
    this.#children = [...children.values()]
      .filter((child) => child.total.samples[side])
      .sort((a, b) => b.total.period[side] - a.total.period[side]);
    return this.#children;
  }
}

/** @typedef {{label: Label, self: Tally, total: Tally, lastCount?: Count}} FunctionRow */

class View {
  /**
   * @param {(track: Track) => boolean} accepts
   * @param {boolean} isInverted
   * @param {number} side the one that gives the widths
   */
  constructor(accepts, isInverted, side) {
    this.isInverted = isInverted;
    this.side = side;
    /** @type {Box} */
    this.root = new Box(this);
    for (const count of counts) if (accepts(count.track)) this.root.add(count);
    this.functions = View.#addUpFunctions(this.root.counts);
  }

  /**
   * As in `perfsym report`, the samples of inlined code are its host's own, and a recursive
   * function counts once.
   * @param {Count[]} counts
   */
  static #addUpFunctions(counts) {
    /** @type {(FunctionRow | undefined)[]} */
    const rows = new Array(labels.length);
    for (const count of counts) {
      const stack = stackOf(count);
      const innermost = stack.length - (stack.at(-1)?.isWait ? 2 : 1);
      let isSelf = true;
      for (let depth = innermost; depth >= 0 && stack[depth].isCode; depth--) {
        const label = stack[depth];
        const row = (rows[label.index] ??= { label, self: new Tally(), total: new Tally() });
        if (isSelf && !label.isInlined) row.self.add(count);
        if (row.lastCount !== count) row.total.add(count);
        row.lastCount = count;
        isSelf &&= label.isInlined;
      }
    }
    return rows.filter((row) => row !== undefined);
  }

  /** @param {Tally} tally */
  share(tally, side = this.side) {
    return tally.period[side] / (this.root.total.period[side] || 1);
  }

  /** @param {Tally} tally */
  change(tally) {
    return this.share(tally, 1) - this.share(tally, 0);
  }

  /**
   * The stacks that hold any of these labels.
   * @param {Set<Label>} wanted
   */
  tallyWith(wanted) {
    const tally = new Tally();
    for (const count of this.root.counts) {
      if (stackOf(count).some((label) => wanted.has(label))) tally.add(count);
    }
    return tally;
  }

  /**
   * The function that an inlined one most often ran in, among some stacks.
   * @param {Label} inlined
   * @param {Count[]} among
   */
  hostOf(inlined, among = this.root.counts) {
    /** @type {Map<Label, number>} */
    const hosts = new Map();
    for (const count of among) {
      const stack = stackOf(count);
      let depth = stack.lastIndexOf(inlined);
      while (stack[depth]?.isInlined) depth--;
      if (depth >= 0) hosts.set(stack[depth], (hosts.get(stack[depth]) ?? 0) + count.period);
    }
    return [...hosts].sort((a, b) => b[1] - a[1])[0]?.[0];
  }
}

// The boxes of the graph: the stacks from their roots, their tips or one function, as a tree.
import { labels, nodes, waitTints } from "./data.js";
import { columns, profile } from "./format.js";
import { Tally } from "./sums.js";
import { best, cached, findOrAdd } from "./tools.js";

/** @import {Label} from "./data.js" */
/** @import {Tint} from "./format.js" */
/** @import {Stacks} from "./sums.js" */

/** A box joins the stacks of some nodes, and sorts them among its children when first asked. */
export class Box {
  depth = 0;
  total = new Tally();
  /** @type {number[]} */
  members = [];
  /** @type {number[]} in an inverted tree, each member's next caller */
  callers = [];
  /** @type {Box[] | undefined} */
  #children;
  /** @type {Tint | undefined} */
  #tint;

  /**
   * @param {BoxTree} tree
   * @param {Box | undefined} parent
   * @param {Label | undefined} label the root has none, unless it is a focus
   */
  constructor(tree, parent, label) {
    this.tree = tree;
    this.parent = parent;
    this.label = label;
    if (parent) this.depth = parent.depth + 1;
  }

  /** @type {(member: number, caller: number) => void} */
  add(member, caller) {
    this.members.push(member);
    if (this.tree.isInverted) this.callers.push(caller);
    this.total.add(this.tree.weights, member);
  }

  get period() {
    return this.total.period[this.tree.side];
  }

  /** The labels below the root, down to this box. */
  get path() {
    const path = [];
    for (let /** @type {Box} */ box = this; box.parent && box.label; box = box.parent) {
      path.push(box.label);
    }
    return path.reverse();
  }

  /** Widest first. Those without samples are there too. */
  get children() {
    if (this.#children) return this.#children;
    /** @type {Map<number, Box>} */
    const children = new Map();
    const childFor = (/** @type {number} */ node) =>
      findOrAdd(
        children,
        nodes.label[node],
        () => new Box(this.tree, this, labels[nodes.label[node]]),
      );
    this.members.forEach((member, index) => {
      if (this.tree.isInverted) {
        const caller = this.callers[index];
        if (caller) childFor(caller).add(member, nodes.parent[caller]);
        return;
      }
      for (let node = member + 1; node < nodes.end[member]; node = nodes.end[node]) {
        childFor(node).add(node, 0);
      }
    });
    return (this.#children = [...children.values()].sort((a, b) => b.period - a.period));
  }

  /** Code that nearly only waits takes the colour of its commonest wait. */
  get tint() {
    const { label, tree, members } = this;
    if (this.#tint || !label?.isCode) return this.#tint ?? label?.kind;
    const waits = tree.waitsBefore.map((before) =>
      members.reduce((sum, node) => sum + before[tree.endOf(node)] - before[node], 0),
    );
    const waited = waits.reduce((sum, period) => sum + period, 0);
    const isWaiting = waited && 100 * waited >= profile.waitingShare * this.period;
    return (this.#tint = isWaiting ? waitTints[waits.indexOf(Math.max(...waits))] : label.kind);
  }
}

/**
 * The nodes of a function that are not below another of its own.
 * @param {Label} label
 */
function outermostNodesOf(label) {
  const found = [];
  for (let node = 0; (node = nodes.label.indexOf(label.index, node)) >= 0; node = nodes.end[node]) {
    found.push(node);
  }
  return found;
}

/** The nodes at which stacks end. */
const tipNodes = cached(() => {
  const isTip = new Uint8Array(nodes.count);
  for (const node of columns.countNode) isTip[node] = 1;
  return [...isTip.keys()].filter((node) => isTip[node]);
});

const hasWaits = labels.some(({ wait }) => wait >= 0);

export class BoxTree {
  /**
   * @param {Stacks} stacks
   * @param {Label | undefined} focus
   * @param {boolean} isInverted
   * @param {number} side the one that gives the widths
   */
  constructor(stacks, focus, isInverted, side) {
    this.isInverted = isInverted;
    this.side = side;
    /** Whether a member stands for its own stack alone, and not for its subtree. */
    this.isOfTips = isInverted && !focus;
    this.weights = this.isOfTips ? stacks.self : stacks.inclusive;
    /** For each kind of wait and each node, the period of such waits in all earlier nodes. */
    this.waitsBefore = (hasWaits ? waitTints : []).map((_, wait) => {
      const sums = new Float64Array(nodes.count + 1);
      for (let node = 1; node < nodes.count; node++) {
        const isWait = nodes.threadState[node] === wait + 1;
        sums[node + 1] = sums[node] + (isWait ? stacks.self.period(node, side) : 0);
      }
      return sums;
    });

    /** @type {Box} */
    this.root = new Box(this, undefined, focus);
    if (focus) for (const node of outermostNodesOf(focus)) this.root.add(node, nodes.parent[node]);
    else for (const node of isInverted ? tipNodes() : [0]) this.root.add(node, node);
  }

  /** @param {number} member */
  endOf(member) {
    return this.isOfTips ? member + 1 : nodes.end[member];
  }

  /**
   * A path that no stack takes leads to an empty box.
   * @param {Label[]} path
   */
  boxAt(path) {
    return path.reduce(
      (box, label) =>
        box.children.find((child) => child.label === label) ?? new Box(this, box, label),
      this.root,
    );
  }

  /**
   * Marks the nodes whose stacks a box holds.
   * @param {Box} box
   */
  maskOf(box) {
    const mask = new Uint8Array(nodes.count);
    for (const member of box.members) mask.fill(1, member, this.endOf(member));
    return mask;
  }

  /**
   * The box of a function's heaviest node among some stacks, however thin it is.
   * @param {Label} label
   * @param {Stacks} among
   */
  boxOf(label, among) {
    const node = best(outermostNodesOf(label), (each) => among.inclusive.period(each, this.side));
    if (node === undefined) return undefined;
    /** @type {(inner: number, outer: number) => Label[]} without `outer` */
    const labelsUp = (inner, outer) => {
      const path = [];
      for (; inner > outer; inner = nodes.parent[inner]) path.push(labels[nodes.label[inner]]);
      return path;
    };
    const { members } = this.root;
    if (!this.isInverted) {
      const top = members.find((member) => member <= node && node < nodes.end[member]);
      return top === undefined ? undefined : this.boxAt(labelsUp(node, top).reverse());
    }
    const weights = this.isOfTips ? among.self : among.inclusive;
    const below = members.filter((member) => node <= member && member < nodes.end[node]);
    const tip = best(below, (member) => weights.period(member, this.side));
    if (tip === undefined) return undefined;
    return this.boxAt(labelsUp(this.isOfTips ? tip : nodes.parent[tip], nodes.parent[node]));
  }
}

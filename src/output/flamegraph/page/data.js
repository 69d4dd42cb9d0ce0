// The profile in the form that the page works on: labels, tracks, and the tree of stacks.
import { columns, profile } from "./format.js";
import { best, groupsOf, uniqueKey } from "./tools.js";

/** @import {Event, Listing, Tint} from "./format.js" */

/**
 * @typedef {object} Label
 * @property {number} index
 * @property {string} name
 * @property {string} distinction what tells it from other labels of its name, or ""
 * @property {string} key its name in the page's address
 * @property {string} object
 * @property {Tint} kind
 * @property {boolean} isCode false for a thread's name, a mark in place of callers, or a wait
 * @property {number} wait its kind's place in `waitTints`, or -1
 * @property {boolean} isInlined
 * @property {Part[]} parts
 *
 * @typedef {object} Part
 * @property {Label} label
 * @property {number} firstSite
 * @property {number} endSite
 * @property {number} recording
 * @property {boolean} [isShared]
 * @property {string} title
 * @property {string} symbol
 * @property {string} [problem]
 * @property {Listing} [listing]
 *
 * @typedef {object} Track the samples of one event in one thread
 * @property {number} index
 * @property {Event} event
 * @property {number} recording
 * @property {number} side 0 is the baseline of a difference. All else is on side 1
 * @property {string} program
 * @property {number} pid
 * @property {number} processBorn
 * @property {string} comm
 * @property {number} tid
 * @property {number} born
 * @property {number} firstCount
 * @property {number} endCount
 */

export const SIDES = profile.isDiff ? [0, 1] : [1];
export const SIDE_NAMES = ["Before", "After"];
export const waitTints = profile.waits.map((kind) => profile.kinds[kind]);

/** @type {Map<string, Label>} */
export const labelsByKey = new Map();

export const labels = profile.labels.map(([name, object, kind, ...parts], index) => {
  /** @type {Label} */
  const label = {
    index,
    name,
    distinction: "",
    key: "",
    object,
    kind: profile.kinds[kind],
    isCode: object !== "",
    wait: profile.waits.indexOf(kind),
    isInlined: profile.kinds[kind].name === "inlined",
    parts: [],
  };
  let site = 0;
  label.parts = parts.map(({ sites = 1, problem, ...rest }) => ({
    ...{ label, recording: 0, title: name, symbol: name, ...rest },
    firstSite: site,
    endSite: (site += sites),
    problem: problem === undefined ? undefined : profile.problems[problem],
  }));
  return label;
});

/** @type {((label: Label) => string)[]} */
const DISTINCTIONS = [
  ({ name, parts }) => (parts.length === 1 ? parts[0].title.replace(name, "") : ""),
  ({ object }) => object,
  ({ parts }) => parts[0]?.symbol ?? "",
];

/** @param {Label} label */
const plainKeyOf = ({ name, kind, isCode, isInlined }) =>
  isCode && !isInlined ? name : `${name}~${kind.name}`;

// Overloads and static functions are told apart by what they are, and not by their order.
for (const namesakes of groupsOf(labels, plainKeyOf)) {
  const varietyOf = (/** @type {(label: Label) => string} */ distinctionOf) =>
    new Set(namesakes.map(distinctionOf)).size - 1;
  const distinctionOf = namesakes.length > 1 ? best(DISTINCTIONS, varietyOf) : undefined;
  for (const label of namesakes) {
    label.distinction = distinctionOf?.(label) ?? "";
    label.key = uniqueKey(
      labelsByKey,
      plainKeyOf(label) + (distinctionOf ? `~${label.distinction}` : ""),
    );
    labelsByKey.set(label.key, label);
  }
}

/** @type {Track[]} */
export const tracks = profile.tracks.map(
  ([event, recording, program, pid, processBorn, comm, tid, born], index) => ({
    ...{ index, recording, program, pid, processBorn, comm, tid, born },
    event: profile.events[event],
    side: profile.isDiff ? recording : 1,
    firstCount: columns.trackCounts[index],
    endCount: columns.trackCounts[index + 1],
  }),
);

/** Nodes are numbered depth first from the root, 0, so a subtree is a range of numbers. */
function buildNodes() {
  const count = columns.nodeDepth.length + 1;
  const label = new Int32Array(count).fill(-1);
  const parent = new Int32Array(count);
  const end = new Int32Array(count);
  /** The node of the function whose own samples a stack's are: past waits and inlined calls. */
  const own = new Int32Array(count);
  /** 0 for running, or else one more than the kind of wait. */
  const threadState = new Uint8Array(count);
  const path = [0];
  for (let node = 1; node < count; node++) {
    const depth = columns.nodeDepth[node - 1];
    const { index, wait, isInlined } = labels[columns.nodeLabel[node - 1]];
    label[node] = index;
    parent[node] = path[depth - 1];
    own[node] = depth > 1 && (wait >= 0 || isInlined) ? own[parent[node]] : node;
    threadState[node] = wait + 1;
    path[depth] = node;
  }
  for (let node = count - 1; node >= 0; node--) {
    end[node] ||= node + 1;
    end[parent[node]] ||= end[node];
  }
  return { count, label, parent, end, own, threadState };
}

export const nodes = buildNodes();

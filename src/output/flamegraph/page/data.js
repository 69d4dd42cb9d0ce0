// The profile, as page.c and listings.c write it. The page's scripts share one scope.
/* exported profile, labels, counts, stackOf */
"use strict";

/**
 * @typedef {{name: string, hue: number, saturation: number}} Tint
 * @typedef {{comm: string, tid: number, born: number, event: number, recording: number}} Track
 *
 * @typedef {object} Instruction
 * @property {number} index in its function; those in between were left out
 * @property {string} address
 * @property {string} text
 * @property {number} [target] the index that it jumps to
 * @property {number} [callee] the label that it calls
 * @property {[event: number, samples: number, period: number][]} [weights]
 * @property {string} [file] where it changes, as do the next two
 * @property {number} [line]
 * @property {string} [source]
 * @property {string} [withheld] why the source's text is not shown
 * @property {string} [type] and field of what it reads or writes
 * @property {string} [version] of code that the kernel patched between samples, in words
 *
 * @typedef {object} Listing
 * @property {number} label
 * @property {number} recording
 * @property {string} [problem] why it has none of the rest
 * @property {?string} origin the file that holds its code
 * @property {boolean} isCurrent
 * @property {number} length
 * @property {Instruction[]} instructions
 *
 * @typedef {object} Profile
 * @property {string} title
 * @property {boolean} isDiff
 * @property {number} event the one to show first
 * @property {Tint[]} kinds
 * @property {number[]} waits the kinds of the labels that end the stack of a wait
 * @property {number} waitingShare the percentage of waits from which code takes their colour
 * @property {Tint} grown
 * @property {Tint} shrunk
 * @property {{path: string, host: ?string, release: ?string, lost: number}[]} recordings
 * @property {{name: string, isClock: boolean, unit: ?string, samples: number}[]} events
 * @property {[name: string, object: string, kind: number][]} labels
 * @property {Track[]} tracks
 * @property {number[]} nodes for each node from 1: how far back its parent is, and its label
 * @property {number[]} counts for each: its track, node, samples, and period in `periodUnit`s
 * @property {number} periodUnit
 * @property {Listing[]} listings
 * @property {{stacks: number, samples: number, listings: number}} leftOut
 */

/**
 * @typedef {object} Label
 * @property {number} index
 * @property {string} name
 * @property {string} object
 * @property {Tint} kind
 * @property {boolean} isCode false for a thread's name, a mark in place of callers, or a wait
 * @property {boolean} isWait
 * @property {boolean} isInlined
 * @property {Listing} [listing]
 *
 * @typedef {{track: Track, side: number, node: number, samples: number, period: number}} Count
 */

/** @type {Profile} */
const profile = JSON.parse(document.getElementById("profile")?.textContent ?? "");

/** @type {Label[]} */
const labels = profile.labels.map(([name, object, kind], index) => ({
  index,
  name,
  object,
  kind: profile.kinds[kind],
  isCode: object !== "",
  isWait: profile.waits.includes(kind),
  isInlined: profile.kinds[kind].name === "inlined",
}));

for (const listing of profile.listings) labels[listing.label].listing = listing;

/** @type {Count[]} */
const counts = Array.from({ length: profile.counts.length / 4 }, (_, index) => ({
  track: profile.tracks[profile.counts[4 * index]],
  side: profile.isDiff ? profile.tracks[profile.counts[4 * index]].recording : 1,
  node: profile.counts[4 * index + 1],
  samples: profile.counts[4 * index + 2],
  period: profile.counts[4 * index + 3] * profile.periodUnit,
}));

/** @type {Label[][]} */
const knownStacks = new Array(profile.nodes.length / 2 + 1);

/**
 * Outermost first. Callers must not change it.
 * @param {Count} count
 */
function stackOf(count) {
  if (!knownStacks[count.node]) {
    const stack = [];
    for (let node = count.node; node; node -= profile.nodes[2 * node - 2]) {
      stack.push(labels[profile.nodes[2 * node - 1]]);
    }
    knownStacks[count.node] = stack.reverse();
  }
  return knownStacks[count.node];
}

// The profile, as page.c, listing.c and columns.c write it.

/**
 * @typedef {{name: string, hue: number, saturation: number}} Tint
 *
 * @typedef {object} Event
 * @property {string} name
 * @property {boolean} isClock
 * @property {?string} unit
 * @property {number} samples
 * @property {number} periodUnit by which its cells' periods were divided
 *
 * @typedef {object} Recording
 * @property {string} path
 * @property {?string} host
 * @property {?string} release
 * @property {string} callGraph how its stacks were captured
 * @property {boolean} isPipe
 * @property {number} lost
 *
 * @typedef {object} Details of an instruction
 * @property {number} [target] the index that it jumps to
 * @property {number} [callee] the label that it calls
 * @property {number} [part] of that label, if not 0
 * @property {string} [type] and field of what it reads or writes
 * @property {string} [version] of code that the kernel patched between samples, in words
 *
 * Instructions that are far from any sample may be left out. Without a line, `position` is -1.
 * @typedef {[index: number, offset: number, text: string, position: number,
 *     details?: Details]} Instruction
 * @typedef {[file: number, line: number, inlined?: string, caller?: number]} Position
 * @typedef {{path: string, lines: [number, string][], withheld?: string}} SourceFile
 *
 * @typedef {object} Listing
 * @property {?string} origin the file that holds its code
 * @property {boolean} isCurrent
 * @property {string} start its address
 * @property {number} length in instructions
 * @property {Instruction[]} instructions
 * @property {number[]} sites the index of the instruction of each
 * @property {Position[]} positions
 * @property {SourceFile[]} files
 *
 * @typedef {object} StoredPart one function's code behind a label; see parts.h
 * @property {number} [sites] how many, if not 1
 * @property {number} [recording] the last that has it, if not 0
 * @property {boolean} [isShared] by several recordings
 * @property {string} [title] with its parameters, if it has namesakes
 * @property {string} [symbol] for `annotate`, if not the label's name
 * @property {number} [problem] why it has no code
 * @property {Listing} [listing]
 *
 * @typedef {object} Profile
 * @property {string} title
 * @property {boolean} isDiff
 * @property {number} event the one to show first
 * @property {string[]} annotateFlags
 * @property {Tint[]} kinds
 * @property {number[]} waits the kinds of the labels that end the stack of a wait
 * @property {number} waitingShare the percentage of waits from which code takes their colour
 * @property {Tint} grown
 * @property {Tint} shrunk
 * @property {Recording[]} recordings
 * @property {Event[]} events
 * @property {[event: number, recording: number, program: string, pid: number, processBorn: number,
 *     comm: string, tid: number, born: number][]} tracks
 * @property {[name: string, object: string, kind: number, ...parts: StoredPart[]][]} labels
 * @property {string[]} problems
 * @property {[event: number, label: number, before: number, after: number, low: number,
 *     high: ?number, name: string][]} verdicts of `diff`; the label of a total is -1
 * @property {string[]} doubts about those verdicts
 * @property {{stacks: number, samples: number, listings: number, isPrivate: boolean}} leftOut
 * @property {{width: number, first: number, count: number}} slices of time, in nanoseconds
 * @property {string[]} columns
 */

/** @type {Profile} */
export const profile = JSON.parse(document.getElementById("profile")?.textContent ?? "");

/** @param {string} column deflated, in base64 */
async function inflate(column) {
  const text = atob(column);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * @template {Float64Array | Uint32Array} Numbers
 * @param {Uint8Array} bytes
 * @param {new (length: number) => Numbers} type
 */
function varintsIn(bytes, type) {
  let count = 0;
  for (let i = 0; i < bytes.length; i++) count += 1 - (bytes[i] >> 7);
  const numbers = new type(count);
  for (let i = 0, place = 0; place < count; place++) {
    let number = bytes[i] & 127;
    for (let scale = 128; bytes[i++] >= 128; scale *= 128) number += (bytes[i] & 127) * scale;
    numbers[place] = number;
  }
  return numbers;
}

/** @param {Uint8Array} bytes */
const integersIn = (bytes) => varintsIn(bytes, Uint32Array);

/** @param {Uint8Array} bytes of the differences between them, with the sign in the lowest bit */
function seriesIn(bytes) {
  const values = integersIn(bytes);
  for (let i = 0, value = 0; i < values.length; i++) {
    values[i] = value += (values[i] >>> 1) ^ -(values[i] & 1);
  }
  return values;
}

/**
 * Returns where some runs start, and where the last one ends.
 * @param {Uint8Array} bytes of their lengths
 */
function boundsIn(bytes) {
  const lengths = integersIn(bytes);
  const bounds = new Uint32Array(lengths.length + 1);
  for (let i = 0; i < lengths.length; i++) bounds[i + 1] = bounds[i] + lengths[i];
  return bounds;
}

const inflated = await Promise.all(profile.columns.splice(0).map(inflate));

/**
 * A node is a stack, and a count is the samples of one track and node. A cell is those of a count
 * that have one site and one slice of time.
 */
export const columns = {
  nodeDepth: seriesIn(inflated[0]), // depth first, without the root
  nodeLabel: integersIn(inflated[1]),
  trackCounts: boundsIn(inflated[2]),
  countNode: seriesIn(inflated[3]),
  countCells: boundsIn(inflated[4]),
  cellSite: integersIn(inflated[5]), // less that of the count's previous cell
  cellSlice: seriesIn(inflated[6]), // from 1, or 0 if it has no time
  cellSamples: integersIn(inflated[7]),
  cellOpen: integersIn(inflated[8]), // waits that go on, through any slices, to the next cell
  cellPeriod: varintsIn(inflated[9], Float64Array),
};

// Finds the functions that a query means. It is text or a pattern, and never both.
import { labels } from "./data.js";
import { showAgain } from "./state.js";
import { cached } from "./tools.js";

/** @import {Label} from "./data.js" */

/**
 * @typedef {object} Matches
 * @property {Set<Label>} labels
 * @property {Label} [other] what has the text, if no function has
 * @property {boolean} [isPattern]
 * @property {boolean} [isPending]
 * @property {string} [problem]
 */

const PATTERN_PATIENCE_MS = 1500;

const functionLabels = labels.filter(({ isCode }) => isCode);
const lowerCaseNames = cached(() => labels.map(({ name }) => name.toLowerCase()));

/** A pattern may take for ever, and only a worker can be stopped. This is all of its script. */
function serveMatches() {
  /** @type {string[]} */
  let names = [];
  onmessage = ({ data }) => {
    if (Array.isArray(data)) return void (names = data);
    postMessage("begun");
    try {
      postMessage(names.flatMap((name, index) => (data.test(name) ? [index] : [])));
    } catch {
      postMessage("failed");
    }
  };
}

/** @type {Worker | undefined} one that is not at work */
let idleWorker;
let stopWorker = () => {};
/** @type {{query: string, matches: Matches} | undefined} */
let latestSearch;

function startWorker() {
  const worker = new Worker(URL.createObjectURL(new Blob([`(${serveMatches})()`])));
  worker.postMessage(functionLabels.map(({ name }) => name));
  return worker;
}

/** @type {(pattern: RegExp, finish: (matches: Matches) => void) => void} */
function matchApart(pattern, finish) {
  const worker = idleWorker ?? startWorker();
  /** @type {number | undefined} */
  let timer;
  const giveUp = () => {
    stopWorker();
    const problem = "This pattern takes too long. Avoid nested repeats, as in (a+)+.";
    finish({ labels: new Set(), problem });
  };
  idleWorker = undefined;
  stopWorker = () => {
    clearTimeout(timer);
    worker.onmessage = null;
    if (worker !== idleWorker) worker.terminate();
  };
  worker.onerror = giveUp;
  worker.onmessage = ({ data }) => {
    if (data === "begun") return void (timer = setTimeout(giveUp, PATTERN_PATIENCE_MS));
    if (data === "failed") return giveUp();
    idleWorker = worker;
    stopWorker();
    const found = data.map((/** @type {number} */ index) => functionLabels[index]);
    finish({ labels: new Set(found), isPattern: true });
  };
  worker.postMessage(pattern);
}

/** Whether a query could be a pattern. "[unknown]" and "operator()" are names, even absent ones. */
function looksLikePattern(/** @type {string} */ query) {
  return /[\\^$.|?*+()[\]{}]/.test(query) && !/^\[[^\]]*\]$|operator(\(\)|\[\])$/.test(query);
}

/** @type {(query: string) => Matches} */
function startSearch(query) {
  const slashed = /^\/(.+)\/$/.exec(query)?.[1];
  const text = query.toLowerCase();
  const holders = labels.filter(({ index }) => lowerCaseNames()[index].includes(text));
  if (!slashed && (holders.length || !looksLikePattern(query))) {
    const found = new Set(holders.filter(({ isCode }) => isCode));
    return { labels: found, other: found.size ? undefined : holders[0] };
  }
  try {
    matchApart(new RegExp(slashed ?? query, "i"), (matches) => {
      latestSearch = { query, matches };
      showAgain();
    });
    return { labels: new Set(), isPending: true };
  } catch (error) {
    const reason = String(error).split(": ").at(-1)?.toLowerCase();
    return {
      labels: new Set(),
      problem: `No name has this text, and it is no pattern: ${reason}.`,
    };
  }
}

/** @param {string} typed */
export function matchesOf(typed) {
  const query = typed.trim();
  if (query !== latestSearch?.query) {
    stopWorker();
    latestSearch = query ? { query, matches: startSearch(query) } : undefined;
  }
  return latestSearch?.matches;
}

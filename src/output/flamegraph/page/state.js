// The one state of the page. All that is shown follows from it, and the address mirrors it.
import { addressOf, stateAt } from "./address.js";

/** @import {State} from "./address.js" */
/** @import {Label} from "./data.js" */

/** Browsers allow some hundred changes of the address in ten seconds, and a held key makes more. */
const PROMPT_REWRITES = 40;
const REWRITE_WINDOW_MS = 10_000;

/** @type {Readonly<State>} */
export let state = stateAt(location.hash);

let showState = () => {};
/** @type {string | undefined} */
let lastGesture;
/** @type {number | undefined} */
let lateRewrite;
let recentRewrites = 0;

/** @param {() => void} show is called now, and after every change */
export function watchState(show) {
  showState = show;
  show();
}

/** Shows the same state again, since something that was awaited has come. */
export function showAgain() {
  showState();
}

function rewriteAddress() {
  clearTimeout(lateRewrite);
  lateRewrite = undefined;
  history.replaceState(null, "", addressOf(state));
  recentRewrites++;
  setTimeout(() => recentRewrites--, REWRITE_WINDOW_MS);
}

/**
 * Changes the state within the current step.
 * @param {Partial<State>} changes
 */
export function amend(changes) {
  state = { ...state, ...changes, strays: [] };
  if (recentRewrites < PROMPT_REWRITES) rewriteAddress();
  else lateRewrite ??= setTimeout(rewriteAddress, REWRITE_WINDOW_MS / PROMPT_REWRITES);
  showState();
}

/**
 * Changes the state in a step that Back undoes.
 * @param {Partial<State>} changes
 * @param {string} [gesture] changes in a row that have the same one, such as typing, are one step
 */
export function step(changes, gesture) {
  if (gesture && gesture === lastGesture) return amend(changes);
  const next = { ...state, ...changes, strays: [] };
  if (addressOf(next) === addressOf(state)) return;
  if (lateRewrite !== undefined) rewriteAddress();
  history.pushState(null, "", addressOf(next));
  lastGesture = gesture;
  state = next;
  showState();
}

/**
 * The changes that choose a function.
 * @param {Label} chosen
 */
export const choosing = (chosen) => ({ chosen, part: undefined, at: undefined });

/** Equal members stay the same objects, so that what depends on them alone is not drawn anew. */
function followAddress() {
  const next = stateAt(location.hash);
  const isSame = (/** @type {Partial<State>} */ old) =>
    addressOf({ ...next, ...old }) === addressOf(next);
  const { threads, range, zoom } = state;
  state = Object.assign(next, ...[{ threads }, { range }, { zoom }].filter(isSame));
  clearTimeout(lateRewrite);
  lastGesture = lateRewrite = undefined;
  showState();
}

addEventListener("popstate", followAddress);

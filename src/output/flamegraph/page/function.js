// The pane of the chosen function: its name, its code or its calls, and the way to focus on it.
import { focusCalls, showCalls } from "./calls.js";
import { focusCode, showCode } from "./code.js";
import { byId, nameOf } from "./dom.js";
import { state, step } from "./state.js";

/** @import {Label} from "./data.js" */
/** @import {View} from "./view.js" */

const focusButton = byId("focus", HTMLButtonElement);
const callsButton = byId("show-calls", HTMLButtonElement);

/** @type {Label | undefined} */
let shownFunction;

export function toggleFocus() {
  const focus = shownFunction === state.focus ? undefined : shownFunction;
  if (shownFunction) step({ focus, chosen: shownFunction, zoom: [] });
}

export function toggleCalls() {
  step({ showsCalls: !state.showsCalls });
}

/** Gives the keyboard's focus to what is shown. */
export const enterFunction = () => (state.showsCalls ? focusCalls() : focusCode());

focusButton.addEventListener("click", toggleFocus);
callsButton.addEventListener("click", toggleCalls);

/** @param {View} view */
export function showFunction(view) {
  const { chosen } = view;
  shownFunction = chosen;
  byId("function", HTMLElement).hidden = !chosen;
  if (!chosen) return;
  const [name, facts] = [byId("function-name", HTMLElement), byId("function-facts", HTMLElement)];
  name.replaceChildren(...nameOf(chosen));
  name.title = name.textContent;
  focusButton.ariaPressed = String(chosen === state.focus);
  callsButton.ariaPressed = String(state.showsCalls);
  byId("code", HTMLElement).hidden = state.showsCalls;
  byId("calls", HTMLElement).hidden = !state.showsCalls;
  facts.title = facts.textContent = (state.showsCalls ? showCalls : showCode)(view, chosen);
}

// The controls in the header, the keys, and the divider. They only read and change the state.
import { byId, setText } from "./dom.js";
import { profile } from "./format.js";
import { toggleCalls, toggleFocus } from "./function.js";
import { openPicker } from "./picker.js";
import { narrowings, threadsInWords } from "./scope.js";
import { showAgain, state, step } from "./state.js";
import { functionList } from "./table.js";

const searchField = byId("search", HTMLInputElement);
const eventMenu = byId("event", HTMLSelectElement);
const sideMenu = byId("side", HTMLSelectElement);
const onlyMenu = byId("only", HTMLSelectElement);
const threadButton = byId("thread", HTMLButtonElement);
const invertButton = byId("invert", HTMLButtonElement);
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const invert = () => step({ isInverted: !state.isInverted, zoom: [] });
const showKeys = () => byId("keys", HTMLDialogElement).showModal();

/** @param {boolean} [dark] else the other one */
function setTheme(dark) {
  document.documentElement.classList.toggle("dark", dark);
  showAgain();
}

function widen() {
  const [, undo] = narrowings().at(-1) ?? [];
  const isSearching = document.activeElement === searchField;
  const isZoomed = state.zoom.length > 0;
  if (isSearching || (state.search && !isZoomed)) step({ search: "" });
  else if (undo) step(undo);
  if (isSearching) functionList.focus();
}

/** @type {Record<string, (() => void) | undefined>} */
const KEY_ACTIONS = {
  "/": () => searchField.select(),
  "?": showKeys,
  c: toggleCalls,
  f: toggleFocus,
  i: invert,
  l: () => functionList.focus(),
  t: openPicker,
};

/** @param {KeyboardEvent} event */
function actionOf({ key, target, ctrlKey, metaKey, altKey }) {
  if (document.querySelector("dialog[open]") || altKey) return undefined;
  // The browser's own search would find only the rows in sight.
  if (ctrlKey || metaKey) return key === "f" ? KEY_ACTIONS["/"] : undefined;
  if (key === "Escape") return widen;
  if (target === searchField)
    return key === "Enter" || key === "ArrowDown" ? KEY_ACTIONS.l : undefined;
  return target instanceof HTMLSelectElement ? undefined : KEY_ACTIONS[key];
}

function letDividerBeDragged() {
  const divider = byId("divider", HTMLElement);
  const pane = byId("graph", HTMLElement);
  divider.addEventListener("pointerdown", ({ target, pointerId }) => {
    if (target instanceof Element && !target.closest("button"))
      divider.setPointerCapture(pointerId);
  });
  divider.addEventListener("pointermove", ({ pointerId, clientY }) => {
    if (!divider.hasPointerCapture(pointerId)) return;
    const height = clientY - pane.getBoundingClientRect().top - divider.offsetHeight / 2;
    pane.style.flex = `0 1 ${height}px`;
  });
}

export function setUpControls() {
  profile.events.forEach(({ name, samples }, index) => {
    if (samples) eventMenu.add(new Option(name, String(index)));
  });
  eventMenu.hidden = eventMenu.length < 2;
  sideMenu.hidden = onlyMenu.hidden = !profile.isDiff;
  document.documentElement.classList.toggle("diff", profile.isDiff);
  document.documentElement.classList.toggle("dark", prefersDark.matches);

  searchField.addEventListener("input", () => step({ search: searchField.value }, "search"));
  eventMenu.addEventListener("change", () =>
    step({ event: profile.events[Number(eventMenu.value)], zoom: [] }),
  );
  sideMenu.addEventListener("change", () => step({ side: Number(sideMenu.value) }));
  onlyMenu.addEventListener("change", () => step({ only: onlyMenu.value }));
  threadButton.addEventListener("click", openPicker);
  invertButton.addEventListener("click", invert);
  byId("help", HTMLElement).addEventListener("click", showKeys);
  byId("theme", HTMLElement).addEventListener("click", () => setTheme());
  prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
  for (const dialog of document.querySelectorAll("dialog")) {
    // A click on the backdrop has the dialog itself as its target.
    dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  }
  document.addEventListener("keydown", (event) => {
    const action = actionOf(event);
    if (action) event.preventDefault();
    if (!event.repeat) action?.();
  });
  letDividerBeDragged();
}

export function showControls() {
  if (searchField.value !== state.search) searchField.value = state.search;
  eventMenu.value = String(profile.events.indexOf(state.event));
  sideMenu.value = String(state.side);
  onlyMenu.value = state.only;
  setText(threadButton, threadsInWords());
  invertButton.ariaPressed = String(state.isInverted);
}

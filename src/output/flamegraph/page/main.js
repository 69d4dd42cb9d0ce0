// Ties the controls to the graph, the table and the listing.
/* global profile, labels, counts, View, Graph, FunctionTable, CodePane */
/* global byId, make, swatch, percent, plural, amount */
"use strict";

const search = byId("search", HTMLInputElement);
const eventMenu = byId("event", HTMLSelectElement);
const threadMenu = byId("thread", HTMLSelectElement);
const sideMenu = byId("side", HTMLSelectElement);
const invertButton = byId("invert", HTMLButtonElement);
const resetButton = byId("reset", HTMLButtonElement);

/** @type {((track: Track) => boolean)[]} what each item of the thread menu accepts */
const threadFilters = [];

function fillEventMenu() {
  profile.events.forEach(({ name, samples }, index) => {
    if (samples) eventMenu.add(new Option(name, String(index), false, index === profile.event));
  });
  eventMenu.hidden = eventMenu.length < 2;
}

/**
 * Equal for the tracks of one thread. A tid alone may be used again, or be in several recordings.
 * @param {Track} track
 */
const threadOf = ({ tid, born, recording }) => `${tid} ${born} ${recording}`;

/** Each name, busiest first, and under it the threads that had that name. */
function fillThreadMenu() {
  /** @type {Map<string, {samples: number, threads: Map<string, number>}>} */
  const names = new Map();
  for (const { track, samples } of counts) {
    const name = names.get(track.comm) ?? { samples: 0, threads: new Map() };
    name.samples += samples;
    const thread = threadOf(track);
    name.threads.set(thread, (name.threads.get(thread) ?? 0) + samples);
    names.set(track.comm, name);
  }
  const groups = [...names].sort((a, b) => b[1].samples - a[1].samples);
  const byName = Object.assign(make("optgroup", ""), { label: "By name" });
  const byThread = Object.assign(make("optgroup", ""), { label: "By thread" });

  /** @type {(text: string, accepts: (track: Track) => boolean) => HTMLOptionElement} */
  const item = (text, accepts) => new Option(text, String(threadFilters.push(accepts) - 1));
  threadMenu.append(item("All threads", () => true), byName);
  for (const [comm, { threads }] of groups) {
    byName.append(item(comm, (track) => track.comm === comm));
    for (const [thread] of [...threads].sort((a, b) => b[1] - a[1])) {
      const text = `${comm} ${parseInt(thread)}`;
      byThread.append(item(text, (track) => track.comm === comm && threadOf(track) === thread));
    }
  }
  // Two runs have no tids in common.
  if (!profile.isDiff) threadMenu.append(byThread);
}

function currentView() {
  const event = Number(eventMenu.value);
  const accepts = threadFilters[Number(threadMenu.value)];
  const isInverted = invertButton.ariaPressed === "true";
  return new View((track) => track.event === event && accepts(track), isInverted, +sideMenu.value);
}

fillEventMenu();
fillThreadMenu();

let view = currentView();
const graph = new Graph(view, chooseBox);
const table = new FunctionTable(view, chooseFunction);
const code = new CodePane(chooseFunction);

/**
 * @param {Label | undefined} label
 * @param {Count[]} [stacks] those in which it was chosen
 */
function chooseFunction(label, stacks) {
  const host = label?.isInlined ? view.hostOf(label, stacks) : undefined;
  graph.selected = label;
  graph.draw();
  table.select(label);
  code.show(host ?? label, Number(eventMenu.value), host && label);
}

/** @param {Box} box */
function chooseBox(box) {
  zoom(box);
  if (box.label?.isCode) chooseFunction(box.label, box.counts);
}

/** @param {Box} box */
function zoom(box) {
  graph.zoom(box);
  resetButton.disabled = !box.label;
  byId("zoomed", HTMLElement).textContent = box.label
    ? `${percent(view.share(box.total))} in ${box.label.name}`
    : "Click a box to zoom";
}

/** The query is looked for as it is, and as a regular expression if it is one. */
function applySearch() {
  const query = search.value;
  const lowerCase = query.toLowerCase();
  let pattern = /$./;
  try {
    pattern = new RegExp(query, "i");
  } catch {
    // Names such as "operator[](" are no expressions.
  }
  const isMatch = (/** @type {Label} */ { name }) =>
    name.toLowerCase().includes(lowerCase) || pattern.test(name);
  graph.matches = query ? new Set(labels.filter(isMatch)) : undefined;
  graph.draw();
  table.show(view, graph.matches);
  byId("matched", HTMLElement).textContent = graph.matches
    ? `${percent(view.share(view.tallyWith(graph.matches)))} matched`
    : "";
}

function showSummary() {
  const { samples, period } = view.root.total;
  const hosts = new Set(profile.recordings.map(({ host }) => host).filter(Boolean));
  const { release } = profile.recordings[0];
  byId("summary", HTMLElement).textContent = [
    (profile.isDiff ? `${samples[0].toLocaleString("en")} → ` : "") +
      `${plural(samples[1], "sample")} of ${graph.event.name}`,
    (profile.isDiff ? `${amount(period[0], graph.event)} → ` : "") + amount(period[1], graph.event),
    hosts.size > 2 ? plural(hosts.size, "host") : [...hosts].join(", "),
    profile.recordings.length === 1 && release && `Linux ${release}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function showLegend() {
  const used = new Set(labels.map(({ kind }) => kind));
  const tints = profile.isDiff
    ? [profile.grown, profile.shrunk]
    : profile.kinds.filter((kind) => used.has(kind));
  byId("legend", HTMLElement).replaceChildren(
    ...tints.map((tint) => make("li", "", swatch(tint), tint.name)),
  );
}

function showNotes() {
  const { stacks, samples, listings } = profile.leftOut;
  const lost = profile.recordings.reduce((sum, recording) => sum + recording.lost, 0);
  const parts = [
    stacks &&
      `the callers of ${plural(stacks, "rare stack")} (${plural(samples, "sample")}), ` +
        "so Total is a lower bound (--max-boxes)",
    listings && `the code of ${plural(listings, "function")} (--max-listings)`,
  ].filter(Boolean);
  byId("notes", HTMLElement).textContent =
    (parts.length ? `Left out to keep this page small: ${parts.join("; ")}. ` : "") +
    (lost ? `Lost while recording: ${plural(lost, "sample")}.` : "");
}

function showView() {
  graph.event = profile.events[Number(eventMenu.value)];
  zoom(view.root);
  applySearch();
  showSummary();
  chooseFunction(graph.selected);
}

function refresh() {
  view = currentView();
  showView();
}

function invert() {
  invertButton.ariaPressed = String(invertButton.ariaPressed !== "true");
  refresh();
}

/** @param {boolean} [dark] else the other one */
function setTheme(dark) {
  document.documentElement.classList.toggle("dark", dark);
  showLegend();
  table.sort();
  chooseFunction(graph.selected);
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  if (event.key === "Escape") {
    if (document.activeElement !== search && graph.focus !== view.root) return zoom(view.root);
    search.value = "";
    search.blur();
    return applySearch();
  }
  const isTyping = event.target === search || event.target instanceof HTMLSelectElement;
  const isModified = event.ctrlKey || event.metaKey || event.altKey;
  if (isModified ? event.key === "f" && !event.altKey : event.key === "/" && !isTyping) {
    event.preventDefault();
    search.select();
  } else if (event.key === "i" && !isModified && !isTyping) {
    invert();
  }
}

function letDividerBeDragged() {
  const divider = byId("divider", HTMLElement);
  const pane = byId("graph", HTMLElement);
  divider.addEventListener("pointerdown", (event) => divider.setPointerCapture(event.pointerId));
  divider.addEventListener("pointermove", (event) => {
    if (!divider.hasPointerCapture(event.pointerId)) return;
    pane.style.height = `${event.clientY - pane.offsetTop - divider.offsetHeight / 2}px`;
  });
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
byId("theme", HTMLElement).addEventListener("click", () => setTheme());
for (const menu of [eventMenu, threadMenu, sideMenu]) menu.addEventListener("change", refresh);
invertButton.addEventListener("click", invert);
resetButton.addEventListener("click", () => zoom(view.root));
search.addEventListener("input", applySearch);
document.addEventListener("keydown", handleKey);
letDividerBeDragged();

document.title = `${profile.title} · flame graph`;
byId("title", HTMLElement).textContent = profile.title;
sideMenu.hidden = !profile.isDiff;
document.documentElement.classList.toggle("dark", prefersDark.matches);
showLegend();
showNotes();
showView();
chooseFunction(table.rows.find(({ label }) => label.listing && !label.listing.problem)?.label);

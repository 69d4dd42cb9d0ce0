// The state of the page, and its form in the address. Things go by name there, so that a link
// still fits a page that was made again.
import { labels, labelsByKey } from "./data.js";
import { profile } from "./format.js";
import { groupsByKey } from "./threads.js";
import { cached, clamp } from "./tools.js";

/** @import {Label, Part} from "./data.js" */
/** @import {Event} from "./format.js" */
/** @import {ThreadGroup} from "./threads.js" */

/**
 * @typedef {{from: number, to: number}} Range of slices, counted from 0 and without `to`
 *
 * @typedef {object} State
 * @property {Event} event
 * @property {ThreadGroup[]} threads none for all
 * @property {Range | undefined} range
 * @property {string} search
 * @property {Label | undefined} focus the function whose boxes are joined
 * @property {Label[]} zoom the path from the graph's root
 * @property {boolean} isInverted
 * @property {number} side the one that gives the widths
 * @property {string} sort a column's name, after "-" for the reverse of its usual order
 * @property {string} only which rows of a difference to list
 * @property {Label | undefined} chosen
 * @property {Part | undefined} part
 * @property {number | undefined} at an instruction's index
 * @property {boolean} showsCalls in place of code
 * @property {string[]} strays what the address names, but the page lacks
 */

const ROW_KINDS = ["grew", "shrank", "slower", "faster", "new", "gone"];

/**
 * Where a slice starts, in seconds from the first sample.
 * @param {number} slice
 */
export function secondsAt(slice) {
  return ((profile.slices.first + slice) * profile.slices.width) / 1e9;
}

/**
 * A path of names would be too long, so labels have hashes too. The arithmetic stays exact.
 * @param {Label} label
 */
function shortKey({ key }) {
  let hash = 0;
  for (let i = 0; i < key.length; i++) hash = (1021 * hash + key.charCodeAt(i)) % (2 ** 41 - 21);
  return hash.toString(36);
}

const labelsByShortKey = cached(() => new Map(labels.map((label) => [shortKey(label), label])));

/** @param {State} state */
export function addressOf({ event, range, zoom, part, ...rest }) {
  const pairs = [
    ["event", event !== profile.events[profile.event] && event.name],
    ...rest.threads.map((group) => ["thread", group.key]),
    ["range", range && `${secondsAt(range.from)},${secondsAt(range.to)}`],
    ["search", rest.search],
    ["focus", rest.focus?.key],
    ["zoom", zoom.map(shortKey).join(".")],
    ["inverted", rest.isInverted && "1"],
    ["widths", rest.side === 0 && "before"],
    ["sort", rest.sort],
    ["only", rest.only],
    ["function", rest.chosen?.key],
    ["part", part && `${shortKey(part.label)}.${part.label.parts.indexOf(part)}`],
    ["at", rest.at?.toString()],
    ["show", rest.showsCalls && "calls"],
  ];
  const parameters = new URLSearchParams();
  for (const [name, value] of pairs) if (value) parameters.append(String(name), value);
  return `#${String(parameters).replace(/%2[CF]|%3A|%7E/g, decodeURIComponent)}`;
}

/**
 * The slices that two times in seconds touch.
 * @param {string} text
 */
function parseRange(text) {
  const { first, width, count } = profile.slices;
  const [start, end] = text
    .split(",")
    .map((time) => Math.round(Number(time) * 1e9) / width - first);
  const range = { from: clamp(Math.floor(start), 0, count), to: clamp(Math.ceil(end), 0, count) };
  return range.from < range.to ? range : undefined;
}

/** @param {string} text */
function parseZoom(text) {
  const path = text.split(".").map((key) => labelsByShortKey().get(key));
  return path.every((label) => label !== undefined) ? path : undefined;
}

/** @param {string} text */
function parsePart(text) {
  const [key, index] = text.split(".");
  return labelsByShortKey().get(key)?.parts[Number(index)];
}

/** @param {string} key */
function parseFunction(key) {
  const label = labelsByKey.get(key);
  return label?.isCode ? label : undefined;
}

/** @type {(hash: string) => State} */
export function stateAt(hash) {
  const parameters = new URLSearchParams(hash.slice(1));
  /** @type {string[]} */
  const strays = [];
  /** @type {<Value>(name: string, parse: (text: string) => Value | undefined) => Value[]} */
  const take = (name, parse) =>
    parameters.getAll(name).flatMap((text) => {
      const value = parse(text);
      if (value === undefined) strays.push(`${name} ${text}`);
      return value === undefined ? [] : [value];
    });
  const [event] = take("event", (text) => profile.events.find(({ name }) => name === text));
  return {
    event: event ?? profile.events[profile.event],
    threads: take("thread", (key) => groupsByKey.get(key)),
    range: take("range", parseRange)[0],
    search: parameters.get("search") ?? "",
    focus: take("focus", parseFunction)[0],
    zoom: take("zoom", parseZoom)[0] ?? [],
    isInverted: parameters.get("inverted") === "1",
    side: profile.isDiff && parameters.get("widths") === "before" ? 0 : 1,
    sort: parameters.get("sort") ?? "",
    only:
      take("only", (text) => (profile.isDiff && ROW_KINDS.includes(text) ? text : undefined))[0] ??
      "",
    chosen: take("function", parseFunction)[0],
    part: take("part", parsePart)[0],
    at: take("at", (text) => (/^\d+$/.test(text) ? Number(text) : undefined))[0],
    showsCalls: parameters.get("show") === "calls",
    strays,
  };
}

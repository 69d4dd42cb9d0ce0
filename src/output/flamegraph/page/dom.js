// Making elements and numbers. Names reach the page only as text nodes, never as markup.
/* exported byId, make, swatch, colorOf, isDark, percent, signedPercent, plural, amount */
"use strict";

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page lacks #${id}`);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function isDark() {
  return document.documentElement.classList.contains("dark");
}

/**
 * @param {Tint} tint
 * @param {number} strength from 0, nearly the background, to 1
 * @param {number} vividness
 */
function colorOf(tint, strength = 1, vividness = 1) {
  const saturation = tint.saturation * vividness * (isDark() ? 0.8 : 1);
  return `hsl(${tint.hue} ${saturation}% ${isDark() ? 18 + 46 * strength : 94 - 27 * strength}%)`;
}

/** @param {Tint} tint */
function swatch(tint) {
  const element = make("span", "swatch");
  element.style.background = colorOf(tint);
  element.title = tint.name;
  return element;
}

/** @param {number} share */
function percent(share) {
  return `${(100 * share).toFixed(2)}%`;
}

/** @param {number} change */
function signedPercent(change) {
  return (change < 0 ? "" : "+") + percent(change);
}

/**
 * @param {number} count
 * @param {string} noun
 */
function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} period
 * @param {{isClock: boolean, unit: ?string}} event
 */
function amount(period, event) {
  if (event.unit) return `${period.toLocaleString("en")} ${event.unit}`;
  if (!event.isClock) return plural(period, "event");
  if (period >= 1e9) return `${(period / 1e9).toFixed(2)} s`;
  return period >= 1e6 ? `${(period / 1e6).toFixed(1)} ms` : `${(period / 1e3).toFixed(1)} µs`;
}

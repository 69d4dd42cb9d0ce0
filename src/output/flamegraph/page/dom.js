// Making elements and colours. Names reach the page only as text nodes, never as markup.

/** @import {Label} from "./data.js" */
/** @import {Tint} from "./format.js" */

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byId(id, type) {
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
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @type {(className: string, text: string, act: (event: MouseEvent) => void) => HTMLElement} */
export function makeButton(className, text, act) {
  const button = make("button", className, text);
  button.addEventListener("click", act);
  return button;
}

/**
 * A cell with a bar behind its text.
 * @type {(text: string, length: number) => HTMLElement}
 */
export function barCell(text, length) {
  const cell = make("td", "number bar", text);
  cell.style.setProperty("--length", `${100 * length}%`);
  return cell;
}

/**
 * Writing the same text again would have the page laid out again.
 * @type {(element: HTMLElement, text: string) => void}
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function isDark() {
  return document.documentElement.classList.contains("dark");
}

/**
 * @param {Tint} tint
 * @param {number} strength from 0, nearly the background, to 1
 * @param {number} vividness
 */
export function colorOf(tint, strength = 1, vividness = 1) {
  const saturation = tint.saturation * vividness * (isDark() ? 0.8 : 1);
  return `hsl(${tint.hue} ${saturation}% ${isDark() ? 18 + 46 * strength : 94 - 27 * strength}%)`;
}

/**
 * The style sheet adds the theme's lightness.
 * @param {Tint} tint
 */
export function swatch(tint) {
  const element = make("span", "swatch");
  element.style.setProperty("--tint", `${tint.hue} ${tint.saturation}%`);
  element.title = tint.name;
  return element;
}

/**
 * A label's colour and name, and what tells it from its namesakes.
 * @param {Label} label
 */
export function nameOf({ kind, name, distinction, object, isInlined }) {
  const remarks = [distinction !== object && distinction, isInlined && "(inlined)"].filter(Boolean);
  const remark = remarks.length ? [make("span", "muted", ` ${remarks.join(" ")}`)] : [];
  return [swatch(kind), name, ...remark];
}

/**
 * Clears a canvas, and fits its pixels to its size.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
  const { clientWidth, clientHeight } = canvas;
  canvas.width = Math.round(clientWidth * devicePixelRatio);
  canvas.height = Math.round(clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("the browser cannot draw");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

const tooltip = byId("tooltip", HTMLElement);

export function hideTooltip() {
  tooltip.hidden = true;
}

/** @type {(event: MouseEvent, lines: Node[]) => void} */
export function showTooltip({ clientX, clientY }, lines) {
  tooltip.hidden = !lines.length;
  tooltip.replaceChildren(...lines);
  tooltip.style.left = "0";
  const left = Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 8);
  const top = Math.min(clientY + 18, innerHeight - tooltip.offsetHeight - 8);
  Object.assign(tooltip.style, { left: `${left}px`, top: `${top}px` });
}

// The flame graph. It draws only the rows in sight and the boxes wide enough to see.
/* global profile, byId, make, swatch, colorOf, isDark, percent, signedPercent, plural, amount */
/* exported Graph */
"use strict";

const ROW_HEIGHT = 19;
const THINNEST_BOX = 0.4;
const MATCH_TINT = { name: "match", hue: 296, saturation: 90 };
/** @type {Parameters<typeof colorOf>} */
const NEUTRAL = [MATCH_TINT, 0.2, 0];

/**
 * @typedef {object} Placed
 * @property {Box} box
 * @property {number} x
 * @property {number} width
 * @property {Strip} [rest] its children that are too thin to draw
 *
 * @typedef {{x: number, width: number, count: number}} Strip
 */

/**
 * @param {{x: number, width: number} | undefined} span
 * @param {MouseEvent} event
 */
function isUnder(span, { offsetX }) {
  return span !== undefined && offsetX >= span.x && offsetX < span.x + span.width;
}

class Graph {
  scroller = byId("scroller", HTMLElement);
  canvas = byId("canvas", HTMLCanvasElement);
  tooltip = byId("tooltip", HTMLElement);
  /** @type {Placed[][]} */
  rows = [];
  /** @type {Set<Label> | undefined} */
  matches;
  /** @type {Label | undefined} */
  selected;
  largestChange = 0;
  event = profile.events[0];

  /**
   * @param {View} view
   * @param {(box: Box) => void} onChoose
   */
  constructor(view, onChoose) {
    this.focus = view.root;
    this.canvas.addEventListener("click", (event) => {
      const box = this.boxAt(event);
      if (box) onChoose(box);
      this.tooltip.hidden = true;
    });
    this.canvas.addEventListener("keydown", (event) => {
      const box = this.neighbour(event.key);
      if (!box) return;
      event.preventDefault();
      onChoose(box);
    });
    this.canvas.addEventListener("mousemove", (event) => this.hover(event));
    this.canvas.addEventListener("mouseleave", () => (this.tooltip.hidden = true));
    this.scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.layOut()).observe(this.scroller);
  }

  /** @param {Box} box */
  zoom(box) {
    this.focus = box;
    this.layOut();
    // A deep profile starts with a long trunk, which says nothing: scroll to where it forks.
    const trunkWidth = 0.9 * this.canvas.clientWidth;
    const fork = this.rows.findIndex((row) => row.every(({ width }) => width < trunkWidth));
    const row = box.parent || fork < 0 ? box.depth : fork;
    if (!box.parent) this.scroller.scrollTop = 0;
    const top = row * ROW_HEIGHT - this.scroller.scrollTop;
    if (top < 0 || top > this.scroller.clientHeight * 0.6) {
      this.scroller.scrollTop = (row - 2) * ROW_HEIGHT;
    }
  }

  /** @param {string} key */
  neighbour(key) {
    const siblings = this.focus.parent?.children ?? [];
    const place = siblings.indexOf(this.focus);
    if (key === "ArrowUp") return this.focus.parent;
    if (key === "ArrowDown") return this.focus.children[0];
    if (key === "ArrowLeft") return siblings[place - 1];
    return key === "ArrowRight" ? siblings[place + 1] : undefined;
  }

  layOut() {
    const { view, total } = this.focus;
    const width = this.canvas.clientWidth;
    const scale = width / (total.period[view.side] || 1);
    this.rows = [];
    this.largestChange = 0.01;
    for (let box = this.focus.parent; box; box = box.parent) {
      this.rows[box.depth] = [{ box, x: 0, width }];
    }
    for (let row = [{ box: this.focus, x: 0, width }]; row.length; ) {
      this.rows.push(row);
      row = row.flatMap((placed) => this.placeChildren(placed, scale));
    }
    byId("extent", HTMLElement).style.height = `${(this.rows.length + 1) * ROW_HEIGHT}px`;
    this.draw();
  }

  /**
   * @param {Placed} parent
   * @param {number} scale
   */
  placeChildren(parent, scale) {
    const placed = [];
    const rest = (parent.rest = { x: parent.x, width: 0, count: 0 });
    for (const box of parent.box.children) {
      const width = box.total.period[box.view.side] * scale;
      if (width < THINNEST_BOX) {
        rest.width += width;
        rest.count++;
        continue;
      }
      placed.push({ box, x: rest.x, width });
      rest.x += width;
      this.largestChange = Math.max(this.largestChange, Math.abs(box.view.change(box.total)));
    }
    return placed;
  }

  /**
   * @param {Box} box
   * @returns {Parameters<typeof colorOf>}
   */
  shadeOf(box) {
    const { label, view, total, depth } = box;
    if (label && this.matches?.has(label)) return [MATCH_TINT, 1];
    const fade = this.matches || depth < this.focus.depth ? 0.35 : 1;
    if (profile.isDiff) {
      const change = view.change(total);
      const strength = Math.sqrt(Math.min(Math.abs(change) / this.largestChange, 1));
      const tint = change > 0 ? profile.grown : profile.shrunk;
      return [tint, (0.15 + 0.85 * strength) * fade, Math.min(3 * strength, 1)];
    }
    // Neighbours of one kind differ a little.
    if (!label) return NEUTRAL;
    return [box.tint ?? label.kind, (0.78 + ((label.index * 7) % 11) / 45) * fade];
  }

  draw() {
    const { canvas, scroller } = this;
    const context = canvas.getContext("2d");
    if (!context) return;
    canvas.style.height = `${scroller.clientHeight}px`;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(scroller.clientHeight * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11.5px ${getComputedStyle(canvas).getPropertyValue("--mono")}`;
    context.textBaseline = "middle";

    const top = Math.round(scroller.scrollTop);
    const characterWidth = context.measureText("m").width;
    const first = Math.max(Math.floor(top / ROW_HEIGHT) - 1, 0);
    const end = Math.ceil((top + scroller.clientHeight) / ROW_HEIGHT);
    for (const placed of this.rows.slice(first, end).flat()) {
      this.drawBox(context, placed, placed.box.depth * ROW_HEIGHT - top, characterWidth);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Placed} placed
   * @param {number} y
   * @param {number} characterWidth
   */
  drawBox(context, { box, x, width, rest }, y, characterWidth) {
    if (rest && rest.width >= 1) {
      context.fillStyle = colorOf(...NEUTRAL);
      context.fillRect(rest.x, y + ROW_HEIGHT, rest.width, ROW_HEIGHT - 1);
    }

    const [tint, strength = 1, vividness] = this.shadeOf(box);
    const inner = width > 3 ? width - 1 : width;
    context.fillStyle = colorOf(tint, strength, vividness);
    context.fillRect(x, y, inner, ROW_HEIGHT - 1);
    if (box.label && box.label === this.selected && width > 3) {
      context.strokeStyle = isDark() ? "#fff" : "#000";
      context.strokeRect(x + 0.5, y + 0.5, inner - 1, ROW_HEIGHT - 2);
    }

    const room = Math.floor((width - 8) / characterWidth);
    const name = box.label?.name ?? "all";
    if (room < 3) return;
    context.fillStyle = isDark() && strength < 0.7 ? "#f4f6f8" : "#111316";
    const text = name.length > room ? `${name.slice(0, room - 1)}…` : name;
    context.fillText(text, x + 4, y + ROW_HEIGHT / 2, width - 8);
  }

  /** @param {MouseEvent} event */
  depthAt({ offsetY }) {
    return Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT);
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    return this.rows[this.depthAt(event)]?.find((placed) => isUnder(placed, event))?.box;
  }

  /** @param {MouseEvent} event */
  describeStripAt(event) {
    const parents = this.rows[this.depthAt(event) - 1];
    const strip = parents?.find(({ rest }) => isUnder(rest, event))?.rest;
    if (!strip) return [];
    return [make("p", "muted", `${plural(strip.count, "function")}, too thin to draw: zoom in`)];
  }

  /** @param {Box} box */
  describe({ label, view, total }) {
    const numbers = (/** @type {number} */ side) =>
      [
        percent(view.share(total, side)),
        plural(total.samples[side], "sample"),
        amount(total.period[side], this.event),
      ].join(" · ");
    const lines = profile.isDiff
      ? [`Before: ${numbers(0)}`, `After: ${numbers(1)}`, signedPercent(view.change(total))]
      : [numbers(1)];
    const place = label && [label.kind.name, label.object].filter(Boolean).join(" · ");
    return [
      make("h2", "", label?.name ?? "all"),
      ...(label && place ? [make("p", "muted", swatch(label.kind), place)] : []),
      ...lines.map((line) => make("p", "", line)),
    ];
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const box = this.boxAt(event);
    const lines = box ? this.describe(box) : this.describeStripAt(event);
    const { tooltip } = this;
    tooltip.hidden = !lines.length;
    this.canvas.style.cursor = box ? "pointer" : "";
    tooltip.replaceChildren(...lines);
    tooltip.style.left = "0";
    const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 8);
    const top = Math.min(event.clientY + 18, innerHeight - tooltip.offsetHeight - 8);
    Object.assign(tooltip.style, { left: `${left}px`, top: `${top}px` });
  }
}

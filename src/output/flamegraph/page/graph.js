// The flame graph. It draws only the rows in sight and the boxes wide enough to see.
import { SIDE_NAMES, SIDES } from "./data.js";
import {
  byId,
  colorOf,
  freshContext,
  hideTooltip,
  isDark,
  make,
  showTooltip,
  swatch,
} from "./dom.js";
import { profile } from "./format.js";
import { choosing, step } from "./state.js";
import { amount, percent, plural, shares, signedPercent } from "./words.js";

/** @import {Box} from "./boxes.js" */
/** @import {View} from "./view.js" */

const BOX_HEIGHT = 19;
/** A deep graph may have millions of boxes, so past these it is laid out as it is scrolled. */
const [MOST_BOXES_AHEAD, ROWS_AHEAD] = [20_000, 100];
const THINNEST_BOX = 0.4;
const THINNEST_OUTLINE = 3;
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

/** @type {(span: {x: number, width: number} | undefined, event: MouseEvent) => boolean} */
function isUnder(span, { offsetX }) {
  return span !== undefined && offsetX >= span.x && offsetX < span.x + span.width;
}

/** @type {(box: Box, gesture?: string) => void} */
function zoomTo({ path, label }, gesture) {
  step({ zoom: path, ...(label?.isCode && choosing(label)) }, gesture);
}

/** @type {(box: Box, key: string) => Box | undefined} */
function neighbourOf(box, key) {
  const drawn = (/** @type {Box=} */ parent) =>
    parent?.children.filter(({ period }) => period) ?? [];
  const siblings = drawn(box.parent);
  if (key === "ArrowUp") return box.parent;
  if (key === "ArrowDown") return drawn(box)[0];
  if (key === "ArrowLeft") return siblings[siblings.indexOf(box) - 1];
  return key === "ArrowRight" ? siblings[siblings.indexOf(box) + 1] : undefined;
}

export class Graph {
  scroller = byId("scroller", HTMLElement);
  extent = byId("extent", HTMLElement);
  canvas = byId("canvas", HTMLCanvasElement);
  /** @type {Placed[][]} */
  rows = [];
  /** @type {Box | undefined} a box of the function that the user chose */
  sought;
  largestChange = 0;
  hasMoreRows = false;

  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.canvas.addEventListener("click", (event) => {
      // The first click of two has zoomed, and put another box under the pointer.
      const box = event.detail > 1 ? undefined : this.boxAt(event);
      if (box) zoomTo(box);
      hideTooltip();
    });
    this.canvas.addEventListener("keydown", (event) => {
      const box = event.altKey ? undefined : neighbourOf(this.view.zoomed, event.key);
      if (!box) return;
      event.preventDefault();
      zoomTo(box, "graph");
    });
    this.canvas.addEventListener("pointermove", (event) => this.hover(event));
    this.canvas.addEventListener("pointerleave", hideTooltip);
    this.scroller.addEventListener("scroll", () => {
      const { scrollTop, clientHeight, scrollHeight } = this.scroller;
      if (this.hasMoreRows && scrollTop + 2 * clientHeight > scrollHeight) this.layOut();
      this.draw();
    });
    new ResizeObserver(() => {
      this.layOut();
      this.draw();
    }).observe(this.scroller);
  }

  /**
   * @param {View} view
   * @param {boolean} isChosen whether the user has chosen `view.chosen`
   */
  show(view, isChosen) {
    const { zoomed, chosen, shown } = view;
    const hasMoved = zoomed !== this.view.zoomed || !this.rows.length;
    const earlier = this.sought;
    this.view = view;
    if (!isChosen || !chosen || chosen === zoomed.label) this.sought = undefined;
    else if (hasMoved || chosen !== earlier?.label) this.sought = zoomed.tree.boxOf(chosen, shown);

    if (hasMoved && !zoomed.parent) this.scroller.scrollTop = 0;
    if (hasMoved || this.sought !== earlier) this.layOut();
    if (hasMoved) this.scrollToZoom();
    if (this.sought && this.sought !== earlier) this.scrollTo(this.sought.depth, 1);
    this.draw();
  }

  /**
   * Scrolls unless a row is in the upper `part` of the graph.
   * @type {(row: number, part: number) => void}
   */
  scrollTo(row, part) {
    const { scroller } = this;
    const top = row * BOX_HEIGHT - scroller.scrollTop;
    if (top >= 0 && top + BOX_HEIGHT <= scroller.clientHeight * part) return;
    scroller.scrollTop = (row - 2) * BOX_HEIGHT;
  }

  /** A deep profile starts with a long trunk, which says nothing, so it opens where it forks. */
  scrollToZoom() {
    const { parent, depth } = this.view.zoomed;
    const trunkWidth = 0.9 * this.canvas.clientWidth;
    const fork = this.rows.findIndex((row) => row.every(({ width }) => width < trunkWidth));
    this.scrollTo(parent || fork < 0 ? depth : fork, 0.6);
  }

  get scale() {
    return this.canvas.clientWidth / (this.view.zoomed.period || 1);
  }

  layOut() {
    const { view, scale } = this;
    const width = this.canvas.clientWidth;
    this.rows = [];
    this.largestChange = 0.01;
    for (let box = view.zoomed.parent; box; box = box.parent) {
      this.rows[box.depth] = [{ box, x: 0, width }];
    }
    const { scrollTop, clientHeight } = this.scroller;
    const inSight = Math.max(
      (scrollTop + clientHeight) / BOX_HEIGHT,
      view.zoomed.depth,
      this.sought?.depth ?? 0,
    );
    let row = [{ box: view.zoomed, x: 0, width }];
    for (
      let boxes = 0;
      row.length && (boxes < MOST_BOXES_AHEAD || this.rows.length < inSight + ROWS_AHEAD);
    ) {
      this.rows.push(row);
      boxes += row.length;
      row = row.flatMap((placed) => this.placeChildren(placed, scale));
    }
    this.hasMoreRows = row.length > 0;
    const height = Math.max(this.rows.length + 1, (this.sought?.depth ?? 0) + 2);
    this.extent.style.height = `${height * BOX_HEIGHT}px`;
  }

  /** @type {(parent: Placed, scale: number) => Placed[]} */
  placeChildren(parent, scale) {
    const placed = [];
    const rest = (parent.rest = { x: parent.x, width: 0, count: 0 });
    for (const box of parent.box.children) {
      const width = box.period * scale;
      if (!width) break;
      if (width < THINNEST_BOX) {
        rest.width += width;
        rest.count++;
        continue;
      }
      placed.push({ box, x: rest.x, width });
      rest.x += width;
      const change = Math.abs(box.total.changeIn(this.view.whole));
      this.largestChange = Math.max(this.largestChange, change);
    }
    return placed;
  }

  /** @type {(box: Box) => Parameters<typeof colorOf>} */
  shadeOf(box) {
    const { label, total, depth } = box;
    const { matches, zoomed, whole } = this.view;
    if (label && matches?.labels.has(label)) return [MATCH_TINT, 1];
    const fade = matches || depth < zoomed.depth || total.isEmpty ? 0.35 : 1;
    if (profile.isDiff) {
      const change = total.changeIn(whole);
      const strength = Math.sqrt(Math.min(Math.abs(change) / this.largestChange, 1));
      const tint = change > 0 ? profile.grown : profile.shrunk;
      return [tint, (0.15 + 0.85 * strength) * fade, Math.min(3 * strength, 1)];
    }
    if (!label) return NEUTRAL;
    // Neighbours of one kind differ a little.
    return [box.tint ?? label.kind, (0.78 + ((label.index * 7) % 11) / 45) * fade];
  }

  draw() {
    const { canvas, scroller } = this;
    canvas.style.height = `${scroller.clientHeight}px`;
    const context = freshContext(canvas);
    context.font = `11.5px ${getComputedStyle(canvas).getPropertyValue("--mono")}`;
    context.textBaseline = "middle";
    context.strokeStyle = isDark() ? "#fff" : "#000";

    const top = Math.round(scroller.scrollTop);
    const characterWidth = context.measureText("m").width;
    const first = Math.max(Math.floor(top / BOX_HEIGHT) - 1, 0);
    const end = Math.ceil((top + scroller.clientHeight) / BOX_HEIGHT);
    for (const placed of this.rows.slice(first, end).flat()) {
      this.drawBox(context, placed, placed.box.depth * BOX_HEIGHT - top, characterWidth);
    }
    if (this.sought && this.sought.period * this.scale <= THINNEST_OUTLINE) {
      this.pointAt(context, this.sought, top);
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
      context.fillRect(rest.x, y + BOX_HEIGHT, rest.width, BOX_HEIGHT - 1);
    }

    const [tint, strength = 1, vividness] = this.shadeOf(box);
    const inner = width > THINNEST_OUTLINE ? width - 1 : width;
    context.fillStyle = colorOf(tint, strength, vividness);
    context.fillRect(x, y, inner, BOX_HEIGHT - 1);
    if (box.label && box.label === this.view.chosen && width > THINNEST_OUTLINE) {
      context.strokeRect(x + 0.5, y + 0.5, inner - 1, BOX_HEIGHT - 2);
    }

    const room = Math.floor((width - 8) / characterWidth);
    const name = box.label?.name ?? "all";
    if (room < 3) return;
    context.fillStyle = isDark() && strength < 0.7 ? "#f4f6f8" : "#111316";
    const text = name.length > room ? `${name.slice(0, room - 1)}…` : name;
    context.fillText(text, x + 4, y + BOX_HEIGHT / 2, width - 8);
  }

  /**
   * Marks where a box is that is too thin to see.
   * @type {(context: CanvasRenderingContext2D, box: Box, top: number) => void}
   */
  pointAt(context, box, top) {
    let left = 0;
    for (let inner = box; inner.parent && inner !== this.view.zoomed; inner = inner.parent) {
      const siblings = inner.parent.children;
      left += siblings
        .slice(0, siblings.indexOf(inner))
        .reduce((sum, { period }) => sum + period, 0);
    }
    const x = Math.min(left * this.scale, this.canvas.clientWidth - 1);
    const y = (box.depth + 1) * BOX_HEIGHT - top;
    context.fillStyle = context.strokeStyle;
    context.fillRect(x - 1, y - BOX_HEIGHT, 2, BOX_HEIGHT);
    context.fill(new Path2D(`M ${x} ${y} l 6 9 h -12 z`));
  }

  /** @param {MouseEvent} event */
  depthAt({ offsetY }) {
    return Math.floor((offsetY + this.scroller.scrollTop) / BOX_HEIGHT);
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
  describe({ label, total, depth }) {
    const { selection, zoomed, whole } = this.view;
    const lines = SIDES.map((side) => {
      const numbers = [
        percent(total.shareOf(selection.total, side)),
        plural(total.samples[side], "sample"),
        amount(total.period[side], selection.event),
      ];
      return (profile.isDiff ? `${SIDE_NAMES[side]}: ` : "") + numbers.join(" · ");
    });
    if (profile.isDiff) {
      const mark = !total.samples[0] ? ", only after" : !total.samples[1] ? ", only before" : "";
      lines.push(signedPercent(total.changeIn(whole)) + mark);
    } else if (zoomed.label && depth > zoomed.depth) {
      lines.push(`${shares(total, whole)} of ${zoomed.label.name}`);
    }
    const place =
      label &&
      [...new Set([label.kind.name, label.object, label.distinction])].filter(Boolean).join(" · ");
    return [
      make("h2", "", label?.name ?? "all"),
      ...(label && place ? [make("p", "muted", swatch(label.kind), place)] : []),
      ...lines.map((line) => make("p", "", line)),
    ];
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const box = this.boxAt(event);
    this.canvas.style.cursor = box ? "pointer" : "";
    showTooltip(event, box ? this.describe(box) : this.describeStripAt(event));
  }
}

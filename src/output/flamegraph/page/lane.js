// One lane of the timeline: a bar for each slice, in the colours of running and of each wait.
import { Activity, eventOfWaits, hasWaitsIn, threadPeakOf, wholeActivityOf } from "./activity.js";
import { secondsAt } from "./address.js";
import { SIDE_NAMES, SIDES, waitTints } from "./data.js";
import { colorOf, freshContext, isDark, make, swatch } from "./dom.js";
import { profile } from "./format.js";
import { best, cached } from "./tools.js";
import { amount } from "./words.js";

/** @import {Range} from "./address.js" */
/** @import {Event} from "./format.js" */
/** @import {ThreadGroup} from "./threads.js" */

const STATE_TINTS = [{ ...profile.kinds[0], name: "running" }, ...waitTints];
const WAIT_STRIP_HEIGHT = 4;
const LANE_GAP = 3;

/** @param {Range} range */
export const rangeInWords = ({ from, to }) => `${secondsAt(from)} s to ${secondsAt(to)} s`;

/**
 * Bars begin on whole pixels, since blurred edges would look like gaps. None is too small to see.
 * @param {CanvasRenderingContext2D} context
 * @returns {(slice: number, bottom: number, height: number) => void}
 */
function barFiller(context) {
  const [pixel, pixelsPerSlice] = [
    1 / devicePixelRatio,
    context.canvas.width / profile.slices.count,
  ];
  return (slice, bottom, height) => {
    const x = Math.round(slice * pixelsPerSlice) * pixel;
    const width = Math.round((slice + 1) * pixelsPerSlice) * pixel - x;
    context.fillRect(x, bottom, Math.max(width, pixel), -Math.max(height, 1));
  };
}

/**
 * A strip in the colour of each slice's longest wait, and as strong as all its waits are long.
 * @param {CanvasRenderingContext2D} context
 * @param {Activity} waits
 * @param {number} side
 * @param {number} bottom
 */
function paintWaits(context, waits, side, bottom) {
  const peak = Math.max(waits.peak, profile.slices.width);
  const colors = waitTints.map((tint) => colorOf(tint));
  const fillBar = barFiller(context);
  for (let slice = 0; slice < profile.slices.count; slice++) {
    const periods = waitTints.map((_, wait) => waits.periodIn(slice, side, wait + 1));
    const wait = best(periods.keys(), (each) => periods[each]);
    context.globalAlpha = Math.min(periods.reduce((sum, period) => sum + period) / peak, 1);
    if (wait === undefined) continue;
    context.fillStyle = colors[wait];
    fillBar(slice, bottom, WAIT_STRIP_HEIGHT - 1);
  }
  context.globalAlpha = 1;
}

export class Lane {
  canvas = make("canvas", "");

  /**
   * @param {ThreadGroup} group
   * @param {Event} event
   */
  constructor(group, event) {
    this.group = group;
    this.event = event;
    this.whole = () => wholeActivityOf(group, event);
    this.part = cached((/** @type {Uint8Array=} */ mask) => new Activity(group, event, mask));
    /** Under an event that has no waits, a strip shows those that were recorded beside it. */
    this.waits = () =>
      eventOfWaits && !hasWaitsIn(event) ? wholeActivityOf(group, eventOfWaits) : undefined;
    this.drawIfChanged = cached(
      /** @type {(mask: Uint8Array | undefined, ...looks: unknown[]) => void} */
      (mask) => this.paint(mask),
    );
  }

  /** @param {Uint8Array | undefined} mask the nodes to draw in colour, if not all */
  draw(mask) {
    this.drawIfChanged(mask, isDark(), this.canvas.clientWidth, devicePixelRatio);
  }

  /** @param {Uint8Array | undefined} mask */
  paint(mask) {
    const context = freshContext(this.canvas);
    const band = this.canvas.clientHeight / SIDES.length;
    const waits = this.waits();
    const strip = waits ? WAIT_STRIP_HEIGHT : 0;
    SIDES.forEach((side, place) => {
      const bottom = (place + 1) * band;
      this.paintBars(context, mask, side, bottom - strip, band - strip - LANE_GAP);
      if (waits) paintWaits(context, waits, side, bottom);
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Uint8Array | undefined} mask
   * @param {number} side
   * @param {number} floor
   * @param {number} room
   */
  paintBars(context, mask, side, floor, room) {
    const whole = this.whole();
    const part = mask ? this.part(mask) : whole;
    const peak = Math.max(whole.peak, threadPeakOf(this.event));
    const totals = new Float64Array(profile.slices.count).map((_, slice) =>
      whole.totalIn(slice, side),
    );
    const bottoms = totals.map(() => floor);
    const fillBar = barFiller(context);
    /** @type {(slice: number, period: number) => number} */
    const heightOf = (slice, period) => (period * room) / Math.max(peak, totals[slice]);

    // One colour at a time, since a change of colour takes longer than a bar.
    context.fillStyle = colorOf(STATE_TINTS[0], 0.4, 0);
    totals.forEach(
      (total, slice) => mask && total && fillBar(slice, floor, heightOf(slice, total)),
    );
    STATE_TINTS.forEach((tint, threadState) => {
      context.fillStyle = colorOf(tint);
      for (let slice = 0; slice < totals.length; slice++) {
        const period = part.periodIn(slice, side, threadState);
        if (!period) continue;
        fillBar(slice, bottoms[slice], heightOf(slice, period));
        bottoms[slice] -= heightOf(slice, period);
      }
    });
  }

  /** @param {number} slice */
  describe(slice) {
    /** @type {(activity: Activity, event: Event, side: number) => Node[]} */
    const linesOf = (activity, event, side) =>
      STATE_TINTS.flatMap((tint, each) => {
        const period = activity.periodIn(slice, side, each);
        const what = each || event.name === "wall-time" ? tint.name : `of ${event.name}`;
        const when = profile.isDiff ? `${SIDE_NAMES[side]}: ` : "";
        return period
          ? [make("p", "", swatch(tint), `${when}${amount(period, event)} ${what}`)]
          : [];
      });
    const waits = this.waits();
    return [
      make("h2", "", this.group.title),
      make("p", "muted", rangeInWords({ from: slice, to: slice + 1 })),
      ...SIDES.flatMap((side) => [
        ...linesOf(this.whole(), this.event, side),
        ...(waits && eventOfWaits ? linesOf(waits, eventOfWaits, side) : []),
      ]),
    ];
  }
}

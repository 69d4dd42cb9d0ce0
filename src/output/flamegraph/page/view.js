// The numbers that follow from a state. Each is worked out again only when what it needs changes.
import { BoxTree } from "./boxes.js";
import { rowsOfKind } from "./changes.js";
import { labels, nodes } from "./data.js";
import { profile } from "./format.js";
import { matchesOf } from "./search.js";
import { select } from "./selection.js";
import { Stacks, Sums } from "./sums.js";
import { best, cached } from "./tools.js";

/** @import {State} from "./address.js" */
/** @import {Box} from "./boxes.js" */
/** @import {Label} from "./data.js" */
/** @import {Matches} from "./search.js" */
/** @import {Selection} from "./selection.js" */
/** @import {Tally} from "./sums.js" */

/**
 * @typedef {{label: Label, self: Tally, total: Tally}} FunctionRow
 *
 * @typedef {object} View
 * @property {Selection} selection the samples of the event, threads and range
 * @property {Box} zoomed
 * @property {Uint8Array | undefined} mask the nodes within the zoom and the focus, if there is any
 * @property {Stacks} shown the selection's samples in those nodes
 * @property {Tally} whole what 100% is
 * @property {Matches | undefined} matches
 * @property {FunctionRow[]} rows of the functions that are shown, match and are of the wanted kind
 * @property {Label | undefined} chosen by the user, or else the hottest that has code
 */

const treeOf = cached(
  (/** @type {ConstructorParameters<typeof BoxTree>} */ ...choice) => new BoxTree(...choice),
);

const zoomInto = cached(
  /**
   * @param {Selection} selection
   * @param {BoxTree} tree
   * @param {Label[]} path
   * @returns {[zoomed: Box, mask: Uint8Array | undefined, shown: Stacks]}
   */
  (selection, tree, path) => {
    const box = tree.boxAt(path);
    if (!box.label) return [box, undefined, selection];
    const mask = tree.maskOf(box);
    const self = new Sums(nodes.count);
    for (let node = 0; node < nodes.count; node++) {
      if (mask[node]) self.add(node, selection.self, node);
    }
    return [box, mask, new Stacks(self)];
  },
);

const functionRowsOf = cached((/** @type {Stacks} */ shown) => {
  const [self, total] = [shown.selfByLabel(), shown.totalByLabel()];
  return labels
    .filter(({ index, isCode }) => isCode && total.has(index))
    .map((label) => ({ label, self: self.tally(label.index), total: total.tally(label.index) }));
});

const matchingRows = cached((/** @type {FunctionRow[]} */ rows, /** @type {Matches=} */ matches) =>
  matches ? rows.filter(({ label }) => matches.labels.has(label)) : rows,
);

const wantedRows = cached(rowsOfKind);

const firstToShow = cached((/** @type {FunctionRow[]} */ rows, /** @type {Tally} */ whole) => {
  const heatOf = (/** @type {FunctionRow} */ { self }) => self.heatIn(whole);
  const listed = rows.filter(({ label }) => label.parts.some(({ listing }) => listing));
  return (best(listed, heatOf) ?? best(rows, heatOf) ?? rows[0])?.label;
});

/** @type {(state: State) => View} */
export function viewOf(state) {
  const { event, threads, range, focus, isInverted, side, zoom, search, only, sort } = state;
  const selection = select(event, threads, range);
  const [zoomed, mask, shown] = zoomInto(
    selection,
    treeOf(selection, focus, isInverted, side),
    zoom,
  );
  // Within a box that grew, shares of that box would make its unchanged parts seem to shrink.
  const whole = profile.isDiff ? selection.total : shown.total;
  const matches = matchesOf(search);
  const matching = matchingRows(functionRowsOf(shown), matches);
  const rows = wantedRows(matching, selection, only, sort.endsWith("total") ? "total" : "self");
  const chosen = state.chosen ?? firstToShow(rows, whole);
  return { selection, zoomed, mask, shown, whole, matches, rows, chosen };
}

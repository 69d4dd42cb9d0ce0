// What the lists of source lines and of instructions share: columns of shares, and shaded rows.
import { SIDE_NAMES } from "./data.js";
import { make } from "./dom.js";
import { profile } from "./format.js";
import { percent, sampleCounts } from "./words.js";

/** @import {ListingCosts} from "./costs.js" */
/** @import {SourceFile} from "./format.js" */
/** @import {List} from "./list.js" */
/** @import {Tally} from "./sums.js" */

const SHARE_WIDTH = 9;

/** @param {SourceFile} file */
export const fileNameOf = ({ path }) => path.slice(path.lastIndexOf("/") + 1);

/**
 * @template Item
 * @param {List<Item>} list
 * @param {ListingCosts} costs
 * @param {string[]} titles of the last two columns
 * @param {number[]} widths of their texts, in characters
 */
export function setHeatColumns(list, { sides }, titles, [place, text]) {
  const widths = [...sides.map(() => SHARE_WIDTH), Math.max(place, titles[0].length) + 2];
  const total = widths.reduce((sum, width) => sum + width, text + 3);
  const shareTitles = sides.map((side) => (profile.isDiff ? SIDE_NAMES[side] : "Self"));
  const headings = [...shareTitles, titles[0]].map((title) => make("th", "number", title));
  list.setColumns(
    widths.map((width) => `${width}ch`),
    `${total}ch`,
  );
  list.head.replaceChildren(make("tr", "", ...headings, make("th", "", titles[1])));
}

/**
 * @param {string} className
 * @param {ListingCosts} costs
 * @param {Tally | undefined} tally
 * @param {number} hottest the heat that gets the strongest shade
 * @param {string} place a line's number or an address
 * @param {(Node | string)[]} content
 */
export function heatRow(className, { sides, total }, tally, hottest, place, ...content) {
  const shareOf = (/** @type {number} */ side) =>
    tally?.samples[side] ? percent(tally.shareOf(total, side)) : "";
  const cells = sides.map((side) => make("td", "number", shareOf(side)));
  const row = make(
    "tr",
    className,
    ...cells,
    make("td", "number muted", place),
    make("td", "", ...content),
  );
  if (!tally || tally.isEmpty) return row;
  row.classList.add("sampled");
  row.title = sampleCounts(tally);
  row.style.setProperty("--strength", percent(0.05 + (0.4 * tally.heatIn(total)) / (hottest || 1)));
  return row;
}

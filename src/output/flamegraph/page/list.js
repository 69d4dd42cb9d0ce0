// A table of any length that is one stop for Tab. Only the rows near those in sight are elements.
import { byId, make } from "./dom.js";
import { clamp } from "./tools.js";

/** As in page.css. */
const LIST_ROW_HEIGHT = 20;
const SPARE_ROWS = 12;

/** @template Item */
export class List {
  /** @type {Item[]} */
  items = [];
  /** @type {(item: Item) => HTMLElement} */
  rowOf = () => make("tr", "");
  cursor = -1;
  /** The item of the first element. */
  first = 0;

  /**
   * @param {string} id of an empty element that scrolls
   * @param {object} handlers
   * @param {(item: Item, event: MouseEvent) => void} handlers.click
   * @param {(item: Item) => void} [handlers.move] the cursor, by a key
   * @param {(item: Item, event: KeyboardEvent) => void} [handlers.enter] or Space
   */
  constructor(id, handlers) {
    this.pane = byId(id, HTMLElement);
    this.handlers = handlers;
    this.columns = make("colgroup", "");
    this.head = make("thead", "");
    this.body = Object.assign(make("tbody", ""), { tabIndex: 0, role: "listbox" });
    this.body.ariaLabel = this.pane.ariaLabel;
    this.table = make("table", "", this.columns, this.head, this.body);
    this.extent = make("div", "", this.table);
    this.pane.append(this.extent);

    this.body.addEventListener("click", (event) => {
      const place = [...this.body.rows].findIndex((row) => event.composedPath().includes(row));
      if (place < 0) return;
      this.setCursor(this.first + place);
      handlers.click(this.items[this.cursor], event);
    });
    this.body.addEventListener("keydown", (event) => this.handleKey(event));
    this.pane.addEventListener("scroll", () => this.fill(false));
    new ResizeObserver(() => this.fill(false)).observe(this.pane);
  }

  get rowsInSight() {
    return Math.floor((this.pane.clientHeight - this.head.offsetHeight) / LIST_ROW_HEIGHT);
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const { cursor, items, rowsInSight } = this;
    /** @type {Record<string, number | undefined>} */
    const targets = {
      ArrowUp: cursor - 1,
      ArrowDown: cursor + 1,
      PageUp: cursor - rowsInSight,
      PageDown: cursor + rowsInSight,
      Home: 0,
      End: items.length,
    };
    const target = targets[event.key];
    if (!items.length || event.altKey) return;
    if (target !== undefined) {
      this.reveal(clamp(target, 0, items.length - 1));
      this.handlers.move?.(items[this.cursor]);
    } else if (event.key === "Enter" || event.key === " ") {
      if (!event.repeat) this.handlers.enter?.(items[Math.max(cursor, 0)], event);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {string[]} widths of the columns but the last, which takes the rest */
  setColumns(widths, leastWidth = "0") {
    const columns = widths.map(() => make("col", ""));
    columns.forEach((column, index) => (column.style.width = widths[index]));
    this.columns.replaceChildren(...columns);
    this.table.style.minWidth = leastWidth;
  }

  /**
   * @param {Item[]} items
   * @param {(item: Item) => HTMLElement} rowOf
   * @param {number} cursor the item to open at, or -1
   */
  show(items, rowOf, cursor = -1) {
    Object.assign(this, { items, rowOf, cursor });
    this.body.replaceChildren();
    this.extent.style.paddingTop = "0";
    this.extent.style.height = `${items.length * LIST_ROW_HEIGHT + this.head.offsetHeight}px`;
    this.pane.scrollTo(0, cursor < this.rowsInSight ? 0 : this.middleOn(cursor));
    this.fill(true);
  }

  /** @param {number} index */
  middleOn(index) {
    return (index - Math.floor(this.rowsInSight / 2)) * LIST_ROW_HEIGHT;
  }

  /** @param {boolean} always even if the rows in sight are there already */
  fill(always) {
    const { items, body } = this;
    const top = Math.floor(this.pane.scrollTop / LIST_ROW_HEIGHT);
    const bottom = Math.min(top + this.rowsInSight + 2, items.length);
    if (!always && top >= this.first && bottom <= this.first + body.rows.length) return;
    this.first = Math.max(top - SPARE_ROWS, 0);
    this.extent.style.paddingTop = `${this.first * LIST_ROW_HEIGHT}px`;
    body.replaceChildren(...items.slice(this.first, bottom + SPARE_ROWS).map(this.rowOf));
    this.setCursor(this.cursor);
  }

  /** @param {number} index */
  setCursor(index) {
    const id = `${this.pane.id}-cursor`;
    this.cursor = index;
    [...this.body.rows].forEach((row, place) => {
      const isCursor = this.first + place === index;
      Object.assign(row, {
        role: "option",
        ariaSelected: String(isCursor),
        id: isCursor ? id : "",
      });
    });
    this.body.setAttribute("aria-activedescendant", id);
  }

  /**
   * Puts the cursor on an item, and scrolls to it.
   * @param {number} index or -1 for none
   */
  reveal(index) {
    const { pane, rowsInSight } = this;
    const above = pane.scrollTop - index * LIST_ROW_HEIGHT;
    const below = -above - (rowsInSight - 1) * LIST_ROW_HEIGHT;
    const distance = index < 0 ? 0 : Math.max(below, 0) - Math.max(above, 0);
    const isNear = Math.abs(distance) <= 2 * LIST_ROW_HEIGHT;
    if (distance) pane.scrollTop = isNear ? pane.scrollTop + distance : this.middleOn(index);
    this.fill(false);
    this.setCursor(index);
  }

  focus() {
    this.body.focus({ preventScroll: true });
    this.pane.scrollIntoView({ block: "nearest" });
  }
}

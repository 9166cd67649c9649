// A table that can be sorted, and the buttons that download one.

import { sendSignedIn } from "./api.js";
import { button, el, patch } from "./dom.js";
import { language, say, sayError } from "./words.js";

const ROWS_AT_ONCE = 200;

export const count = (number) => number.toLocaleString("en");

/** A cell is a number, a text or null. `drawCell` and `sortKey` let it be something else. */
export class Grid {
  element = el("div.grid", { tabIndex: 0, onclick: (event) => this.#press(event.target.closest("button")) });
  #columns = [];
  #rows = [];
  #shown = ROWS_AT_ONCE;
  #sortedBy = null;
  #descending = false;

  constructor({ drawCell = plainCell, sortKey = (cell) => cell } = {}) {
    Object.assign(this, { drawCell, sortKey });
  }

  show(columns, rows) {
    [this.#columns, this.#rows] = [columns, rows];
    this.#draw();
    return this.element;
  }

  #draw() {
    const header = (name, column) => {
      const isNumeric = this.#rows.some((row) => typeof row[column] === "number");
      const cell = el(isNumeric ? "th.number" : "th", el("button.sort", { value: column, title: say("sort") }, name));
      if (column === this.#sortedBy) cell.ariaSort = this.#descending ? "descending" : "ascending";
      return cell;
    };
    const lines = this.#sorted().slice(0, this.#shown).map((row) => el("tr", row.map((cell) => this.drawCell(cell))));
    const table = el("table", el("thead", el("tr", this.#columns.map(header))), el("tbody", lines));
    const hidden = this.#rows.length - lines.length;
    patch(this.element, el("div", table, hidden && el("button.link.rest", say("rest", count(hidden)))));
  }

  /** Empty cells come last, whichever the direction. */
  #sorted() {
    if (this.#sortedBy === null) return this.#rows;
    const texts = new Intl.Collator(language, { numeric: true });
    const isEmpty = (value) => value === null || value === "";
    return this.#rows.toSorted((...rows) => {
      const [one, other] = rows.map((row) => this.sortKey(row[this.#sortedBy]));
      if (isEmpty(one) || isEmpty(other)) return isEmpty(one) - isEmpty(other);
      const difference = amountIn(one) - amountIn(other);
      const order = Number.isNaN(difference) ? texts.compare(one, other) : difference;
      return this.#descending ? -order : order;
    });
  }

  #press(pressed) {
    if (pressed?.matches(".sort")) {
      const column = Number(pressed.value);
      this.#descending = column === this.#sortedBy && !this.#descending;
      this.#sortedBy = column;
      this.#draw();
      this.element.querySelectorAll(".sort")[column].focus({ preventScroll: true });
    } else if (pressed?.matches(".rest")) {
      this.#shown *= 5;
      this.#draw();
    }
  }
}

/** So that "$900" sorts before "$1,200". NaN for any other text. */
function amountIn(value) {
  return Number(String(value).replace(/^[$¥￥€£]|,(?=\d{3})|[%元]$/g, ""));
}

function plainCell(value) {
  return el(typeof value === "number" ? "td.number" : "td", String(value ?? ""));
}

/** `address` gives the table's route when a button is pressed. The file is called `name`. */
export function downloads(address, name) {
  const status = el("span", { role: "status" });
  const save = async (format, pressed) => {
    pressed.disabled = true;
    Object.assign(status, { className: "muted", textContent: say("preparing") });
    try {
      const route = address();
      const response = await sendSignedIn(`${route}${route.includes("?") ? "&" : "?"}format=${format}`);
      const href = URL.createObjectURL(await response.blob());
      el("a", { href, download: `${name.slice(0, 60).replace(/[\s.?？。]+$/, "")}.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      status.textContent = "";
    } catch (error) {
      Object.assign(status, { className: "problem", textContent: sayError(error) });
    }
    pressed.disabled = false;
  };
  const offer = (format) => button(".outlined", say("download", format.toUpperCase()), ({ target }) => save(format, target));
  return el("div.tools", offer("xlsx"), offer("csv"), status);
}

// A review's table, which fills in as the files are read. The server's tables.py gives its rows.

import { call } from "./api.js";
import { el, fill, showPanel } from "./dom.js";
import { fileName, originalOf, pictureOf, placeOf } from "./panels.js";
import { Grid, count, downloads } from "./tables.js";
import { language, say, sayError } from "./words.js";

const LOAD_EVERY_MS = 700;

export class Review {
  #heading = el("p.muted", { role: "status" });
  #saving = el("div");
  #grid = new Grid({ drawCell: (cell) => this.#cell(cell), sortKey: (cell) => cell.answer ?? cell });
  element = el("section.review", this.#heading, this.#grid.element, this.#saving);
  #wanted; // the state of the run that the table is to show
  #isLoading = false;
  #running;

  constructor(path, name, question) {
    this.route = `${path}/reviews/${name}`;
    this.question = question;
    this.#grid.element.hidden = true;
    this.#grid.element.addEventListener("click", ({ target }) => {
      const cell = target.closest("button.cell");
      if (cell) this.#open(cell.name, cell.value);
    });
  }

  /** `done` counts the rows that are finished. It is null once all are. */
  update(done, running) {
    const wanted = JSON.stringify([done, running && done !== null, language]);
    this.#running = running && done !== null;
    if (wanted !== this.#wanted) {
      this.#wanted = wanted;
      if (!this.#isLoading) this.#load();
    }
    return this.element;
  }

  /** A large table is loaded less often, so that the server has time for the review itself. */
  async #load() {
    this.#isLoading = true;
    let loaded;
    while (loaded !== this.#wanted) {
      loaded = this.#wanted;
      const began = Date.now();
      await call(this.route).then((table) => this.#draw(table), (error) => this.#fail(error));
      await new Promise((resolve) => setTimeout(resolve, Math.max(LOAD_EVERY_MS, 3 * (Date.now() - began))));
    }
    this.#isLoading = false;
  }

  #draw({ questions, rows }) {
    const cellsOf = ({ file, cells }) => cells.map((cell, column) => ({ ...cell, file, column }));
    if (rows.length === 1) {
      const lines = cellsOf(rows[0]).map((cell) => [questions[cell.column], cell]);
      this.#grid.show([say("question"), fileName(rows[0].file)], lines);
    } else {
      this.#grid.show([say("file"), ...questions], rows.map((row) => [fileName(row.file), ...cellsOf(row)]));
    }
    this.#grid.element.hidden = false;
    const read = rows.filter((row) => row.cells.every((cell) => cell.status !== "unread")).length;
    this.#heading.textContent = `${say("reviewed", `${count(read)} / ${count(rows.length)}`)} ${say("pressCell")}`;
    fill(this.#saving, !this.#running && downloads(() => this.route, this.question));
  }

  #fail(error) {
    this.#heading.textContent = sayError(error);
  }

  #cell(cell) {
    if (typeof cell === "string") return el("td", cell);
    const { answer, status, file, column } = cell;
    if (status === "unread" && this.#running) return el("td.unread", "…");
    const mark = status !== "found" && el("span.status", say(`cell.${status}`));
    return el(`td.${status}`, el("button.cell", { name: file, value: column }, answer, answer && mark && " ", mark));
  }

  async #open(file, column) {
    const quoted = ({ answer, before, quote, after, page, source }, _, all) => [
      el("p.muted", [all.length > 1 && answer, placeOf({ page })].filter(Boolean).join(" · ")),
      el("blockquote.passage", before, el("mark", quote), after),
      pictureOf({ id: source, source: file, page, text: quote }),
    ];
    const shown = ({ question, answer, status, note, page, quotes }) => [
      el("h3", question),
      el("p.finding", answer),
      status !== "found" && el(status === "absent" ? "p.muted" : "p.warning", say(`meaning.${status}`), " ", note),
      originalOf({ id: `${file}#`, source: file, page }),
      quotes.map(quoted),
    ];
    const asked = call(`${this.route}/cell?${new URLSearchParams({ file, column })}`);
    showPanel(fileName(file), await asked.then(shown, (error) => el("p.error", sayError(error))));
  }
}

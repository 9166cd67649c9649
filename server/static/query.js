// A query: its SQL as it ran, its result as a table or a chart, and the rows behind it.

import { call } from "./api.js";
import { button, el, fill } from "./dom.js";
import { Grid, count, downloads } from "./tables.js";
import { language, say, sayError } from "./words.js";

const COLOURS = ["#14968a", "#e08a1e", "#5b7be8", "#d4589a", "#8a9a2a", "#8d8d99"];

/** A result that was too large to keep has only its SQL, and the text that the model read. */
export function queryBox({ id, query, text }, { path, question }) {
  const route = `${path}/query?source=${encodeURIComponent(id)}`;
  const { sql, behind } = query;
  const kept = query.rows ? query : { is_cut: true, text };
  return el(
    "div.query",
    el("pre.sql", { tabIndex: 0 }, sql),
    rowsBox(route, kept, question, true),
    behind?.rows.length && [
      el("h3", behind.count === null ? say("behind") : say("behindCount", count(behind.count))),
      rowsBox(`${route}&behind`, { ...behind, is_cut: behind.count !== behind.rows.length }, `${say("behind")} ${question}`),
    ],
  );
}

function rowsBox(route, first, name, isResult = false) {
  const [box, grid, saving] = [el("div.rows"), new Grid(), downloads(() => route, name)];
  const draw = ({ columns, rows, is_cut, checks = [], text }, isFresh) => {
    const more = button(".link", say("moreRows"), async () => {
      more.disabled = true;
      try {
        draw(await call(route), true);
      } catch (error) {
        more.replaceWith(el("span.problem", sayError(error)));
      }
    });
    const extent = rows && say(is_cut ? "firstRows" : "allRows", count(rows.length));
    fill(
      box,
      isResult && checks.map((check) => el("p.warning", check[language])),
      rows ? grid.show(columns, rows) : el("pre", { tabIndex: 0 }, text),
      el("p.muted", extent, " ", isFresh ? say(is_cut ? "freshAndCut" : "fresh") : is_cut && more),
      isResult && rows && chartBox(columns, rows),
      saving,
    );
  };
  draw(first, false);
  return box;
}

/** The first column and any others of text are the labels, and each further one of numbers a series. */
function chartData(columns, rows) {
  const isSeries = (column) => {
    const values = rows.map((row) => row[column]).filter((value) => value !== null);
    return column > 0 && values.length > 0 && values.every((value) => typeof value === "number");
  };
  const series = [...columns.keys()].filter(isSeries);
  const labelOf = (row) => row.filter((_, column) => !series.includes(column)).join(" · ");
  const datasets = series.map((column, index) => {
    const colour = COLOURS[index % COLOURS.length];
    return { label: columns[column], data: rows.map((row) => row[column]), backgroundColor: colour, borderColor: colour };
  });
  return { labels: rows.map(labelOf), datasets };
}

function chartBox(columns, rows) {
  if (rows.length < 2 || !chartData(columns, rows).datasets.length) return null;
  const [canvas, problem] = [el("canvas", { role: "img" }), el("span.problem")];
  const frame = el("div.chart", { hidden: true }, canvas);
  const show = async (type) => {
    try {
      await import("./chart.umd.min.js"); // which defines Chart
    } catch {
      problem.textContent = say("error.offline");
      return;
    }
    Chart.getChart(canvas)?.destroy();
    frame.hidden = choices[type].ariaPressed === "true";
    for (const [each, choice] of Object.entries(choices)) choice.ariaPressed = each === type && !frame.hidden;
    if (frame.hidden) return;
    const { color, borderTopColor, fontFamily } = getComputedStyle(frame);
    Object.assign(Chart.defaults, { color, borderColor: borderTopColor }).font.family = fontFamily;
    canvas.ariaLabel = `${say(`chart.${type}`)}: ${columns.join(", ")}`;
    new Chart(canvas, { type, data: chartData(columns, rows), options: { animation: false, maintainAspectRatio: false } });
    frame.scrollIntoView({ block: "nearest" });
  };
  const choice = (type) => button(".outlined", say(`chart.${type}`), () => show(type));
  const choices = { bar: choice("bar"), line: choice("line") };
  return el("div", el("div.tools", choices.bar, choices.line, problem), frame);
}

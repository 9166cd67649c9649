// What opens over the conversation: a source, the origin of a figure, and the documents.

import { call, sendSignedIn } from "./api.js";
import { argumentList } from "./approval.js";
import { button, byId, el, fill, patch, showPanel } from "./dom.js";
import { queryBox } from "./query.js";
import { say, sayError } from "./words.js";

const FILES_EVERY_MS = 2000;

/** The page or rows of a source, and its heading. */
export function placeOf(source) {
  const span = (value) => [...new Set([value].flat().filter(Boolean))].join("–");
  const page = source.page && say("page", span([source.page, source.last_page]));
  const rows = source.rows && say("rows", span(source.rows));
  return [page, rows, source.heading].filter(Boolean).join(" · ");
}

/** An attached file stands in a folder of its conversation's, which means nothing to a person. */
export const fileName = (name) => name.replace(/^attached-[a-z]{12}\//, "");

/** A query that read several files has an id for each, and they end alike. */
export function withoutRepeats(sources) {
  const resultOf = ({ id, query }) => (query ? id.slice(id.lastIndexOf("#")) : id);
  return sources.filter((source) => source === sources.find((other) => resultOf(other) === resultOf(source)));
}

/** Passages, queries, or a tool's calls. `turn` has all its `sources`, its `question` and its `path`. */
export function showSources(sources, turn) {
  const about = (source) => [
    el("p.muted", [sources.length > 1 && fileName(source.source), placeOf(source)].filter(Boolean).join(" · ")),
    originalOf(source),
  ];
  const passage = (source) => [
    sources.length === 1 && pictureOf(source),
    el("blockquote.passage", ownText(source) || say(source.withheld ? "withheld" : "noText")),
  ];
  const shown = (source) => {
    if (source.calls) return source.calls.map((made) => callBox(made, turn));
    return [about(source), source.query ? queryBox(source, turn) : passage(source)];
  };
  showPanel([...new Set(sources.map((source) => fileName(source.source)))].join(", "), sources.map(shown));
}

const ownText = ({ text, heading }) => text.replace(`${heading}\n`, "");

function isFile({ id, source, withheld }) {
  const isServed = !byId("show-files").hidden || fileName(source) !== source;
  return isServed && !withheld && id.startsWith(`${source}#`) && /\.\w+$/.test(source) && !source.includes("://");
}

export function originalOf(cited) {
  if (!isFile(cited)) return null;
  const href = `api/files/${cited.source.split("/").map(encodeURIComponent).join("/")}${cited.page ? `#page=${cited.page}` : ""}`;
  return el("a.original", { href, target: "_blank" }, say("original"));
}

/** A PDF's page as it is now, with the passage marked and scrolled to. */
export function pictureOf(cited) {
  if (!isFile(cited) || !cited.page || !/\.pdf$/i.test(cited.source)) return null;
  const figure = el("figure.picture", el("p.muted", say("drawing")));
  const draw = async () => {
    const body = { file: cited.source, page: cited.page, passage: ownText(cited).toWellFormed() };
    const response = await sendSignedIn("picture", "POST", body);
    const image = await createImageBitmap(await response.blob()); // the page's policy allows no blob: address
    const canvas = el("canvas", { width: image.width, height: image.height, role: "img", ariaLabel: placeOf({ page: cited.page }) });
    canvas.getContext("2d").drawImage(image, 0, 0);
    const [sheet, markedAt] = [el("div.sheet", { tabIndex: 0 }, canvas), response.headers.get("X-Marked-At")];
    const toMark = () => (sheet.scrollTop = markedAt * canvas.offsetHeight - sheet.clientHeight / 2);
    canvas.onclick = () => {
      sheet.classList.toggle("enlarged");
      toMark();
    };
    fill(figure, sheet, !markedAt && el("p.muted", say("unmarked")));
    toMark();
  };
  draw().catch((error) => fill(figure, el("p.warning", sayError(error))));
  return figure;
}

/** A query or a formula with its result, and the way to what it read. */
function callBox({ args, result, sources }, turn) {
  const read = turn.sources.filter((source) => sources.includes(source.id));
  if (read[0]?.query) return el("div.call", queryBox(read[0], turn));
  const link = (source) => button(".link", say("see", fileName(source.source)), () => showSources([source], turn));
  const text = read.reduce((text, { id }) => (text.startsWith(`[${id}] `) ? text.slice(id.length + 3) : text), result);
  return el("div.call", argumentList(args), el("pre", { tabIndex: 0 }, text), read.map(link));
}

export function originOf({ origin, source, assumed, cited, found_in, opposite }) {
  if (found_in) return say("origin.notIn", fileName(cited)) + say("origin.butIn", fileName(found_in));
  if (opposite) return say("origin.opposite");
  if (assumed) return say("origin.assumed", say(`constant.${assumed}`) ?? assumed);
  if (!source && ["passage", "tool"].includes(origin)) return say("origin.somewhere");
  const kind = source === "count" && origin === "arithmetic" ? "count" : origin;
  const name = source && fileName(source);
  return (name ? say(`origin.${kind}.of`, name) : null) ?? say(`origin.${kind}`, name) ?? origin;
}

export function showFigure(figure, turn) {
  const { sources, unaided } = turn;
  const trace = (part) => {
    const source = part.origin !== "instructions" && sources.find(({ id }) => id === (part.found_in ?? part.source));
    // A figure stored by an earlier release names only its tool, so each call of that is shown.
    const calls = source?.calls?.filter(({ id }) => !part.call || id === part.call);
    return el(
      "li",
      el(part.supported || unaided ? "strong" : "strong.problem", part.text),
      " ",
      source && !calls ? button(".link", originOf(part), () => showSources([source], turn)) : originOf(part),
      part.argument && el("code.muted", ` → ${part.argument}`),
      calls?.map((made) => callBox(made, turn)),
      part.inputs?.length && el("ul.origins", part.inputs.map(trace)),
    );
  };
  const origins = el("ul.origins", trace(figure));
  const said = [...origins.querySelectorAll(".warning")].map((check) => check.textContent); // by a query's own box
  showPanel(
    say("figureTitle", figure.text),
    !figure.supported && (unaided ? el("p.muted", say("unaided")) : el("p.warning", say("unsupported"))),
    figure.doubts?.map((doubt) => !said.includes(doubt) && el("p.warning", doubt)),
    origins,
  );
}

/** The list follows the folder for as long as it is open. */
export async function showFiles() {
  const list = el("div", el("p.muted", say("working")));
  showPanel(say("files"), list);
  while (list.isConnected && byId("panel").open) {
    patch(list, await call("files").then(fileList, (error) => el("div", el("p.error", sayError(error)))));
    await new Promise((resolve) => setTimeout(resolve, FILES_EVERY_MS));
  }
}

function fileList({ files, indexing, problem }) {
  const count = (passages) => say(passages === 1 ? "onePassage" : "passages", passages);
  const row = ({ name, problem, passages, warnings = [] }) =>
    el("li", el("span", name), el("span.muted", problem ?? count(passages)), warnings.map((text) => el("p.warning", text)));
  const group = (word, some) => [el("h3", say(word, some.length)), el("ul.files", some.map(row))];
  const skipped = files.filter((file) => file.problem);
  return el(
    "div",
    el("div", problem && el("p.warning", problem), indexing && el("p.muted", say("indexing"))),
    el("div", skipped.length && group("skipped", skipped)),
    group("indexed", files.filter((file) => !file.problem)),
  );
}

// What opens over the conversation: a source, the origin of a figure, and the documents.

import { call } from "./api.js";
import { argumentList } from "./approval.js";
import { button, byId, el, patch, showPanel } from "./dom.js";
import { say, sayError } from "./words.js";

const FILES_EVERY_MS = 2000;

/** The page or rows of a source, and its heading. */
export function placeOf(source) {
  const span = (value) => [...new Set([value].flat().filter(Boolean))].join("–");
  const page = source.page && say("page", span([source.page, source.last_page]));
  const rows = source.rows && say("rows", span(source.rows));
  return [page, rows, source.heading].filter(Boolean).join(" · ");
}

/** Passages, or a tool's calls. `all` are the turn's sources, to which a call may lead. */
export function showSources(sources, all) {
  const passage = (source) => [
    el("p.muted", [sources.length > 1 && source.source, placeOf(source)].filter(Boolean).join(" · ")),
    originalOf(source),
    el("blockquote.passage", source.text.replace(`${source.heading}\n`, "") || say(source.withheld ? "withheld" : "noText")),
  ];
  showPanel(
    [...new Set(sources.map((source) => source.source))].join(", "),
    sources.map((source) => source.calls?.map((made) => callBox(made, all)) ?? passage(source)),
  );
}

function originalOf({ id, source, page, withheld }) {
  const isFile = id.startsWith(`${source}#`) && /\.\w+$/.test(source) && !source.includes("://");
  if (!isFile || withheld || byId("show-files").hidden) return null;
  const href = `api/files/${source.split("/").map(encodeURIComponent).join("/")}${page ? `#page=${page}` : ""}`;
  return el("a.original", { href, target: "_blank" }, say("original"));
}

/** A formula or a query with its result, and the way to the rows that it read. */
function callBox({ args, result, sources }, all) {
  const read = all.filter((source) => sources.includes(source.id));
  const link = (source) => button(".link", say("see", source.source), () => showSources([source], all));
  const text = read.reduce((text, { id }) => (text.startsWith(`[${id}] `) ? text.slice(id.length + 3) : text), result);
  return el("div.call", argumentList(args), el("pre", { tabIndex: 0 }, text), read.map(link));
}

export function originOf({ origin, source }) {
  if (!source && ["passage", "tool"].includes(origin)) return say("origin.somewhere");
  const kind = source === "count" && origin === "arithmetic" ? "count" : origin;
  return (source ? say(`origin.${kind}.of`, source) : null) ?? say(`origin.${kind}`, source) ?? origin;
}

export function showFigure(figure, sources, unaided) {
  const trace = (part) => {
    const source = part.origin !== "instructions" && sources.find(({ id }) => id === part.source);
    // A figure stored by an earlier release names only its tool, so each call of that is shown.
    const calls = source?.calls?.filter(({ id }) => !part.call || id === part.call);
    return el(
      "li",
      el(part.supported || unaided ? "strong" : "strong.problem", part.text),
      " ",
      source && !calls ? button(".link", originOf(part), () => showSources([source], sources)) : originOf(part),
      part.argument && el("code.muted", ` → ${part.argument}`),
      calls?.map((made) => callBox(made, sources)),
      part.inputs?.length && el("ul.origins", part.inputs.map(trace)),
    );
  };
  showPanel(
    say("figureTitle", figure.text),
    !figure.supported && (unaided ? el("p.muted", say("unaided")) : el("p.warning", say("unsupported"))),
    el("ul.origins", trace(figure)),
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

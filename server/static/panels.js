// What opens over the conversation: a passage, the origin of a figure, and the documents.

import { button, el, showPanel } from "./dom.js";
import { say } from "./words.js";

/** The page or rows of a source, and its heading. */
export function placeOf(source) {
  const span = (value) => [...new Set([value].flat().filter(Boolean))].join("–");
  const page = source.page && say("page", span([source.page, source.last_page]));
  const rows = source.rows && say("rows", span(source.rows));
  return [page, rows, source.heading].filter(Boolean).join(" · ");
}

export function showSources(...sources) {
  const several = sources.length > 1;
  showPanel(
    [...new Set(sources.map((source) => source.source))].join(", "),
    sources.map((source) => [
      el("p.muted", [several && source.source, placeOf(source)].filter(Boolean).join(" · ")),
      el("blockquote.passage", source.text.replace(`${source.heading}\n`, "") || say("noText")),
    ]),
  );
}

export function originOf(figure) {
  return say(`origin.${figure.origin}`, figure.source) ?? figure.origin;
}

export function showFigure(figure, sources) {
  const trace = (part) => {
    const source = sources.find((source) => source.id === part.source);
    return el(
      "li",
      el(part.supported ? "strong" : "strong.problem", part.text),
      " ",
      source ? button(".link", originOf(part), () => showSources(source)) : originOf(part),
      part.argument && el("code.muted", ` → ${part.argument}`),
      part.inputs?.length && el("ul.origins", part.inputs.map(trace)),
    );
  };
  showPanel(
    say("figureTitle", figure.text),
    !figure.supported && el("p.warning", say("unsupported")),
    el("ul.origins", trace(figure)),
  );
}

export function showFiles({ files, indexing, problem }) {
  const count = (passages) => say(passages === 1 ? "onePassage" : "passages", passages);
  const row = (file) => el("li", el("span", file.name), el("span.muted", file.problem ?? count(file.passages)));
  const group = (word, some) => [el("h3", say(word, some.length)), el("ul.files", some.map(row))];
  const skipped = files.filter((file) => file.problem);
  showPanel(
    say("files"),
    problem && el("p.warning", problem),
    indexing && el("p.muted", say("indexing")),
    skipped.length && group("skipped", skipped),
    group("indexed", files.filter((file) => !file.problem)),
  );
}

// One question and its answer. The server's turns.py says what a view holds.

import { approvalCard, argumentList } from "./approval.js";
import { button, el, fill } from "./dom.js";
import { originOf, placeOf, showFigure, showSources } from "./panels.js";
import { language, say, sayError } from "./words.js";

const EMPTY = { steps: [], html: "", sources: [], figures: [], warnings: [], approvals: [] };

export class Turn {
  #question = el("p.question");
  #route = el("summary");
  #steps = el("ol");
  #trace = el("details.trace", this.#route, this.#steps);
  #answer = el("div.answer", { onclick: (event) => this.#open(event.target.dataset) });
  #sources = el("div.sources");
  #notes = el("div.notes");
  element = el("article", this.#question, this.#trace, el("div", { ariaLive: "polite" }, this.#answer, this.#sources, this.#notes));
  view = {};

  constructor(view, decide) {
    this.decide = (decision) => decide(this, decision);
    this.update({ ...EMPTY, ...view });
  }

  /** Only what changed is drawn again, so that the rest keeps its focus and its selection. */
  update(changes = this.view) {
    const view = Object.assign(this.view, changes);
    if ("question" in changes) this.#question.textContent = view.question;
    if ("steps" in changes || "domains" in changes) this.#drawTrace(view);
    if ("html" in changes || "figures" in changes) this.#drawAnswer(view);
    if ("sources" in changes) this.#drawSources(view);
    this.#drawNotes(view);
    this.element.ariaBusy = Boolean(view.running);
  }

  #drawTrace({ domains, steps }) {
    this.#trace.hidden = !domains;
    const calls = steps.length && say(steps.length === 1 ? "oneCall" : "calls", steps.length);
    const route = say("route", domains?.join(", ") || say("noTools"));
    this.#route.textContent = [route, calls].filter(Boolean).join(" · ");
    const item = ({ tool, args, status, result }) =>
      el(
        "li",
        el("code", tool),
        status !== "ok" && el(status === "open" ? "span.muted" : "span.problem", say(`step.${status}`) ?? status),
        argumentList(args),
        result && el("pre", { tabIndex: 0 }, result),
      );
    fill(this.#steps, steps.map(item));
  }

  #drawAnswer({ html, figures }) {
    this.#answer.innerHTML = html; // made by markup.py, which escapes all foreign text
    for (const mark of this.#answer.querySelectorAll(".figure")) {
      const figure = figures[mark.dataset.figure];
      mark.title = figure.supported ? originOf(figure) : say("unsupported");
    }
  }

  #drawSources({ sources }) {
    const cited = sources.filter((source) => source.cited);
    const others = sources.filter((source) => !source.cited);
    const chip = (source, index) => {
      const label = [el("b", `${index + 1}`), source.source, el("span.muted", placeOf(source))];
      return button(".source", label, () => showSources(source));
    };
    const more = say(cited.length ? "alsoFound" : "found", others.length);
    fill(this.#sources, cited.map(chip), others.length && button(".source.muted", more, () => showSources(...others)));
  }

  #drawNotes({ running, html, ending, error, figures, warnings, approvals }) {
    if (running) return fill(this.#notes, !html && el("p.muted.working", say("working")));
    const unfinished = !ending && !error && !approvals.length;
    const doubted = [...new Set(figures.filter((figure) => !figure.supported).map((figure) => figure.text))];
    const cautions = [
      doubted.length && say("unsupportedFigures", new Intl.ListFormat(language).format(doubted)),
      ...warnings,
      say(`ending.${ending}`),
    ];
    fill(
      this.#notes,
      cautions.map((text) => text && el("p.warning", text)),
      unfinished && el("p.muted", say("unfinished")),
      error && el("p.error", { role: "alert" }, sayError(error)),
      approvals.map((approval) => approvalCard(approval, this.decide)),
    );
  }

  #open({ source, figure }) {
    const { sources, figures } = this.view;
    if (source) showSources(sources.find(({ id }) => id === source));
    if (figure) showFigure(figures[figure], sources);
  }
}

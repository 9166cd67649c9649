// One question and its answer. The server's turns.py says what a view holds.

import { Card, argumentList } from "./approval.js";
import { button, copy, el, fill, guarded, patch } from "./dom.js";
import { Feedback } from "./feedback.js";
import { originOf, placeOf, showFigure, showSources } from "./panels.js";
import { language, say, sayError } from "./words.js";

const EMPTY = { steps: [], html: "", sources: [], figures: [], warnings: [], cards: [], approvals: [] };

export class Turn {
  #question = el("p.question");
  #route = el("summary");
  #steps = el("ol");
  #trace = el("details.trace", this.#route, this.#steps);
  #cards = el("div");
  #answer = el("div.answer", { onclick: (event) => this.#press(event.target.closest("button")) });
  #sources = el("div.sources", { onclick: (event) => this.#press(event.target.closest("button")) });
  #notes = el("div.notes");
  #status = el("p.muted.working");
  #actions = el("div.turn-actions");
  element = el(
    "article",
    [this.#question, this.#trace, this.#cards],
    el("div", { ariaLive: "polite" }, this.#answer, this.#sources, this.#notes),
    [this.#status, this.#actions],
  );
  #cardsByKey = new Map();
  #drawn = new Map();
  #feedback;
  #since;
  #timer;
  view = {};

  constructor(conversation, view) {
    this.conversation = conversation;
    this.#feedback = new Feedback(conversation);
    this.element.append(this.#feedback.element);
    this.show(view);
  }

  /** A part is drawn again only if it has changed, so that it keeps its focus and its selection. */
  show(view) {
    const { activity } = this.view;
    view = this.view = { ...EMPTY, ...view };
    const draw = (part, ...shown) => {
      const drawn = JSON.stringify([shown, language]);
      if (drawn !== this.#drawn.get(part)) part.call(this, view);
      this.#drawn.set(part, drawn);
    };
    const { running, ending, error, approvals } = view;
    draw(this.#drawTrace, view.question, view.domains, view.steps);
    draw(this.#drawAnswer, view.html, view.figures, view.unaided);
    draw(this.#drawSources, view.sources);
    draw(this.#drawNotes, running, ending, error, approvals.length, view.warnings, view.figures, view.index, view.unchecked, view.unaided, view.steps);
    draw(this.#drawActions, running, ending, view.text, view.warnings, approvals.length);
    this.#drawCards(view);
    this.#feedback.update(view);
    if (!running || !this.#since || view.activity !== activity) {
      this.#since = running && Date.now() - 1000 * (view.activity?.seconds ?? 0);
    }
    this.#drawStatus();
    this.element.ariaBusy = Boolean(running);
  }

  update(changes = {}) {
    this.show({ ...this.view, ...changes });
  }

  #drawTrace({ question, domains, steps }) {
    this.#question.textContent = question;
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

  #drawCards({ cards, running }) {
    const decide = (decision) => this.conversation.decide(this, decision);
    const draw = (card) => {
      if (!this.#cardsByKey.has(card.key)) this.#cardsByKey.set(card.key, new Card(decide));
      return this.#cardsByKey.get(card.key).update(card, Boolean(running));
    };
    fill(this.#cards, cards.map(draw));
  }

  #drawAnswer({ html, figures }) {
    const model = el("div", { innerHTML: html }); // made by markup.py, which escapes all foreign text
    for (const mark of model.querySelectorAll(".figure")) {
      mark.title = mark.matches(".unsupported") ? say("unsupported") : originOf(figures[mark.dataset.figure]);
    }
    for (const copier of model.querySelectorAll(".copy")) [copier.textContent, copier.ariaLabel] = [say("copy"), say("copyCode")];
    patch(this.#answer, model);
  }

  #drawSources({ sources }) {
    const cited = sources.filter((source) => source.cited);
    const others = sources.filter((source) => source.found && !source.cited);
    const chip = (source, index) => {
      const made = el("button.source", el("b", `${index + 1}`), el("span", source.source), el("span.muted", placeOf(source)));
      made.dataset.source = source.id;
      return made;
    };
    const more = others.length && el("button.source.muted", say(cited.length ? "alsoFound" : "found", others.length));
    patch(this.#sources, el("div", cited.map(chip), more));
  }

  #drawNotes({ running, ending, error, warnings, figures, cards, approvals, index, unchecked, unaided, steps }) {
    const withdrawn = cards.some((card) => ["withdrawn", "void"].includes(card.outcome)); // which its card says
    const stopped = !ending && !running && (error ? error.code === "stopped" : !approvals.length && !withdrawn);
    const doubted = [...new Set(figures.filter((figure) => !figure.supported && !unaided).map(({ text }) => text))];
    const cautions = [
      doubted.length && say("unsupportedFigures", new Intl.ListFormat(language).format(doubted)),
      ...warnings,
      say(`index.${index}`),
      !running && unchecked && say("unchecked"),
      say(`ending.${ending}`),
    ];
    const isAbout = (card, step) => card.tool === step.tool && Object.entries(step.args).every(([name, text]) => card.args[name] === text);
    const unasked = steps.filter((step) => step.action && !cards.some((card) => isAbout(card, step)));
    const spelt = ({ tool, args }) => `${tool}(${Object.entries(args).map((pair) => pair.join("=")).join(", ")})`;
    fill(
      this.#notes,
      unasked.map((step) => el("p.ran", say("ranAction", spelt(step)))),
      cautions.map((text) => text && el("p.warning", text)),
      unaided && el("p.muted", say("unaided")),
      stopped ? el("p.muted", say("unfinished")) : error && el("p.error", { role: "alert" }, sayError(error)),
    );
  }

  #drawActions({ running, ending, text, warnings, approvals }) {
    const failed = ending ? ["model_timeout", "empty_reply"].includes(ending) : !approvals.length;
    const copier = button("", say("copy"), () => copyWith(copier, [text, ...warnings].join("\n\n")));
    const retry = failed && guarded(".outlined.retry", say("retry"), () => this.conversation.retry(this));
    fill(this.#actions, !running && [retry, text && copier, ending && this.#feedback.thumbs]);
  }

  #drawStatus() {
    const { running, activity, steps } = this.view;
    clearTimeout(this.#timer);
    this.#status.hidden = !running;
    if (!running) return;
    const tools = new Set(steps.filter((step) => step.status === "open").map((step) => step.tool));
    const approved = this.view.cards.find((card) => card.outcome === "running");
    const doing = say(`activity.${activity?.kind}`, approved?.tool ?? [...tools].join(", ")) ?? say("working");
    const seconds = Math.floor((Date.now() - this.#since) / 1000);
    this.#status.textContent = seconds < 2 ? doing : `${doing} ${say("seconds", seconds)}`;
    this.#timer = setTimeout(() => this.#drawStatus(), 1000);
  }

  #press(pressed) {
    const { sources, figures, unaided } = this.view;
    if (!pressed) return;
    const { source, figure } = pressed.dataset;
    if (source) showSources([sources.find(({ id }) => id === source)], sources);
    else if (figure) showFigure(figures[figure], sources, unaided);
    else if (pressed.matches(".copy")) copyWith(pressed, pressed.previousSibling.textContent.replace(/\n$/, ""));
    else showSources(sources.filter((each) => each.found && !each.cited), sources);
  }
}

async function copyWith(copier, text) {
  copier.textContent = await copy(text).then(() => say("copied"), () => say("notCopied"));
  setTimeout(() => (copier.textContent = say("copy")), 2000);
}

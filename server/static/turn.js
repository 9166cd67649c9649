// One question and its answer. The server's turns.py says what a view holds.

import { Card, argumentList } from "./approval.js";
import { button, copy, el, fill, guarded, patch } from "./dom.js";
import { Feedback } from "./feedback.js";
import { fileName, originOf, placeOf, showFigure, showSources, withoutRepeats } from "./panels.js";
import { Review } from "./review.js";
import { downloads } from "./tables.js";
import { language, say, sayError } from "./words.js";

const EMPTY = { steps: [], html: "", sources: [], figures: [], warnings: [], cards: [], approvals: [], reviews: {} };

export class Turn {
  #question = el("p.question");
  #route = el("summary");
  #steps = el("ol");
  #working = el("div.worked");
  #trace = el("details.trace", this.#route, this.#steps, this.#working);
  #cards = el("div");
  #reviews = el("div");
  #answer = el("div.answer", { onclick: (event) => this.#press(event.target.closest("button")) });
  #sources = el("div.sources", { onclick: (event) => this.#press(event.target.closest("button")) });
  #notes = el("div.notes");
  #status = el("p.muted.working");
  #actions = el("div.turn-actions");
  element = el(
    "article",
    [this.#question, this.#trace, this.#cards, this.#reviews],
    el("div", { ariaLive: "polite" }, this.#answer, this.#sources, this.#notes),
    [this.#status, this.#actions],
  );
  #cardsByKey = new Map();
  #reviewsByName = new Map();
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
    draw(this.#drawTrace, view.question, view.domains, view.steps, view.working);
    draw(this.#drawAnswer, view.html, view.figures, view.unaided, running);
    draw(this.#drawSources, view.sources);
    draw(this.#drawNotes, running, ending, error, approvals.length, view.warnings, view.figures, view.index, view.unchecked, view.unaided, view.steps);
    draw(this.#drawActions, running, ending, view.text, approvals.length);
    this.#drawCards(view);
    this.#drawReviews(view);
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

  #drawTrace({ question, domains, steps, working }) {
    this.#question.textContent = question;
    this.#trace.hidden = !domains;
    const calls = steps.length && say(steps.length === 1 ? "oneCall" : "calls", steps.length);
    const route = say("route", domains?.join(", ") || say("noTools"));
    const lines = [...(working?.quotes ?? []), ...(working?.steps ?? [])];
    this.#route.textContent = [route, calls, lines.length && say("worked")].filter(Boolean).join(" · ");
    fill(this.#working, lines.length && [el("p.muted", say("workedHow")), el("pre", { tabIndex: 0 }, lines.join("\n"))]);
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

  #drawReviews({ reviews, running, question }) {
    const draw = ([name, done]) => {
      if (!this.#reviewsByName.has(name)) this.#reviewsByName.set(name, new Review(this.conversation.path, name, question));
      return this.#reviewsByName.get(name).update(done, Boolean(running));
    };
    fill(this.#reviews, Object.entries(reviews).map(draw));
  }

  #drawAnswer({ html, figures, running, question }) {
    const model = el("div", { innerHTML: html }); // made by markup.py, which escapes all foreign text
    for (const mark of model.querySelectorAll(".figure")) {
      const figure = figures[mark.dataset.figure];
      const isExplained = !mark.matches(".unsupported") || figure.found_in || figure.opposite;
      mark.title = [isExplained ? originOf(figure) : say("unsupported"), ...(figure.doubts ?? [])].join("\n");
      mark.classList.toggle("doubted", Boolean(figure.doubts));
    }
    for (const citation of model.querySelectorAll(".citation")) citation.title = fileName(citation.title);
    model.querySelectorAll(".table").forEach((table, number) => {
      const route = () => `${this.conversation.path}/answers/${this.view.id}/tables/${number}`;
      if (!running) table.after(downloads(route, question));
    });
    for (const copier of model.querySelectorAll(".copy")) [copier.textContent, copier.ariaLabel] = [say("copy"), say("copyCode")];
    patch(this.#answer, model);
  }

  #drawSources({ sources }) {
    const cited = sources.filter((source) => source.cited);
    const queries = withoutRepeats(sources).filter((source) => source.query && source.found && !source.cited);
    const others = otherPassages(sources);
    const chip = (source, index) => {
      const place = source.query ? say("queryResult") : placeOf(source);
      const made = el("button.source", source.cited && el("b", `${index + 1}`), el("span", fileName(source.source)), el("span.muted", place));
      made.dataset.source = source.id;
      return made;
    };
    const more = others.length && el("button.source.muted", say(cited.length ? "alsoFound" : "found", others.length));
    patch(this.#sources, el("div", cited.map(chip), queries.map(chip), more));
  }

  #drawNotes({ running, ending, error, warnings, figures, cards, approvals, index, unchecked, unaided, steps }) {
    const withdrawn = cards.some((card) => ["withdrawn", "void"].includes(card.outcome)); // which its card says
    const stopped = !ending && !running && (error ? error.code === "stopped" : !approvals.length && !withdrawn);
    const isUnexplained = (figure) => !(figure.supported || unaided || figure.found_in || figure.opposite); // by a warning
    const doubted = [...new Set(figures.filter(isUnexplained).map(({ text }) => text))];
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

  #drawActions({ running, ending, text, approvals }) {
    const failed = ending ? ["model_timeout", "empty_reply", "cut_off"].includes(ending) : !approvals.length;
    const copier = button("", say("copy"), () => copyWith(copier, asSeen(this.#answer, this.#notes)));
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
    const { sources, figures } = this.view;
    if (!pressed) return;
    const { source, figure } = pressed.dataset;
    const turn = { ...this.view, path: this.conversation.path };
    if (source) showSources([sources.find(({ id }) => id === source)], turn);
    else if (figure) showFigure(figures[figure], turn);
    else if (pressed.matches(".copy")) copyWith(pressed, pressed.previousSibling.textContent.replace(/\n$/, ""));
    else if (pressed.matches(".source")) showSources(otherPassages(sources), turn);
  }
}

function otherPassages(sources) {
  return sources.filter((source) => source.found && !source.cited && !source.query);
}

/** The answer's text and its warnings. A table has tabs between its cells, so a spreadsheet takes it. */
function asSeen(answer, notes) {
  const text = el("div.unseen", [...answer.childNodes, ...notes.querySelectorAll(".warning")].map((node) => node.cloneNode(true)));
  for (const citation of text.querySelectorAll(".citation")) {
    const before = citation.previousSibling;
    if (before instanceof Text) before.data = before.data.trimEnd();
    citation.remove();
  }
  for (const control of text.querySelectorAll(".copy, .tools")) control.remove();
  for (const figure of text.querySelectorAll(".figure")) figure.replaceWith(figure.textContent);
  for (const link of text.querySelectorAll("a[href]")) {
    if (!link.title.endsWith(link.textContent)) link.append(` (${link.title})`);
  }
  for (const list of text.querySelectorAll("ol, ul")) {
    [...list.children].forEach((item, index) => {
      const start = item.querySelector(":scope > p") ?? item;
      start.prepend(list.matches("ol") ? `${list.start + index}. ` : "• ");
    });
  }
  document.body.append(text); // only what is laid out has its line breaks
  const seen = text.innerText.trim();
  text.remove();
  return seen;
}

async function copyWith(copier, text) {
  copier.textContent = await copy(text).then(() => say("copied"), () => say("notCopied"));
  setTimeout(() => (copier.textContent = say("copy")), 2000);
}

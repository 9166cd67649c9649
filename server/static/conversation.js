// One conversation: its turns, its draft, and the answer that it follows. It goes on while another
// one is open, and all that it does stays with it.

import { call, follow } from "./api.js";
import { Attachments } from "./attach.js";
import { button, byId, el, fill } from "./dom.js";
import { Turn } from "./turn.js";
import { say } from "./words.js";

const TURNS_AT_ONCE = 20;
const RECONNECT_MS = 3000;
const UNASKED = "unasked"; // in the tab's storage: the id of a new conversation that has files
const scroller = byId("scroller");

/** It sends "change" when the page's frame may have to follow, "list" when the list may, and "gone" once it has been deleted elsewhere. */
export class Conversation extends EventTarget {
  element = el("div");
  turns = [];
  running = false;
  problem = null;
  #earlier = false;
  #more = button(".outlined.earlier", "", () => this.#loadEarlier());
  #loading = Promise.resolve();
  #runs = 0;
  #accepted;
  #reconnect;

  /** With no id, it is a new one. */
  constructor(id) {
    super();
    this.isNew = !id;
    this.id = id ?? sessionStorage.getItem(UNASKED) ?? crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
    this.path = `conversations/${encodeURIComponent(this.id)}`;
    this.attachments = new Attachments(this.path, () => this.#changed());
  }

  attach(files) {
    if (this.isNew) sessionStorage.setItem(UNASKED, this.id);
    this.attachments.add(files);
  }

  get #isStored() {
    return this.turns.some((turn) => turn.view.checkpoint);
  }

  /** In the tab's storage, so that a reload keeps it. */
  get draft() {
    return sessionStorage.getItem(this.#draftName) ?? "";
  }

  set draft(text) {
    if (text) sessionStorage.setItem(this.#draftName, text);
    else sessionStorage.removeItem(this.#draftName);
  }

  get #draftName() {
    return this.isNew ? "draft" : `draft ${this.id}`;
  }

  /** Shows the latest turns as the server has them, and joins an answer that is under way. */
  load() {
    clearTimeout(this.#reconnect);
    this.attachments.load();
    if (this.isNew || this.running) return;
    const runs = this.#runs;
    const take = (views) => {
      if (runs !== this.#runs) return; // an answer has begun since, and has the newer word
      const awaited = this.awaitsApprover;
      const shown = views.slice(-TURNS_AT_ONCE).map((view) => this.#turnFor(view));
      const before = this.turns.slice(0, Math.max(0, this.turns.indexOf(shown[0])));
      const unsent = this.turns.slice(-1).filter((turn) => !turn.view.checkpoint && !shown.includes(turn));
      if (!before.length) this.#earlier = views.length > shown.length;
      const running = views.at(-1).running;
      this.turns = [...before, ...shown, ...(running ? [] : unsent)];
      this.problem = null;
      if (awaited && !this.awaitsApprover) this.dispatchEvent(new Event("list"));
      if (running) this.#play(shown.at(-1), "/events", "GET");
      else this.#awaitApprover();
    };
    const fail = (error) => {
      if (error.code === "offline") this.#loadLater();
      if (error.code === "not_found" && runs === this.#runs && this.#isStored) this.dispatchEvent(new Event("gone"));
      this.problem = error.code === "not_found" && this.turns.length ? null : error;
    };
    const asked = call(`${this.path}?last=${TURNS_AT_ONCE + 1}`);
    return (this.#loading = asked.then((views) => this.#keepingEnd(() => take(views)), fail).then(() => this.draw()));
  }

  async ask(text) {
    if (this.attachments.holdsQuestion) return;
    if (this.attachments.busy) {
      this.draft = text; // it stays in the box meanwhile, and may still be changed
      if (!(await this.attachments.settled()) || !this.draft.trim()) return;
      text = this.draft;
    }
    this.attachments.dropProblems();
    this.draft = "";
    if (this.isNew) sessionStorage.removeItem(UNASKED);
    this.isNew = false;
    this.#changed();
    await this.#loading; // it may show an answer under way
    if (this.running) return this.#giveBack(text, { code: "answering" });
    this.turns = this.turns.filter((turn) => turn.view.checkpoint);
    const asked = { question: text.toWellFormed(), follows: this.#isStored };
    const turn = new Turn(this, { question: text.trim() });
    this.turns.push(turn);
    const played = this.#play(turn, "", "POST", asked);
    if (this.element.isConnected) scroller.scrollTop = scroller.scrollHeight;
    const refusal = await played;
    // Once the server has the question, its answer goes on through a reload or a lost connection.
    const goesOn = !refusal && turn.view.error?.code === "offline";
    if (refusal?.code === "deleted") {
      this.#giveBack(text);
      this.dispatchEvent(new Event("gone"));
    } else if (["answering", "lost_right"].includes(refusal?.code)) {
      this.turns.pop();
      await this.load();
      this.#giveBack(text, refusal);
    } else if (turn.view.error && !goesOn && !["stopped", "unwatched", "not_found"].includes(turn.view.error.code)) {
      this.#giveBack(text);
    }
  }

  retry(turn) {
    const { question, checkpoint } = turn.view;
    const draft = this.draft.trim() === question ? "" : this.draft;
    const asked = checkpoint ? this.#resume(turn, "/retry") : this.ask(question);
    this.draft = draft;
    this.#changed();
    return asked;
  }

  decide(turn, decision) {
    return this.#resume(turn, "/decision", decision);
  }

  async stop() {
    await this.#accepted; // or the stop could overtake the question
    await call(`${this.path}/stop`, "POST").catch((error) => (this.problem = error));
    this.#changed();
  }

  draw() {
    this.#more.textContent = say("earlier");
    fill(this.element, this.#earlier && this.#more, this.turns.map((turn) => turn.element));
    this.#changed();
  }

  async #resume(turn, path, body) {
    if (this.running) return;
    const refusal = await this.#play(turn, path, "POST", body);
    if (!["not_waiting", "answering", "lost_right"].includes(refusal?.code)) return;
    await this.load();
    this.problem = refusal;
    this.#changed();
  }

  /** Follows a run into its turn. Returns the error, if the server would not start it. */
  async #play(turn, path, method, body) {
    let [started, accept] = [false];
    this.#accepted = new Promise((resolve) => (accept = resolve));
    [this.running, this.problem] = [true, null];
    this.#runs += 1;
    turn.update({ running: true, error: null });
    this.draw();
    const take = (view) => {
      const stored = turn.view.domains;
      if (turn.view.id && turn.view.id !== view.id) {
        turn.update({ running: false });
        this.turns.push((turn = new Turn(this, view)));
        this.draw();
      }
      if (!started) this.#withdrawBefore(turn);
      started = true;
      accept();
      // After a decision, a card that is still to be decided is never moved under the pointer.
      if (path === "/decision" && view.approvals.length) turn.show(view);
      else this.#keepingEnd(() => turn.show(view));
      if (!stored && view.domains) this.dispatchEvent(new Event("list"));
    };
    try {
      await follow(this.path, path, method, body, take);
    } catch (error) {
      turn.update({ running: false, error });
      if (!started && method !== "GET") return error;
      this.#loadLater();
    } finally {
      accept();
      this.running = false;
      turn.update({ running: false });
      this.#awaitApprover();
      this.#changed();
      this.dispatchEvent(new Event("list"));
    }
  }

  /** A new question withdraws the cards that still wait. */
  #withdrawBefore(turn) {
    const before = this.turns[this.turns.indexOf(turn) - 1];
    const withdrawn = (card) => (card.outcome === "waiting" ? { ...card, decision: "withdrawn", outcome: "withdrawn" } : card);
    before?.update({ cards: before.view.cards.map(withdrawn), approvals: [] });
  }

  async #loadEarlier() {
    const first = this.turns[0];
    try {
      const views = await call(`${this.path}?last=${TURNS_AT_ONCE + 1}&before=${first.view.checkpoint}`);
      if (first !== this.turns[0]) return; // a second click has fetched them again
      const top = first.element.getBoundingClientRect().top;
      this.turns.unshift(...views.slice(-TURNS_AT_ONCE).map((view) => new Turn(this, view)));
      this.#earlier = views.length > TURNS_AT_ONCE;
      this.draw();
      scroller.scrollTop += first.element.getBoundingClientRect().top - top;
    } catch (error) {
      this.problem = error;
      this.#changed();
    }
  }

  /** Whether a call lies in someone else's inbox. */
  get awaitsApprover() {
    return Boolean(this.turns.at(-1)?.view.approvals.some((card) => card.approvers));
  }

  #awaitApprover() {
    if (this.element.isConnected && this.awaitsApprover) this.#loadLater();
  }

  #loadLater() {
    clearTimeout(this.#reconnect);
    this.#reconnect = setTimeout(() => this.load(), RECONNECT_MS);
  }

  /** A turn that is on show is kept, with whatever has been typed on its cards. */
  #turnFor(view) {
    const turn = this.turns.find((turn) => turn.view.id === view.id);
    turn?.show(view);
    return turn ?? new Turn(this, view);
  }

  #keepingEnd(change) {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    const count = this.turns.length;
    change();
    if (this.turns.length !== count) this.draw();
    if (atEnd && this.element.isConnected) scroller.scrollTop = scroller.scrollHeight;
  }

  #giveBack(text, problem = null) {
    this.draft = this.draft && problem ? `${text}\n${this.draft}` : this.draft || text;
    this.problem = problem;
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

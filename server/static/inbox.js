// An approver's inbox: other people's calls that wait for a decision.

import { call } from "./api.js";
import { Card } from "./approval.js";
import { byId, el, fill, showPanel } from "./dom.js";
import { language, say, sayError } from "./words.js";

const LOOK_EVERY_MS = 5000;
const list = el("div.inbox");
const shown = new Map();
let items = []; // those that wait, and those that have become void

const keyOf = ({ thread, asked, card }) => `${thread} ${asked} ${card.key}`;

/** One call. It keeps its place until the panel is closed, so that no other comes under the pointer. */
class Item {
  #card = new Card((decision) => this.#decide(decision));
  #problem = el("p.error", { role: "alert", hidden: true });
  #state = "waiting";

  constructor(item) {
    this.item = item;
    const asked = new Date(item.asked * 1000).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
    this.element = el(
      "section",
      el("p.asker", el("strong", item.asker), el("span.muted", asked)),
      [...item.earlier, item.question].map((text) => el("blockquote.passage", { tabIndex: 0 }, text)),
      [this.#card.update(item.card), this.#problem],
    );
  }

  /** Someone else has decided, or the asker has moved on. */
  leave() {
    if (this.#state === "waiting") this.#end({ outcome: "gone" });
  }

  makeVoid() {
    this.#end({ decision: "void", outcome: "void" });
  }

  async #decide(decision) {
    const { thread, card } = this.item;
    this.#state = "sending";
    this.#problem.hidden = true;
    this.#card.update(card, true);
    try {
      await call(`inbox/${thread}`, "POST", decision);
      const args = decision.type === "edit" ? { ...card.args, ...decision.changes } : card.args;
      this.#end({ args, decision: decision.type, outcome: decision.type === "reject" ? "rejected" : "sent" });
    } catch (error) {
      this.#state = "waiting";
      if (error.code === "void") return this.makeVoid();
      if (["not_waiting", "decided"].includes(error.code)) return this.leave();
      this.#card.update(card);
      Object.assign(this.#problem, { hidden: false, textContent: sayError(error) });
    } finally {
      look();
    }
  }

  #end(changes) {
    this.#state = "over";
    this.#card.update({ ...this.item.card, ...changes });
  }
}

async function look() {
  items = await call("inbox?void=1").catch(() => items);
  const waiting = items.filter(({ card }) => card.outcome === "waiting");
  byId("show-inbox").dataset.count = waiting.length || "";
  byId("menu").classList.toggle("news", waiting.length > 0);
  if (list.isConnected && byId("panel").open) draw();
}

function draw() {
  const keys = items.map(keyOf);
  for (const [key, item] of shown) if (!keys.includes(key)) item.leave();
  for (const item of items) {
    if (!shown.has(keyOf(item))) shown.set(keyOf(item), new Item(item));
    if (item.card.outcome === "void") shown.get(keyOf(item)).makeVoid();
  }
  fill(list, shown.size ? [...shown.values()].map((item) => item.element) : el("p.muted", say("inboxEmpty")));
}

export function watchInbox() {
  byId("show-inbox").hidden = false;
  byId("show-inbox").onclick = () => {
    shown.clear();
    draw();
    showPanel(say("inbox"), list);
    look();
  };
  look();
  setInterval(() => document.hidden || look(), LOOK_EVERY_MS);
}

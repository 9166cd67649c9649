// The card on which a person approves, edits or rejects a call. It stays, to show what came of it.

import { el, fill, guarded } from "./dom.js";
import { language, say } from "./words.js";

/** What a person agrees to is shown in full, with its hidden characters spelt out. */
function visible(text) {
  const spelt = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, spelt);
}

export function argumentList(args, show = visible) {
  const rows = Object.entries(args).map(([name, text]) => [el("dt", visible(name)), el("dd", show(text, name))]);
  return rows.length ? el("dl", rows) : null;
}

/** The server's cards.py says what a card's view holds. */
export class Card {
  element = el("section.approval", { tabIndex: -1 });
  #actions = el("fieldset.actions");
  #text = el("input"); // the reason for rejecting, or the reply to a tool
  #changes = null; // while editing; kept, in case the server refuses them
  #view;
  #drawn;

  /** With no `decide`, the card is only to be read. */
  constructor(decide) {
    this.decide = decide;
  }

  update(view, busy = false) {
    this.#view = view;
    this.#actions.disabled = busy;
    const drawn = JSON.stringify([view, language]);
    if (drawn !== this.#drawn) this.#draw();
    this.#drawn = drawn;
    return this.element;
  }

  #draw() {
    const { tool, prompt, reason, args = {}, defaulted, outcome, again, approvers } = this.#view;
    const open = outcome === "waiting" && this.decide;
    const title = say(!tool ? "toolAsks" : ["waiting", "gone"].includes(outcome) ? "approval" : `decision.${this.#view.decision}`);
    const value = (text, name) => [visible(text), defaulted.includes(name) && el("span.muted", say("byDefault"))];
    this.element.className = `approval ${outcome}`;
    this.element.ariaLabel = title;
    fill(
      this.element,
      el("h3", title, " ", tool && el("code", tool)),
      (reason || prompt) && el("p", visible(reason || prompt)),
      again && el("p", say("again")),
      argumentList(args, open && this.#changes ? (text, name) => this.#field(text, name) : value),
      open && approvers && el("p.outcome", { role: "status" }, say("waitsFor", approvers.join(", "))),
      open && approvers && el("p.muted", say("approverSees")),
      open ? fill(this.#actions, this.#buttons()) : this.#outcome(),
    );
  }

  #buttons() {
    const { tool, prompt, approvers } = this.#view;
    const answer = (type) => () => {
      this.element.style.minHeight = `${this.element.offsetHeight}px`; // nothing below it moves up
      this.element.focus({ preventScroll: true });
      this.decide({ id: this.#view.id, type, message: this.#text.value, changes: this.#changes ?? {} });
    };
    const edit = (changes) => () => {
      this.#changes = changes;
      this.#draw();
      (this.element.querySelector("textarea") ?? this.element).focus();
    };
    this.#text.ariaLabel = tool ? say("reason") : prompt;
    this.#text.placeholder = tool ? say("reason") : "";
    if (!tool) return [this.#text, guarded(".primary", say("send"), answer("reply"))];
    if (approvers) return [guarded(".outlined", say("withdraw"), answer("withdraw"))];
    if (this.#changes) {
      return [guarded(".primary", say("runEdited"), answer("edit")), guarded(".outlined", say("cancel"), edit(null))];
    }
    // Edit is last, so that no other button comes to lie where it was.
    return [
      guarded(".primary", say("approve"), answer("approve")),
      guarded(".outlined", say("reject"), answer("reject")),
      this.#text,
      guarded(".outlined.last", say("edit"), edit({})),
    ];
  }

  #field(text, name) {
    const oneLine = !text.includes("\n");
    return el("textarea", {
      rows: 1,
      value: this.#changes[name] ?? text,
      ariaLabel: name,
      onbeforeinput: (event) => !(oneLine && event.inputType === "insertLineBreak"), // false cancels it
      oninput: ({ target }) => {
        if (oneLine && target.value.includes("\n")) target.value = target.value.replaceAll("\n", " ").trim();
        this.#changes[name] = target.value;
      },
    });
  }

  #outcome() {
    const { outcome, message, result, by } = this.#view;
    return [
      el("p.outcome", { role: "status" }, say(`outcome.${outcome}`), message && el("span.muted", ` “${message}”`)),
      by && outcome !== "withdrawn" && el("p.muted", say("decidedBy", by)),
      result && el("pre", { tabIndex: 0 }, result),
    ];
  }
}

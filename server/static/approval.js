// The card on which a person approves, edits or rejects a call.

import { button, el, fill } from "./dom.js";
import { say } from "./words.js";

/** What a person agrees to is shown in full, with its hidden characters spelt out. */
function visible(text) {
  const spelt = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, spelt);
}

export function argumentList(args, show = visible) {
  const rows = Object.entries(args).map(([name, text]) => [el("dt", visible(name)), el("dd", show(text, name))]);
  return rows.length ? el("dl", rows) : null;
}

export function approvalCard(approval, decide) {
  const card = el("section.approval", { tabIndex: -1, ariaLabel: say("approval") });
  const answer = (decision) => decide({ id: approval.id, ...decision });
  const head = () => [
    el("h3", say("approval"), " ", el("code", approval.tool)),
    approval.reason && el("p", approval.reason),
  ];

  function review() {
    const reason = el("input", { placeholder: say("reason"), ariaLabel: say("reason") });
    const buttons = [
      button(".primary", say("approve"), () => answer({ type: "approve" })),
      button(".outlined", say("edit"), edit),
      button(".outlined", say("reject"), () => answer({ type: "reject", message: reason.value })),
    ];
    return fill(card, head(), argumentList(approval.args), el("div.actions", buttons, reason));
  }

  function edit() {
    const changes = (approval.changes ??= {}); // kept, in case the server refuses them
    const field = (text, name) =>
      el("textarea", {
        rows: 1,
        value: changes[name] ?? text,
        ariaLabel: name,
        oninput: (event) => (changes[name] = event.target.value),
      });
    const cancel = () => {
      delete approval.changes;
      review().focus();
    };
    const buttons = [
      button(".primary", say("runEdited"), () => answer({ type: "edit", changes })),
      button(".outlined", say("cancel"), cancel),
    ];
    fill(card, head(), argumentList(approval.args, field), el("div.actions", buttons));
    (card.querySelector("textarea") ?? card).focus();
    return card;
  }

  function reply() {
    const text = el("input", { ariaLabel: approval.prompt });
    const send = button(".primary", say("send"), () => answer({ type: "reply", message: text.value }));
    return fill(card, el("h3", say("toolAsks")), el("p", visible(approval.prompt)), el("div.actions", text, send));
  }

  if (!approval.tool) return reply();
  return approval.changes ? edit() : review();
}

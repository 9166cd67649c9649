// The page: signing in, the list of conversations, and asking.

import { call, follow } from "./api.js";
import { button, byId, el, fill, showPanel } from "./dom.js";
import { showFiles } from "./panels.js";
import { Turn } from "./turn.js";
import { language, say, sayError, switchLanguage } from "./words.js";

const question = byId("question");
const scroller = byId("scroller");
const answering = new Map(); // conversations go on while another one is open
let current = blank();
let ready = true;

function blank() {
  const random = crypto.getRandomValues(new BigUint64Array(1))[0];
  return { id: random.toString(36), turns: [] };
}

function notify(error) {
  byId("notice").textContent = error ? sayError(error) : ready ? "" : say("loading");
  byId("notice").className = error ? "problem" : "muted";
}

function show(conversation) {
  current = conversation;
  history.replaceState(null, "", conversation.turns.length ? `#${conversation.id}` : location.pathname);
  fill(byId("turns"), conversation.turns.map((turn) => turn.element));
  byId("welcome").hidden = conversation.turns.length > 0;
  byId("sidebar").togglePopover(false);
  scroller.scrollTop = scroller.scrollHeight;
  showControls();
}

function showControls() {
  byId("send").hidden = answering.has(current.id);
  byId("stop").hidden = !answering.has(current.id);
  for (const link of byId("conversations").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#${current.id}` ? "page" : null;
  }
}

async function open() {
  const id = location.hash.slice(1);
  notify();
  try {
    const turns = id && !answering.has(id) && (await call(`conversations/${encodeURIComponent(id)}`));
    if (id !== location.hash.slice(1)) return; // another was chosen meanwhile
    show(turns ? { id, turns: turns.map((view) => new Turn(view, decide)) } : (answering.get(id) ?? blank()));
    // A call that was cut off after its approval must not be asked about as if it had never run.
    const waiting = turns && turns.at(-1).approvals?.find((approval) => approval.tool);
    if (waiting) await decide(current.turns.at(-1), { id: waiting.id, type: "check" });
  } catch (error) {
    if (error.code === "not_found") show(blank());
    notify(error);
  }
}

/** Follows a run into its turn. Returns the error, if the server would not start it. */
async function play(turn, path, body) {
  const conversation = current;
  const { signal } = (conversation.stopper = new AbortController());
  const update = (changes) => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    turn.update(changes);
    if (atEnd) scroller.scrollTop = scroller.scrollHeight;
  };
  let started = false;
  answering.set(conversation.id, conversation);
  turn.update({ running: true, error: null, approvals: [] });
  notify();
  show(conversation);
  question.focus();
  try {
    await follow(`conversations/${conversation.id}${path}`, body, signal, (changes) => {
      if (!started) listConversations();
      started = true;
      update(changes);
    });
  } catch (error) {
    if (!signal.aborted && !started) return error;
    if (!signal.aborted) update({ error });
  } finally {
    answering.delete(conversation.id);
    update({ running: false });
    showControls();
    listConversations();
  }
}

async function ask(text) {
  if (!text.trim() || answering.has(current.id)) return;
  const conversation = current;
  const before = conversation.turns.at(-1);
  const waiting = before?.view.approvals;
  const turn = new Turn({ question: text.trim() }, decide);
  before?.update({ approvals: [] }); // a new question withdraws them
  conversation.turns.push(turn);
  question.value = "";
  const refusal = await play(turn, "", { question: text.toWellFormed() });
  if (refusal || turn.view.error) question.value ||= text; // ready to send again
  if (refusal) {
    conversation.turns.pop();
    before?.update({ approvals: waiting });
    show(current);
    notify(refusal);
  }
}

async function decide(turn, decision) {
  const { approvals } = turn.view;
  const refusal = await play(turn, "/decision", decision);
  if (refusal?.code === "not_waiting") {
    await open();
    notify(refusal);
  } else if (refusal || turn.view.error?.code === "invalid_edit") {
    turn.update({ approvals, error: refusal ?? turn.view.error });
  }
}

async function listConversations() {
  const item = ({ id, title }) =>
    el(
      "li",
      el("a", { href: `#${id}`, title }, title),
      el("button", { ariaLabel: say("deleteNamed", title), onclick: () => confirmDelete(id, title) }, "✕"),
    );
  await call("conversations").then((all) => fill(byId("conversations"), all.map(item)), notify);
  showControls();
}

function confirmDelete(id, title) {
  const remove = async () => {
    byId("panel").close();
    await call(`conversations/${id}`, "DELETE").then(() => id === current.id && show(blank()), notify);
    listConversations();
  };
  showPanel(say("deleteNamed", title), el("p", say("deleteSure", title)), button(".danger", say("delete"), remove));
}

async function watchStatus() {
  const status = await call(`status?language=${language}`);
  ready = status.ready;
  notify();
  if (!ready) return setTimeout(() => watchStatus().catch(notify), 1000);
  byId("show-files").hidden = !status.documents;
  fill(byId("suggestions"), status.suggestions.map((text) => button(".outlined", text, () => ask(text))));
}

function translate() {
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  for (const element of document.querySelectorAll("[data-word]")) element.textContent = say(element.dataset.word);
  for (const element of document.querySelectorAll("[data-label]")) element.ariaLabel = say(element.dataset.label);
  question.placeholder = say("ask");
}

async function signIn(key = "") {
  try {
    await call("session", "POST", { key });
    byId("sign-in").close();
    await watchStatus();
    await Promise.all([listConversations(), location.hash && open()]);
  } catch (error) {
    if (byId("sign-in").open) byId("key-problem").textContent = sayError(error);
    else if (error.code === "invalid_api_key") byId("sign-in").showModal();
    else notify(error);
  }
}

question.onkeydown = (event) => {
  // Safari has already ended the composition when it reports the Enter that confirms it.
  const composing = event.isComposing || event.keyCode === 229;
  if (event.key !== "Enter" || event.shiftKey || composing) return;
  event.preventDefault();
  ask(question.value);
};
byId("composer").onsubmit = (event) => {
  event.preventDefault();
  ask(question.value);
};
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn(byId("key").value);
};
byId("stop").onclick = () => {
  answering.get(current.id).stopper.abort();
  question.focus();
};
byId("new").onclick = () => {
  show(blank());
  notify();
  question.focus();
};
byId("language").onclick = () => {
  switchLanguage();
  translate();
  for (const turn of current.turns) turn.update();
  watchStatus().then(listConversations, notify);
};
byId("show-files").onclick = () => call("files").then(showFiles, notify);
byId("close").onclick = () => byId("panel").close();
window.onhashchange = open;

translate();
signIn();

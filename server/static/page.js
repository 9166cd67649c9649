// The frame of the page: the list of conversations, which one is open, and the box to ask in.

import { call, signIn } from "./api.js";
import { showAttachments, watchForFiles } from "./attach.js";
import { Conversation } from "./conversation.js";
import { button, byId, el, fill, guarded, showAddress, showPanel } from "./dom.js";
import { watchInbox } from "./inbox.js";
import { showFiles } from "./panels.js";
import { language, say, sayError, switchLanguage } from "./words.js";

const LIST_AGAIN_MS = 5000; // while a call waits
const DOUBLE_CLICK_MS = 400;
const question = byId("question");
// Stop has a place of its own, so that a second click on either never lands on the other.
const stop = Object.assign(button(".outlined", "", () => current.stop().then(() => question.focus())), { id: "stop" });
const opened = new Map();
let current;
let ready = true;

function conversationFor(id) {
  if (opened.has(id)) return opened.get(id);
  const conversation = new Conversation(id || undefined);
  if (opened.has(conversation.id)) return opened.get(conversation.id); // a new one that has files
  conversation.addEventListener("change", () => conversation === current && showFrame());
  conversation.addEventListener("list", listConversations);
  conversation.addEventListener("gone", () => leaveDeleted(conversation));
  opened.set(conversation.id, conversation);
  return conversation;
}

function forget(id) {
  conversationFor(id).draft = "";
  opened.delete(id);
  localStorage.removeItem(`seen ${id}`);
  if (id === current.id) open("");
  listConversations();
}

/** Another tab has deleted it. What was typed in it moves to a new chat. */
function leaveDeleted(conversation) {
  const [wasOpen, typed] = [conversation === current, conversation.draft];
  forget(conversation.id);
  if (!wasOpen) return;
  current.draft = [typed, current.draft].filter(Boolean).join("\n");
  current.problem = { code: "deleted" };
  showFrame();
}

/** The switch is made at once, so that whatever is typed from now on belongs to this conversation. */
function open(id = location.hash.slice(1)) {
  if (current && id === (current.isNew ? "" : current.id)) return;
  current = conversationFor(id);
  fill(byId("turns"), current.element);
  redraw();
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
  current.load();
}

function redraw() {
  for (const turn of current.turns) turn.update();
  current.draw();
}

function showFrame() {
  const address = current.isNew ? "" : `#${current.id}`;
  if (location.hash !== address) showAddress(address || location.pathname);
  if (question.value !== current.draft) question.value = current.draft;
  byId("welcome").hidden = !current.isNew;
  byId("send").disabled = current.running;
  stop.hidden = !current.running;
  showAttachments(current.attachments);
  notify(current.problem);
  markCurrent();
}

function markCurrent() {
  for (const link of byId("conversations").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#${current.id}` ? "page" : null;
  }
}

function notify(error) {
  byId("notice").textContent = error ? sayError(error) : ready ? "" : say("loading");
  byId("notice").className = error ? "problem" : "muted";
}

function ask(text) {
  if (!text.trim() || current.running) return;
  const conversation = current;
  const send = () => {
    byId("panel").close();
    conversation.ask(text);
    question.focus();
  };
  if (!conversation.awaitsApprover) return send();
  const keep = button(".outlined", say("keepWaiting"), () => byId("panel").close());
  showPanel(say("withdrawTitle"), el("p", say("withdrawSure")), el("div.choices", keep, guarded(".danger", say("withdrawAndSend"), send)));
}

/** A call that waits is marked, and so is a decision until its conversation has been open here. */
function markOf({ id, approval, news }) {
  if (news && id === current.id) localStorage.setItem(`seen ${id}`, news);
  const isSeen = news && localStorage.getItem(`seen ${id}`) === news;
  return approval && !isSeen && el(`span.mark.${approval}`, say(`mark.${approval}`));
}

let listed, listAgain;
async function listConversations() {
  const stored = await call("conversations").catch(() => listed ?? []); // the conversation says why
  const isUnsent = ({ id, turns }) => turns.length && !stored.some((each) => each.id === id);
  const unsent = [...opened.values()].filter(isUnsent).map(({ id, turns }) => ({ id, title: turns[0].view.question }));
  const item = ({ id, title, approval, news }) =>
    el(
      "li",
      el("a", { href: `#${id}`, title }, title),
      markOf({ id, approval, news }),
      el("button", { ariaLabel: say("deleteNamed", title), onclick: () => confirmDelete(id, title) }, "✕"),
    );
  listed = stored;
  const items = [...unsent, ...stored].map(item);
  const shown = byId("conversations").children;
  const isAlike = (one, other) => one.textContent === other.textContent && one.firstChild.hash === other.firstChild.hash;
  const isSame = items.length === shown.length && items.every((each, index) => isAlike(each, shown[index]));
  if (!isSame) fill(byId("conversations"), items); // or the list would lose the focus at each look
  markCurrent();
  clearTimeout(listAgain);
  if (stored.some(({ approval }) => approval === "waiting")) listAgain = setTimeout(listConversations, LIST_AGAIN_MS);
}

function confirmDelete(id, title) {
  const remove = async () => {
    byId("panel").close();
    try {
      await call(`conversations/${id}`, "DELETE");
    } catch (error) {
      if (error.code !== "not_found") return notify(error);
    }
    forget(id);
  };
  // It may come up under the pointer, where the second half of a double click on ✕ would land.
  const confirm = Object.assign(button(".danger", say("delete"), remove), { disabled: true });
  setTimeout(() => (confirm.disabled = false), DOUBLE_CLICK_MS);
  showPanel(say("deleteNamed", title), el("p", say("deleteSure", title)), confirm);
}

async function watchStatus() {
  const status = await call(`status?language=${language}`);
  ready = status.ready;
  notify(current.problem);
  Object.assign(byId("person"), { hidden: !status.person, textContent: status.person ?? "" });
  if (status.approver && byId("show-inbox").hidden) watchInbox();
  if (!ready) return setTimeout(() => watchStatus().catch(notify), 1000);
  byId("show-files").hidden = !status.documents;
  fill(byId("suggestions"), status.suggestions.map((text) => button(".outlined", text, () => ask(text))));
}

function translate() {
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  for (const element of document.querySelectorAll("[data-word]")) element.textContent = say(element.dataset.word);
  for (const element of document.querySelectorAll("[data-label]")) element.ariaLabel = say(element.dataset.label);
  question.placeholder = say("ask");
  stop.textContent = say("stop");
}

question.oninput = () => (current.draft = question.value);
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
byId("new").onclick = () => {
  byId("sidebar").togglePopover(false);
  open("");
  question.focus();
};
byId("language").onclick = () => {
  switchLanguage();
  fill(byId("conversations"));
  translate();
  redraw();
  watchStatus().then(listConversations, notify);
};
const otherTabs = new BroadcastChannel("signed out");
otherTabs.onmessage = leave;
function leave() {
  sessionStorage.clear();
  location.replace(location.pathname);
}
byId("sign-out").onclick = () =>
  call("session", "DELETE").then(() => {
    otherTabs.postMessage(null);
    leave();
  }, notify);
byId("show-files").onclick = showFiles;
byId("close").onclick = () => byId("panel").close();
window.onhashchange = () => {
  open();
  if (listed?.some(({ id, news }) => news && id === current.id)) listConversations();
};
// Another tab may have asked or decided meanwhile.
window.onfocus = document.onvisibilitychange = () => document.hidden || current.load();

watchForFiles((files) => {
  current.attach(files);
  question.focus();
});
byId("send").before(stop);
translate();
const session = signIn();
open();
try {
  byId("sign-out").hidden = !(await session).key;
  await Promise.all([watchStatus(), listConversations()]);
} catch (error) {
  notify(error);
}

// A conversation's attached files: choosing, dropping and pasting them, and their row over the box.

import { call, upload } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { language, sayError } from "./words.js";

const MB = 2 ** 20;
const WORDS = {
  attach: ["Attach a file", "添加附件"],
  attached: ["Files in this conversation", "本对话的附件"],
  drop: ["Drop to attach. Only this conversation will see it.", "松开即可添加，文件仅在本对话中可见。"],
  remove: ["Remove “{}”", "移除“{}”"],
  waiting: ["Waiting…", "等待中…"],
  sending: ["Sending {}%", "上传中 {}%"],
  reading: ["Reading…", "正在读取…"],
  thenAsks: ["Your question goes as soon as the files are read.", "文件读取完成后将自动发送问题。"],
  file_too_large: ["Not attached: it is over {} MB. Split it.", "未添加：文件超过 {} MB，请拆分后再试。"],
  too_large: ["Not attached: it is too large for the server's proxy.", "未添加：文件超过了服务器代理的大小限制。"],
  not_a_file: ["Not attached: it is a folder, or cannot be opened.", "未添加：这是文件夹，或者无法打开。"],
  // The server's own words are English, and say more.
  file_type: ["{}", "未添加：无法读取这种文件，请另存为 PDF、Word、Excel 或文本文件。"],
  file_unreadable: ["{}", "未添加：文件已损坏、有密码，或其中没有文字。"],
  file_too_slow: ["{}", "未添加：读取时间过长，请拆分后再试。"],
  conversation_full: ["{}", "未添加：本对话的附件已达上限，请移除一些或新建对话。"],
  person_full: ["{}", "未添加：你的附件总量已达上限，请删除一些带附件的对话。"],
  no_attachments: ["{}", "你无权使用文档工具，因此不能添加附件。"],
};
const say = (key, value) => WORDS[key]?.[language === "zh" ? 1 : 0].replace("{}", () => value);

/** Each item is a stored file, with its `source`, or an upload, with its `state` or `problem`. */
export class Attachments {
  items = [];
  holdsQuestion = false;
  #path;
  #changed;
  #queue = Promise.resolve();
  #changes = 0;
  #maxBytes = Infinity;

  constructor(conversationPath, changed) {
    this.#path = `${conversationPath}/files`;
    this.#changed = changed;
  }

  async load() {
    const changes = this.#changes;
    const stored = await call(this.#path).catch(() => null); // the conversation says why
    if (!stored) return;
    this.#maxBytes = stored.max_bytes;
    if (changes !== this.#changes || this.busy) return; // an upload has the newer word
    const known = (file) => this.items.find((item) => item.source === file.source) ?? file;
    this.items = [...stored.files.map(known), ...this.items.filter((item) => item.problem)];
    this.#changed();
  }

  get busy() {
    return this.items.some((item) => item.state);
  }

  /** One goes at a time, since a browser has only six connections. */
  add(files) {
    for (const file of files) {
      const item = { name: file.name, state: "waiting", cancel: new AbortController() };
      this.items.push(item);
      this.#queue = this.#queue.then(() => this.#send(item, file));
    }
    this.#changed();
  }

  /** Waits for the uploads under way. False if one has failed, so that no question goes without it. */
  async settled() {
    const underWay = this.items.filter((item) => item.state);
    this.holdsQuestion = true;
    this.#changed();
    while (this.busy) await this.#queue;
    this.holdsQuestion = false;
    this.#changed();
    return underWay.every((item) => item.source);
  }

  dropProblems() {
    this.items = this.items.filter((item) => !item.problem);
  }

  async remove(item) {
    item.cancel?.abort();
    this.#changes += 1;
    try {
      if (item.source) await call(`${this.#path}?name=${encodeURIComponent(item.name)}`, "DELETE");
    } catch (error) {
      if (error.code !== "no_file") return this.#update(item, { warnings: [sayError(error)] });
    }
    this.items = this.items.filter((other) => other !== item);
    this.#changed();
  }

  async #send(item, file) {
    const progress = (share) => this.#update(item, { state: share < 1 ? "sending" : "reading", share });
    try {
      if (file.size > this.#maxBytes) throw { code: "file_too_large" };
      await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject({ code: "not_a_file" }));
      progress(0);
      const path = `${this.#path}?name=${encodeURIComponent(file.name.toWellFormed())}`;
      const stored = await upload(path, file, progress, item.cancel.signal);
      this.items = this.items.filter((other) => other.source !== stored.source); // it was there already
      this.#update(item, { ...stored, state: null });
    } catch (error) {
      const detail = error.code === "file_too_large" ? this.#maxBytes / MB : error.message;
      this.#update(item, { state: null, problem: { ...error, detail } });
    }
  }

  #update(item, changes) {
    this.#changes += 1;
    Object.assign(item, changes);
    this.#changed();
  }
}

const chips = new WeakMap();

/** An item keeps its element, so that a click on ✕ is not lost while the progress is drawn. */
function chipOf(item, attachments) {
  if (!chips.has(item)) {
    const remove = () => attachments.remove(item).then(() => byId("question").focus());
    const parts = [el("a", { target: "_blank" }), el("progress"), el("span.muted"), el("button", { type: "button", onclick: remove }, "✕"), el("p")];
    chips.set(item, el("li", parts));
  }
  const chip = chips.get(item);
  const [link, bar, status, remover, note] = chip.children;
  link.textContent = link.title = bar.ariaLabel = item.name;
  if (item.source) link.href = `api/files/${item.source.split("/").map(encodeURIComponent).join("/")}`;
  bar.hidden = !item.state;
  if (item.state === "sending") bar.value = item.share;
  else bar.removeAttribute("value");
  status.textContent = item.state ? say(item.state, Math.floor(item.share * 100)) : sizeOf(item.size);
  remover.ariaLabel = say("remove", item.name);
  const problem = item.problem && (say(item.problem.code, item.problem.detail) ?? sayError(item.problem));
  const said = problem ?? item.warnings?.join(" ") ?? "";
  if (note.textContent !== said) Object.assign(note, { role: "alert", textContent: said });
  chip.className = problem ? "refused" : said ? "doubted" : "";
  return chip;
}

function sizeOf(bytes) {
  if (bytes === undefined) return "";
  return bytes < MB ? `${Math.ceil(bytes / 1024)} KB` : `${(bytes / MB).toFixed(1)} MB`;
}

export function showAttachments(attachments) {
  const list = byId("attachments");
  const height = list.scrollHeight;
  fill(list, attachments.items.map((item) => chipOf(item, attachments)));
  if (list.scrollHeight > height) list.scrollTop = list.scrollHeight; // the newest stays in view
  list.ariaLabel = say("attached");
  byId("attach").ariaLabel = byId("attach").title = say("attach");
  byId("drop").textContent = say("drop");
  byId("held").textContent = attachments.holdsQuestion ? say("thenAsks") : "";
}

/** Calls `take` with the files that the person chooses, drops or pastes. */
export function watchForFiles(take) {
  const chooser = byId("chooser");
  byId("attach").onclick = () => chooser.click();
  chooser.onchange = () => {
    take([...chooser.files]);
    chooser.value = "";
  };

  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  let depth = 0; // each element that the pointer crosses reports its own entering and leaving
  const setDepth = (value) => (byId("drop").hidden = !(depth = Math.max(0, value)));
  window.ondragenter = (event) => void (hasFiles(event) && setDepth(depth + 1));
  window.ondragleave = (event) => void (hasFiles(event) && setDepth(depth - 1));
  window.ondragover = (event) => void (hasFiles(event) && event.preventDefault());
  window.ondrop = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    setDepth(0);
    take([...event.dataTransfer.files]);
  };

  document.addEventListener("paste", (event) => {
    const files = [...event.clipboardData.files];
    // Word and Excel put a picture of the copied text beside it.
    const isText = event.clipboardData.getData("text/plain") && files.every((file) => file.type.startsWith("image/"));
    if (!files.length || isText) return;
    event.preventDefault();
    take(files);
  });
}

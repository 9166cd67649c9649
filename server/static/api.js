// Calls to the server. A failure is thrown as {code, message}.

import { byId } from "./dom.js";
import { sayError } from "./words.js";

const OFFLINE = { code: "offline" };
let signingIn = null;

async function send(path, method, body) {
  const options = { method, headers: { "Content-Type": "application/json" }, body: body && JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { ...options, redirect: "manual" }).catch(() => {
    throw OFFLINE;
  });
  if (response.ok) return response;
  const error = await errorOf(response);
  if (error.code === "expired") offerSignIn();
  throw error;
}

/** A refusal that is not in our shape is a proxy's. It redirects or refuses once a sign-in has expired. */
async function errorOf(response) {
  const refusal = await response.json().catch(() => null);
  if (typeof refusal?.error?.code === "string") return refusal.error;
  if (response.type === "opaqueredirect" || [401, 403].includes(response.status)) return { code: "expired" };
  return response.status === 413 ? { code: "too_large" } : OFFLINE;
}

/** The proxy answers a reload with its sign-in. The tab keeps what was typed. */
function offerSignIn() {
  byId("sign-in-again").onclick = () => location.reload();
  byId("expired").showModal();
}

/** After a change of the key, the request waits for the new one and then goes ahead. */
export function sendSignedIn(...request) {
  return send(...request).catch(async (error) => {
    if (error.code !== "signed_out") throw error;
    await signIn();
    return send(...request);
  });
}

/** Asks for the key if the server wants one. Gives what the server says of the session. */
export function signIn() {
  const attempt = async (key) => (await send("session", "POST", { key })).json();
  const askForKey = (resolve) => {
    byId("sign-in").onsubmit = async (event) => {
      event.preventDefault();
      try {
        resolve(await attempt(byId("key").value));
        byId("key").value = byId("key-problem").textContent = "";
        byId("sign-in").close();
      } catch (error) {
        byId("key-problem").textContent = sayError(error);
      }
    };
    byId("sign-in").showModal();
  };
  return (signingIn ??= attempt("")
    .catch((error) => (error.code === "invalid_api_key" ? new Promise(askForKey) : Promise.reject(error)))
    .finally(() => (signingIn = null)));
}

export async function call(path, method = "GET", body = undefined) {
  return (await sendSignedIn(path, method, body)).json();
}

/** Sends a file as a request's body. `fetch` cannot report how much has gone. */
export async function upload(path, file, progress, signal) {
  await call(path); // signs in if need be, so that the file is sent only once
  signal.throwIfAborted();
  const request = new XMLHttpRequest();
  request.open("POST", `api/${path}`);
  request.upload.onprogress = (event) => progress(event.loaded / event.total);
  signal.onabort = () => request.abort();
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });
  if (!request.status) throw OFFLINE;
  const response = new Response(request.responseText, { status: request.status });
  if (response.ok) return response.json();
  throw await errorOf(response);
}

// A browser's tabs share six connections to a server. If answers held them all, Stop would wait in
// line. So only the newest few keep their streams, and the others ask now and then.
const MAX_STREAMS = 3;
const LOOK_AGAIN_MS = 1500;
const STREAMS = "streams";
const announcer = new BroadcastChannel(STREAMS);

/** Passes on a turn's whole view whenever it changes, until its run is over. */
export async function follow(conversation, path, method, body, take) {
  const id = Math.random();
  const newer = new Set();
  const others = new BroadcastChannel(STREAMS);
  const crowded = new Promise((resolve) => {
    others.onmessage = ({ data }) => {
      if (data.open && data.id !== id) newer.add(data.id);
      else newer.delete(data.id);
      if (newer.size >= MAX_STREAMS) resolve();
    };
  });
  announcer.postMessage({ id, open: true });
  let unfinished;
  try {
    unfinished = await readStream(await sendSignedIn(conversation + path, method, body), take, crowded);
  } finally {
    announcer.postMessage({ id, open: false });
    others.close();
  }
  while (unfinished) {
    await new Promise((resolve) => setTimeout(resolve, LOOK_AGAIN_MS));
    const views = await call(`${conversation}?last=2`);
    const view = views.find((each) => each.id === unfinished.id);
    if (view) take(view);
    unfinished = view?.running && view;
  }
}

/** Reads server-sent events up to the one that says `done`. If it has to give way first, returns the last view. */
async function readStream(response, take, crowded) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, view, gaveWay] = ["", {}, false];
  const giveWay = () => {
    gaveWay = true;
    reader.cancel().catch(() => {}); // it may have failed already
  };
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (gaveWay) return view;
    if (done) throw OFFLINE;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data: "))) {
      const event = JSON.parse(line.slice("data: ".length));
      if (!view.id) crowded.then(giveWay);
      view = event.done ? event : { ...view, ...event };
      if (view.id) take(view);
      if (event.done) return null;
    }
  }
}

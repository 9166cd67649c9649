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
function sendSignedIn(...request) {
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

/** Passes on a turn's whole view after each server-sent event, up to the one that says `done`. */
export async function follow(path, method, body, take) {
  const response = await sendSignedIn(path, method, body);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, view] = ["", {}];
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw OFFLINE;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data: "))) {
      const event = JSON.parse(line.slice("data: ".length));
      view = event.done ? event : { ...view, ...event };
      if (view.id) take(view);
      if (event.done) return;
    }
  }
}

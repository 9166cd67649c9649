// Calls to the server. A failure is thrown as {code, message}.

const OFFLINE = { code: "offline" };

async function send(path, method, body, signal) {
  const headers = { "Content-Type": "application/json" };
  const text = body && JSON.stringify(body);
  const response = await fetch(`api/${path}`, { method, headers, body: text, signal }).catch(() => {
    throw OFFLINE;
  });
  if (!response.ok) throw await response.json().then((refusal) => refusal.error, () => OFFLINE);
  return response;
}

export async function call(path, method = "GET", body = undefined) {
  return (await send(path, method, body)).json();
}

/** Passes on each server-sent event, up to the one that says `done`. */
export async function follow(path, body, signal, take) {
  const response = await send(path, "POST", body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw OFFLINE;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data: "))) {
      const event = JSON.parse(line.slice("data: ".length));
      take(event);
      if (event.done) return;
    }
  }
}

// Talking to the server. Addresses are relative, so they carry the token.

import { complain, dismissProblem } from "./message.js";
import { state, update } from "./store.js";

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
let queue = Promise.resolve();

export async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("allsharp is not answering. If it has stopped, start it again; your strokes are saved.");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.status === 204 ? null : response.json();
}

const post = (address, body = {}) => request(address, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** A question, which changes nothing. */
export const ask = (question, body) => post(`ask/${question}`, body);

function accept(session) {
  if (!session || session.count < state.session?.count) return;
  const stack = session.document;
  update({ session, stack, result: stack?.result ?? null });
}

/** Actions reach the server one at a time, in the order in which they were made. */
export function send(action, body) {
  const sent = queue
    .then(() => post(`do/${action}`, body))
    .then((session) => {
      dismissProblem();
      accept(session);
    });
  queue = sent.catch(() => {});
  return sent;
}

export const act = (action, body) => send(action, body).catch(complain);

/** The server ends when no page holds a request open. One tab does so for all, to spare connections. */
export function stayPresent() {
  navigator.locks.request("presence", async () => {
    for (;;) {
      await fetch("presence").catch(() => {});
      await pause(1000);
    }
  });
}

export async function follow() {
  for (;;) {
    const news = await request(`state?seen=${state.session?.count ?? -1}`).catch(() => false);
    update({ connected: news !== false });
    accept(news);
    await pause(state.connected ? 25 : 2000);
  }
}

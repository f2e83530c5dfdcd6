// The connection to the hub: calls, and word of what has changed.

export class Problem extends Error {
  constructor({ kind, message, advice = "" }) {
    super(message);
    Object.assign(this, { kind, advice });
  }
}

const TOKEN = "kithnet-token";
const waiting = new Map();
let socket;
let lastId = 0;

/** Events: `state` (up, away, closed or locked), `page`, `topics` and `entry`. */
const events = new EventTarget();
/** What the panel's own process can do, such as show a native dialog. */
export const abilities = new Set();
/** The user's home folder. */
export let home = "";

const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

export function on(name, listener, signal) {
  events.addEventListener(name, (event) => listener(event.detail), { signal });
}

export async function connect(ticket) {
  if (ticket) {
    const reply = await fetch("/token", { headers: { "Kithnet-Ticket": ticket } }).catch(() => null);
    if (reply?.ok) sessionStorage.setItem(TOKEN, await reply.text());
  }
  const token = sessionStorage.getItem(TOKEN);
  if (!token) return emit("state", "locked");
  socket = new WebSocket(`ws://${location.host}/hub`, ["kithnet", token]);
  socket.onmessage = (event) => receive(JSON.parse(event.data));
  socket.onclose = () => lose("closed");
}

/** Aborting `signal` cancels the call in the hub; its promise then never settles. */
export function call(name, args = {}, { signal, onProgress } = {}) {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return;
    if (socket?.readyState !== WebSocket.OPEN) return reject(gone());
    const id = ++lastId;
    const cancel = () => waiting.delete(id) && socket.send(JSON.stringify({ id, cancel: true }));
    const settle = ({ error, result }) => {
      waiting.delete(id);
      signal?.removeEventListener("abort", cancel);
      if (error) reject(error instanceof Problem ? error : new Problem(error));
      else resolve(result);
    };
    signal?.addEventListener("abort", cancel);
    waiting.set(id, { name, settle, onProgress });
    socket.send(JSON.stringify({ id, call: name, arguments: args }));
  });
}

function receive(message) {
  if ("hub" in message) {
    home = message.home;
    for (const ability of message.abilities) abilities.add(ability);
    if (message.hub) watch();
    else lose("away");
  } else if ("page" in message) {
    emit("page", message.page);
  } else if ("progress" in message) {
    waiting.get(message.id)?.onProgress?.(message.progress);
  } else {
    waiting.get(message.id)?.settle(message);
  }
}

// The hub counts as up only once it is watched, so nothing can change unseen between a read and the watch.
function watch() {
  let first = true;
  const onProgress = ({ topics, entry }) => {
    if (entry) {
      emit("entry", entry);
      emit("topics", ["activity"]);
    } else if (first) {
      first = false;
      emit("state", "up");
    } else {
      emit("topics", topics);
    }
  };
  call("watch", { elsewhere: true }, { onProgress }).catch(() => first && emit("state", "away"));
}

function lose(state) {
  emit("state", state);
  for (const each of [...waiting.values()]) {
    if (state === "closed" || !abilities.has(each.name)) each.settle({ error: gone() });
  }
}

const gone = () => new Problem({ kind: "unavailable", message: "Kithnet stopped before it answered." });

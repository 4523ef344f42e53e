// Requests to control, and the hooks that keep a view up to date. Times are in seconds.

import { createContext, useContext, useEffect, useRef, useState } from "./view.js";

const ACTION_TIMEOUT = 15;

export const token = () => sessionStorage.getItem("token");
export const jobPath = (job, rest = "") => `jobs/${encodeURIComponent(job)}${rest}`;

export async function call(path, { method = "GET", body, timeout, signal } = {}) {
  // A header holds bytes, and the server expects those of UTF-8.
  const headers = token() ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token()))}` } : {};
  const signals = AbortSignal.any([signal, timeout && AbortSignal.timeout(1000 * timeout)].filter(Boolean));
  let reply, value;
  try {
    reply = await fetch(`api/${path}`, { method, headers, body: body && JSON.stringify(body), signal: signals });
    value = await valueOf(reply);
  } catch (error) {
    throw new Error(error.name === "TimeoutError" ? `no answer came in ${timeout} s` : "the connection is lost");
  }
  if (reply.ok) return value;
  throw Object.assign(new Error(value.error ?? `HTTP ${reply.status}`), { status: reply.status });
}

async function valueOf(reply) {
  const type = reply.headers.get("Content-Type") ?? "";
  if (type.includes("ndjson")) return (await reply.text()).split("\n").filter(Boolean).map((line) => JSON.parse(line));
  return type.includes("json") ? reply.json() : reply.blob();
}

/** Reads `path`, and again after `every` seconds if that is set. `data` outlasts an error. `reload` asks at once. */
export function useRequest(path, { every, timeout, body, wait = 0 } = {}) {
  const [state, setState] = useState({});
  const [turn, setTurn] = useState(0);
  const key = JSON.stringify([path, body]);
  useEffect(() => {
    if (!path) return undefined;
    const leaving = new AbortController();
    let timer = setTimeout(async function ask() {
      const began = performance.now();
      const options = { timeout, body, method: body ? "POST" : "GET", signal: leaving.signal };
      const result = await call(path, options).then((data) => ({ data }), (error) => ({ error }));
      if (leaving.signal.aborted) return;
      setState((old) => ({ data: old.key === key ? old.data : undefined, ...result, key }));
      // An answer that took long to work out is asked for less often.
      const pause = Math.max(1000 * every, result.error ? 0 : 3 * (performance.now() - began));
      if (every) timer = setTimeout(ask, pause);
    }, 1000 * wait);
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [key, every, turn]);
  return { ...(state.key === key && state), reload: () => setTurn((old) => old + 1) };
}

/** Has `notify({text, tone})`, which shows a banner, and `reload()`, which reads the overview again. */
export const Shell = createContext();

/** Gives `act`, which sends a change and says how it goes. It resolves to the reply, or to undefined. */
export function useAction(after) {
  const { notify, reload } = useContext(Shell);
  const underWay = useRef(new Set());
  return async function act(what, done, path, options = {}) {
    if (underWay.current.has(what)) return undefined;
    underWay.current.add(what);
    notify({ text: `Waiting for control to ${what}…`, tone: "warn" });
    try {
      const reply = await call(path, { method: "POST", timeout: ACTION_TIMEOUT, ...options });
      notify({ text: done, tone: "good" });
      return reply;
    } catch (error) {
      const doubt = error.status ? "" : " It may still take effect.";
      notify({ text: `Could not ${what}: ${error.message}.${doubt}`, tone: "bad" });
      return undefined;
    } finally {
      underWay.current.delete(what);
      reload();
      after?.();
    }
  };
}

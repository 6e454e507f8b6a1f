// Requests to the server. Addresses are relative, so that the page also works under a proxy's path.

import { askForKey, storedKey } from "./key.js";
import { withQuery } from "./links.js";
import { Problem } from "./problem.js";

/** @typedef {{query?: Query, body?: BodyInit, signal?: AbortSignal}} Options */

/**
 * Asks for a key if the server wants one, and throws a `Problem` for any other failure.
 * @type {(method: string, address: string, options?: Options) => Promise<Response>}
 */
export async function send(method, address, options = {}) {
  const key = storedKey();
  const { query, body, signal } = options;
  const headers = new Headers(key ? { Authorization: `Bearer ${key}` } : {});
  const response = await connected(
    fetch(withQuery(`v1/${address}`, query), { method, headers, body, signal, cache: "no-store" }),
  );
  if (response.ok) return response;
  const problem = await Problem.of(response);
  const hasNewKey = async () => key !== storedKey() || askForKey(problem.code === "invalid_key");
  if (response.status === 401 && (await hasNewKey())) return send(method, address, options);
  throw problem;
}

/** @type {<T>(transfer: Promise<T>) => Promise<T>} A browser reports a broken connection as a `TypeError`. */
export function connected(transfer) {
  return transfer.catch((error) => Promise.reject(error instanceof TypeError ? Problem.offline() : error));
}

/** @type {(method: string, address: string, options?: Options) => Promise<any>} */
export async function json(method, address, options) {
  return connected((await send(method, address, options)).json());
}

/** @type {(address: string, query?: Query) => Promise<any[]>} Every page of a list. */
export async function list(address, query) {
  const items = [];
  let after = null;
  do {
    const page = await json("GET", address, { query: { ...query, after } });
    items.push(...page.items);
    after = page.next;
  } while (after);
  return items;
}

/**
 * The data of server-sent events. `EventSource` cannot send a key.
 * @type {(address: string, signal: AbortSignal) => AsyncGenerator<any>}
 */
export async function* events(address, signal) {
  const { body } = await send("GET", address, { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let unfinished = ""; reader;) {
    const { done, value } = await connected(reader.read());
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop() ?? "";
    yield* lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice("data:".length)));
  }
}

/**
 * Saves a reply as a file. A plain link cannot send a key.
 * @type {(address: string, query: Query, name: string) => Promise<void>}
 */
export async function download(address, query, name) {
  const href = URL.createObjectURL(await connected((await send("GET", address, { query })).blob()));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  // Nothing tells when the browser has begun to read it.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Calls the API through the local server, which signs each request.

import { targetHeader } from "./target.js";

const SLOW = 4;
const [READ_PATIENCE, WRITE_PATIENCE] = [20, 45];

// After any other fault of a server's, the request may have been carried out.
const NOTHING_DONE = ["aws_unavailable", "contended", "unreachable"];

export class Refusal extends Error {
  constructor(message, details = [], code = null) {
    super([message, ...details.map((detail) => `${detail.path} ${detail.message}`.trim())].join("\n"));
    this.code = code;
  }
}

/**
 * Moves the link's token out of the address bar, to where this origin's other tabs find it too.
 * A link that names no endpoint leaves the tab at the address that it had.
 */
export function takeToken(oldURL) {
  const [, token, place] = location.hash.match(/^#token=([\w-]+)(\/.*)?$/) ?? [];
  if (!token) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", place ? `#${place}` : (oldURL && new URL(oldURL).hash) || "#/");
}

export const at = (name, ...rest) => ["/endpoints", ...[name, ...rest].map(encodeURIComponent)].join("/");

function refusalOf(response, reply, late) {
  if (late) return new Refusal("The API does not answer.");
  if (!response) return new Refusal("sagekeeper ui does not answer. Start it again, and open the link that it prints.");
  if (reply?.error?.message) return new Refusal(reply.error.message, reply.error.details, reply.error.code);
  return new Refusal(`The API answered ${response.status}: ${reply?.message ?? reply?.Message ?? "no reason given"}.`);
}

/** A read that takes long sends a `slow` event. A write that may have been carried out fails with `inDoubt`. */
export async function call(method, path, body, headers = {}) {
  const [reading, patience] = [method === "GET", new AbortController()];
  const timers = [
    reading && setTimeout(() => dispatchEvent(new Event("slow")), SLOW * 1000),
    setTimeout(() => patience.abort(), (reading ? READ_PATIENCE : WRITE_PATIENCE) * 1000),
  ];
  const response = await fetch(`/api${path}`, {
    method,
    headers: { Authorization: `Bearer ${localStorage.getItem("token")}`, ...targetHeader, ...headers },
    body: body && JSON.stringify(body),
    signal: patience.signal,
  }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  timers.forEach((timer) => clearTimeout(timer));
  if (response?.ok && reply) return reply;
  const refusal = refusalOf(response, reply, patience.signal.aborted);
  const refused = (response?.status >= 400 && response.status < 500) || NOTHING_DONE.includes(refusal.code);
  throw Object.assign(refusal, { inDoubt: !reading && !refused });
}

/** A list's first `most` items, and whether it has more. */
export async function list(path, most = Infinity) {
  const items = [];
  let cursor = null;
  do {
    const query = new URLSearchParams({ limit: Math.min(500, most - items.length), ...(cursor && { cursor }) });
    const page = await call("GET", `${path}?${query}`);
    items.push(...page.items);
    cursor = page.cursor;
  } while (cursor && items.length < most);
  return { items, more: Boolean(cursor) };
}

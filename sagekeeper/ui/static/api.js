// Calls the API through the local server, which signs each request.

export class Refusal extends Error {
  constructor(message, details = [], code = null) {
    super([message, ...details.map((detail) => `${detail.path} ${detail.message}`.trim())].join("\n"));
    this.code = code;
  }
}

/** Moves the link's token out of the address bar, to where this origin's other tabs find it too. */
export function takeToken() {
  const token = location.hash.match(/^#token=([\w-]+)$/)?.[1];
  if (!token) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", "#/");
}

export const at = (name, ...rest) => ["/endpoints", ...[name, ...rest].map(encodeURIComponent)].join("/");

export async function call(method, path, body, headers = {}) {
  const response = await fetch(`/api${path}`, {
    method,
    headers: { Authorization: `Bearer ${localStorage.getItem("token")}`, ...headers },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Refusal("sagekeeper ui does not answer. Start it again, and open the link that it prints.");
  });
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  if (reply?.error?.message) throw new Refusal(reply.error.message, reply.error.details, reply.error.code);
  throw new Refusal(`The API answered ${response.status}: ${reply?.message ?? reply?.Message ?? "no reason given"}`);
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

// The stack that this page acts in. It is fixed when the page loads, so no dialog can outlive it.

import { h } from "./dom.js";

export const target = new URLSearchParams(location.search).get("target") ?? "";
export const targetHeader = target ? { "Sagekeeper-Target": encodeURIComponent(target) } : {};

let health = null;

/** Notes what the stack says of itself, and gives the parts of the page's heading. */
export function introduce(reply) {
  health = reply;
  const parts = [target, reply.installation, reply.account, reply.region].filter(Boolean);
  return [parts.map((part) => h("span", part)), target && h("a", { href: "/" }, "All stacks")];
}

export function whereItActs() {
  const place = health ? `account ${health.account}, ${health.region}` : "an account that could not be read";
  return h("p.muted", "This acts in ", h("strong", target ? `${target}: ${place}` : place), ".");
}

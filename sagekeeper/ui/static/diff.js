// Findings and planned changes, as diffs.

import { card, h } from "./dom.js";
import { actor, label, spaced, when } from "./words.js";

function line(kind, sign, side, value) {
  if (value == null) return null;
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return h(`div.line.${kind}`, h("span.side", `${sign} ${side}`), h("code", text || '""'));
}

export function diff(path, [oldSide, before], [newSide, after]) {
  const lines = [line("removed", "−", oldSide, before), line("added", "+", newSide, after)].filter(Boolean);
  return lines.length > 0 && h("div.diff", path && h("code.path", path), lines);
}

function author({ actor: who, tool, call, at }) {
  return h("p.muted.by", "By ", actor(who ?? "somebody"), tool && ` with ${tool}`, call && ` (${call})`, at && ` at ${when(at)}`);
}

function finding({ kind, path, expected, actual, message, differences = [], by }) {
  const fields = differences.length ? differences : [{ path: !message.startsWith(`${path} `) && path, actual, expected }];
  // Both sides of an environment value are hidden, so they read the same.
  const lines = fields.map((one) =>
    one.actual != null && one.actual === one.expected
      ? one.path && h("div.diff", h("code.path", `${one.path} has another value`))
      : diff(one.path, ["actual", one.actual], ["expected", one.expected]),
  );
  return h("div.item", h("p", label(spaced(kind), "bad"), " ", message), by && author(by), lines);
}

export function findingsCard({ findings, sync, evidence, unwatched = [] }) {
  const none = sync === "in_sync" ? "It serves what it should." : "None is open.";
  return card(
    "Findings",
    evidence === "inferred" && h("span.muted", "What it has loaded is inferred"),
    findings.length ? findings.map(finding) : h("p.empty", none),
    unwatched.map((why) => h("p.item", label("unwatched", "warn"), " ", why)),
  );
}

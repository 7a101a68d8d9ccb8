// Who did what, newest first.

import { card, h } from "./dom.js";
import { actor, repeats, tone, when } from "./words.js";

function entry({ at, action, outcome, message, details, reason, actor: who }, told) {
  return h(
    `li.${tone(action === "rollout_finished" ? outcome : action)}`,
    h("div.heading", h("strong", message), h("time.muted", { datetime: at }, when(at))),
    who !== "sagekeeper" && h("div.muted", "by ", actor(who)),
    details.filter((line) => !told.some((one) => repeats(line, one))).map((line) => h("div.detail", line)),
    reason && h("blockquote", reason),
  );
}

/** Details that are `told` elsewhere on the page are left out. */
export function historyCard(entries, older, told) {
  if (!entries.length) return card("History", null, h("p.empty", "Nothing has happened yet."));
  return card("History", null, h("div.item", h("ol.timeline", entries.map((one) => entry(one, told))), older));
}

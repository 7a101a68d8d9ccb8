// A rollout and its steps.

import { banner, card, h } from "./dom.js";
import { evidenceChart } from "./evidence.js";
import { actor, badge, hasFailed, repeats, tone, when } from "./words.js";

const MARKS = { done: "✓", failed: "✕", skipped: "–" };

function step({ status, description, note }, error) {
  return h(
    `li.${tone(status)}`,
    { "aria-current": status === "running" && "step" },
    h("span.mark", { role: "img", "aria-label": status }, MARKS[status]),
    h("div", description, note && !repeats(note, error) && h("div.muted", note)),
  );
}

export function models(rollout) {
  return Object.entries(rollout.models).map(([key, model]) => h("div", h("code", `${key}: ${model}`)));
}

/** `told` says that a banner above has given its error. */
export function rolloutCard(rollout, action, told) {
  const time = rollout.finished_at ?? rollout.started_at ?? rollout.requested_at;
  return card(
    `Rollout ${rollout.id}`,
    h("div.actions", action, badge(rollout.status)),
    h(
      "div.item",
      h("div.muted", rollout.trigger, " by ", actor(rollout.actor), ` · ${when(time)}`),
      models(rollout),
      rollout.reason && h("blockquote", rollout.reason),
      evidenceChart(rollout),
      rollout.steps.length > 0 && h("ol.steps", rollout.steps.map((one) => step(one, rollout.error))),
      rollout.error && !told && (hasFailed(rollout) ? banner("bad", "Error:", rollout.error) : h("p.muted", rollout.error)),
    ),
  );
}

// A rollout and its steps.

import { banner, card, h } from "./dom.js";
import { evidenceChart } from "./evidence.js";
import { actor, badge, tone, when } from "./words.js";

const MARKS = { done: "✓", failed: "✕", skipped: "–" };

function step({ status, description, note }) {
  return h(
    `li.${tone(status)}`,
    { "aria-current": status === "running" && "step" },
    h("span.mark", { role: "img", "aria-label": status }, MARKS[status]),
    h("div", description, note && h("div.muted", note)),
  );
}

export function models(rollout) {
  return Object.entries(rollout.models).map(([key, model]) => h("div", h("code", `${key}: ${model}`)));
}

export function rolloutCard(rollout, action) {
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
      rollout.steps.length > 0 && h("ol.steps", rollout.steps.map(step)),
      rollout.error && !rollout.steps.some(({ note }) => note === rollout.error) && banner("bad", "Error:", rollout.error),
    ),
  );
}

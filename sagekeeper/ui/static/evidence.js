// What the judge found at each step of a ramp, or on each variant of an update or a bake, as pairs of bars.

import { h } from "./dom.js";

const TONES = { passed: "good", worse: "bad", judging: "busy", "cut short": "plain" };
const MEASURES = [
  ["Errors", "error_rate", (rate) => `${(rate * 100).toFixed(2)}%`],
  ["Mean latency", "mean_ms", (ms) => `${Math.round(ms)} ms`],
];

export const isRamp = (rollout) => rollout.steps.some((step) => step.action === "judge");

function bar(numbers, field, format, largest, kind) {
  if (!numbers?.requests || numbers[field] == null) return h("div.bar.muted", "–");
  const length = h(`span.${kind}`);
  length.style.width = `${(100 * numbers[field]) / (largest || 1)}%`;
  return h("div.bar", h("span.track", { "aria-hidden": "true" }, length), format(numbers[field]));
}

export function evidenceChart({ evidence = [], finished_at }) {
  if (!evidence.length) return null;
  const verdict = (one) => (finished_at && one.verdict === "judging" ? "cut short" : one.verdict);
  const largest = (field) => Math.max(...evidence.flatMap((one) => [one.measured[field], one.baseline?.[field] ?? 0]));
  const rows = evidence.map((one) =>
    h(
      `tr.${TONES[verdict(one)] ?? "warn"}`,
      { title: one.summary },
      h(
        "th",
        { scope: "row" },
        one.percent == null ? one.subject : `${one.subject} at ${one.percent}%`,
        h("div.verdict", verdict(one).replace("_", " ")),
        h("div.muted", `${one.measured.requests.toLocaleString("en")} requests`),
      ),
      MEASURES.map(([, field, format]) =>
        h(
          "td",
          bar(one.measured, field, format, largest(field), "own"),
          bar(one.baseline, field, format, largest(field), "other"),
        ),
      ),
    ),
  );
  const others = [...new Set(evidence.map((one) => one.compared_with).filter(Boolean))].join(", or ");
  return h(
    "table.evidence",
    { "aria-label": "Evidence" },
    others && h("caption.muted", `The lower, grey bars: ${others}`),
    h("thead", h("tr", h("td"), MEASURES.map(([title]) => h("th", { scope: "col" }, title)))),
    h("tbody", rows),
  );
}

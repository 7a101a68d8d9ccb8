// How the API's values read, and which colour each has.

import { h } from "./dom.js";

const TONES = {
  good: ["in_sync", "succeeded", "done", "finding_cleared"],
  bad: ["drifted", "failed", "rolled_back", "finding_opened"],
  warn: ["unknown", "held", "rollout_held"],
  busy: ["queued", "running", "rollout_started"],
};

export const tone = (value) => Object.keys(TONES).find((name) => TONES[name].includes(value)) ?? "plain";
export const spaced = (value) => value.replaceAll("_", " ");
export const badge = (value, kind = tone(value)) => h(`span.badge.${kind}`, spaced(value));
export const label = (text, kind = "plain") => h(`span.label.${kind}`, text);
export const count = (number) => number.toLocaleString("en");
export const when = (time) => (time ? new Date(time).toISOString().slice(0, 19).replace("T", " ") : "never");
export const mode = (status) => (status.declared ? status.mode : "undeclared");
export const isOpen = (rollout) => ["queued", "running"].includes(rollout?.status);
export const hasFailed = (rollout) => ["failed", "rolled_back"].includes(rollout?.status);
export const unproven = ({ status, evidence = [] }) => evidence.filter((one) => status === "running" && one.verdict === "inconclusive");
export const outcome = ({ status }) => (status === "rolled_back" ? "failed and was rolled back" : status);

/** After a failed rollout the old version may be in sync, but that is no reason for green. */
export const syncBadge = ({ sync, rollout }) => badge(sync, hasFailed(rollout) && sync === "in_sync" ? "plain" : tone(sync));

/** An IAM identity without its account, which the title has. */
export const actor = (arn) => h("span", { title: arn }, arn.replace(/^arn:[^:]*:(iam|sts)::\d+:/, ""));

export function model(serving) {
  if (serving.model_package) return serving.model_package.split(":model-package/").at(-1);
  return [serving.image?.split("/").at(-1), serving.model_data].filter(Boolean).join(" ");
}

/** Whether one of two sentences says all that the other does. */
export function repeats(one, other) {
  const [a, b] = [one, other].map((text) => text?.trim().replace(/\.$/, "").toLowerCase());
  return Boolean(a && b) && (a.includes(b) || b.includes(a));
}

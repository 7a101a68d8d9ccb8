// What a dry run says will happen.

import { diff } from "./diff.js";
import { banner, h } from "./dom.js";

const WARNING = "Warning:";

function cost(plan) {
  const fleet = Object.entries(plan.new_fleet).map(([kind, count]) => `${count} × ${kind}`);
  const what = fleet.join(" and ") || "serverless capacity";
  if (plan.steps.some((step) => step.action === "create_endpoint")) return `Starts ${what}.`;
  const count = (action) => plan.steps.filter((step) => step.action === action).length;
  if (!count("update_endpoint")) return count("put_component") ? "Uses the endpoint's own fleet." : "Needs no second fleet.";
  return `Needs a second fleet of ${what} beside the running one${count("update_endpoint") > 1 ? ", twice" : ""}.`;
}

function headline({ revision, target_revision: target, steps }) {
  if (steps.length && revision === target) return h("p", "It stays at revision ", h("code", target), ".");
  if (steps.length) return h("p", "Revision ", h("code", revision ?? "none"), " → ", h("code", target));
  if (target) return h("p", "The target is revision ", h("code", target), ", which needs no change to what serves now.");
  return h("p", "Nothing will be deployed.");
}

/** For a status or a plan. */
export function blockedWords({ blocked = [], endpoint, freeze, waiting }) {
  if (!blocked.length) return null;
  const first = freeze || waiting === "frozen" ? "lift the freeze and " : "";
  const how = [`To deploy it all the same, ${first}use Retry, or `, h("code", `sagekeeper rollout ${endpoint} --retry`)];
  return h("div", h("strong", blocked.join(", ")), " is blocked. ", how);
}

function pins({ pinned = [] }) {
  const diffs = pinned.map((one) => diff(one.path, ["pinned", one.before], ["declared", one.after]));
  return pinned.length > 0 && [h("p", "A pin holds these back. Resume drops it."), diffs];
}

export function planView(plan) {
  const deploys = plan.steps.length > 0;
  return [
    plan.refusal && banner("bad", "Cannot be done now:", plan.refusal.message),
    headline(plan),
    plan.changes.map((change) => diff(change.path, ["now", change.before], ["after", change.after])),
    deploys && [h("ol.plan", plan.steps.map((step) => h("li", step.description))), h("p.muted", cost(plan))],
    plan.overwrites.length > 0 && h("p.muted", `Overwrites the drift in ${plan.overwrites.join(", ")}.`),
    plan.notes.map((note) => (note.startsWith(WARNING) ? banner("warn", WARNING, note.slice(WARNING.length)) : h("p.muted", note))),
    pins(plan),
    plan.waiting_reason && banner("warn", "Left waiting:", plan.waiting_reason, blockedWords(plan)),
  ];
}

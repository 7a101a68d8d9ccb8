// Roll back, promote, resume, freeze and unfreeze. A freeze's name is null for every endpoint.

import { at, call } from "./api.js";
import { confirm } from "./confirm.js";
import { banner, h } from "./dom.js";
import { planView } from "./plan.js";
import { models } from "./rollout.js";
import { actor, when } from "./words.js";

const LENGTHS = { "Until it is lifted": "", "1 hour": 3600, "8 hours": 28800, "1 day": 86400, "1 week": 604800 };

function reasonField(required = false) {
  const input = h("input", { name: "reason", maxlength: 1000, required, autocomplete: "off" });
  return h("label", required ? "Reason" : "Reason (optional)", input);
}

/** Shows the dry run, and then has the API refuse unless it still leads from the same revision to the same target. */
function planned(path, done) {
  const attempt = crypto.randomUUID();
  let plan;
  return {
    fields: reasonField(),
    async preview() {
      plan = await call("POST", path, { dry_run: true });
      return planView(plan);
    },
    async send({ reason }) {
      const body = { reason, expected_revision: plan.revision ?? undefined, expected_target: plan.target_revision ?? undefined };
      return done(await call("POST", path, body, { "Idempotency-Key": attempt }));
    },
  };
}

export function rollBack(name) {
  confirm({
    title: `Roll back ${name}?`,
    about: "It goes to the last good revision, pins what it restores and blocks what it leaves.",
    verb: "Roll back",
    kind: "destructive",
    ...planned(at(name, "rollback"), (rollout) => [`Rollout ${rollout.id} will roll ${name} back.`]),
  });
}

export function resume(name) {
  confirm({
    title: `Resume ${name}?`,
    about: "Its pins are dropped, and it follows its declaration again.",
    verb: "Resume",
    ...planned(at(name, "resume"), () => [`${name} follows its declaration again.`]),
  });
}

export function promote(name, rollout) {
  confirm({
    title: `Promote rollout ${rollout.id} of ${name}?`,
    about: "The hold is released, and this is deployed:",
    verb: "Promote",
    fields: reasonField(),
    preview: () => models(rollout),
    async send({ reason }) {
      await call("POST", at(name, "rollouts", rollout.id, "promote"), { reason });
      return [`Rollout ${rollout.id} of ${name} is promoted.`];
    },
  });
}

const freezePath = (name) => (name ? at(name, "freeze") : "/freeze");

export function freeze(name) {
  const lengths = Object.entries(LENGTHS).map(([text, value]) => h("option", { value }, text));
  confirm({
    title: `Freeze ${name ?? "every endpoint"}?`,
    about: "Approvals, declarations and heals wait, and rollouts are refused. Rollback still works.",
    verb: "Freeze",
    fields: [reasonField(true), h("label", "How long", h("select", { name: "seconds" }, lengths))],
    async send({ reason, seconds }) {
      await call("PUT", freezePath(name), { reason, seconds: seconds && Number(seconds) });
      return [`${name ?? "Every endpoint"} is frozen.`];
    },
  });
}

export function unfreeze(name) {
  confirm({
    title: `Unfreeze ${name ?? "every endpoint"}?`,
    about: "Whatever has waited for this freeze deploys at once.",
    verb: "Unfreeze",
    async send() {
      const { items } = await call("DELETE", freezePath(name));
      const released = items.map((item) => h("div", `${item.endpoint}: ${item.changes.join("; ")}`));
      return ["The freeze is lifted.", items.length ? ["This will now deploy:", released] : "That releases nothing."];
    },
  });
}

export function freezeBanner({ everything, actor: who, until, reason }) {
  const title = everything ? "Every endpoint is frozen" : "Frozen";
  return banner("busy", title, "by ", actor(who), until && ` until ${when(until)}`, `: ${reason}`);
}

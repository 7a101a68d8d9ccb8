// The actions that deploy something, or keep it from deploying.

import { at, call, list, Refusal } from "./api.js";
import { confirm, reasonField } from "./confirm.js";
import { fill, h } from "./dom.js";
import { planView } from "./plan.js";
import { models } from "./rollout.js";
import { unproven, when } from "./words.js";

/** Shows the dry run, and then has the API refuse unless it still leads from the same revision to the same target. */
function planned(path, done, wish = () => ({})) {
  const attempt = crypto.randomUUID();
  return {
    fields: reasonField(),
    load: (values) => call("POST", path, { ...wish(values), dry_run: true }),
    preview: planView,
    async send(values, plan) {
      const expected = { expected_revision: plan.revision ?? undefined, expected_target: plan.target_revision ?? undefined };
      const body = { ...wish(values), reason: values.reason, ...expected };
      return done(await call("POST", path, body, { "Idempotency-Key": attempt }));
    },
  };
}

function revisionOption({ id, since, models: held, weights, blocked, readable }) {
  const shares = Object.keys(weights).length > 1 ? Object.entries(weights).map((pair) => pair.join("=")) : [];
  const parts = [Object.values(held).join(", "), shares.join(" "), when(since).slice(0, 16), id, blocked && "blocked"];
  return h("option", { value: id, disabled: !readable }, parts.filter(Boolean).join(" · "));
}

export function rollBack(name) {
  const select = h("select", { name: "revision" }, h("option", { value: "" }, "The last good revision"));
  const problem = h("span.muted");
  list(at(name, "revisions")).then(
    ({ items }) => select.append(...items.filter((one) => !one.serving).map(revisionOption)),
    (error) => fill(problem, `The others could not be listed: ${error.message}`),
  );
  const done = (rollout) => [`Rollout ${rollout.id} will roll ${name} back.`];
  confirm({
    title: `Roll back ${name}?`,
    about: "It pins what it restores, and blocks what it leaves.",
    verb: "Roll back",
    kind: "destructive",
    choice: h("label", "Go back to", select, problem),
    ...planned(at(name, "rollback"), done, ({ revision }) => ({ revision })),
  });
}

export function sync(name) {
  confirm({
    title: `Sync ${name}?`,
    about: "Its drift is corrected now. Changes that were made by hand are overwritten.",
    verb: "Sync",
    ...planned(at(name, "rollouts"), (rollout) => [`Rollout ${rollout.id} will sync ${name}.`]),
  });
}

export function restart(name) {
  const done = (rollout) => [`Rollout ${rollout.id} will restart ${name}.`];
  confirm({
    title: `Restart ${name}?`,
    about: "New instances load whatever is now at its artifacts' addresses and its image tags. Nobody has approved that.",
    verb: "Restart",
    kind: "destructive",
    ...planned(at(name, "rollouts"), done, () => ({ restart: true })),
  });
}

export function retry(name) {
  const done = (rollout) => [`Rollout ${rollout.id} will try again on ${name}.`];
  confirm({
    title: `Retry on ${name}?`,
    about: "What failed or was rolled back is unblocked, and deployed again.",
    verb: "Retry",
    ...planned(at(name, "rollouts"), done, () => ({ retry: true })),
  });
}

export function resume(name) {
  confirm({
    title: `Resume ${name}?`,
    about: "Its pins are dropped, and it follows its declaration again.",
    verb: "Resume",
    ...planned(at(name, "resume"), () => [`The pins of ${name} are dropped.`]),
  });
}

export function promote(name, rollout) {
  const path = at(name, "rollouts", rollout.id);
  const place = (one) => String([one.status, one.revision, unproven(one).map(({ subject, percent }) => [subject, percent])]);
  confirm({
    title: `Promote rollout ${rollout.id} of ${name}?`,
    about: rollout.status === "held" ? "The hold is released, and this is deployed:" : "This passes without proof, and the rollout goes on:",
    verb: "Promote",
    fields: reasonField(),
    load: () => call("GET", path),
    preview: (now) => (now.status === "held" ? models(now) : unproven(now).map((one) => h("p", one.summary))),
    async send({ reason }, shown) {
      // A ramp may have reached a larger share meanwhile.
      if (place(await call("GET", path)) !== place(shown)) throw new Refusal("The rollout has moved on.", [], "unexpected_target");
      await call("POST", `${path}/promote`, { reason });
      return [`Rollout ${rollout.id} of ${name} is promoted.`];
    },
  });
}

export function cancel(name, rollout) {
  const path = at(name, "rollouts", rollout.id, "cancel");
  confirm({
    title: `Cancel rollout ${rollout.id} of ${name}?`,
    about: "This is possible until its update has been sent to AWS. A ramp can be turned back at any step.",
    verb: "Cancel the rollout",
    leave: "Keep it",
    kind: "destructive",
    fields: reasonField(),
    load: () => call("POST", path, { dry_run: true }),
    preview: (plan) => [models(rollout), planView(plan)],
    async send({ reason }) {
      const { status } = await call("POST", path, { reason });
      return [`Rollout ${rollout.id} of ${name} is ${status === "running" ? "turning back" : "cancelled"}.`];
    },
  });
}

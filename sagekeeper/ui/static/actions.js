// The actions that deploy something, or keep it from deploying.

import { at, call, list } from "./api.js";
import { confirm, reasonField } from "./confirm.js";
import { banner, fill, h } from "./dom.js";
import { planView } from "./plan.js";
import { models } from "./rollout.js";
import { unproven, when } from "./words.js";

/** Shows the dry run, and then has the API refuse unless that is still what it would do. */
function planned(path, done, wish = () => ({})) {
  const attempt = crypto.randomUUID();
  return {
    fields: reasonField(),
    load: (values) => call("POST", path, { ...wish(values), dry_run: true }),
    preview: planView,
    async send(values, plan) {
      const body = { ...wish(values), reason: values.reason, expected_plan: plan.plan_id };
      return done(await call("POST", path, body, { "Idempotency-Key": attempt }));
    },
  };
}

function revisionOption({ id, since, models: held, differs, blocked, readable }) {
  const parts = [differs.join("; ") || Object.values(held).join(", "), when(since).slice(0, 16), id, blocked && "blocked"];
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

export function promote(name, first) {
  const path = (rollout) => at(name, "rollouts", rollout.id, "promote");

  /** A newer approval takes the place of the one that is held. */
  async function current(id) {
    const rollout = await call("GET", at(name, "rollouts", id));
    return first.status === "held" && rollout.superseded_by ? current(rollout.superseded_by) : rollout;
  }

  confirm({
    title: `Promote on ${name}?`,
    about: first.status === "held" ? "The hold is released, and this is deployed:" : "This passes without proof, and the rollout goes on:",
    verb: "Promote",
    fields: reasonField(),
    async load() {
      // The service may not have heard of the newest approval yet.
      await call("POST", at(name, "check"));
      const rollout = await current(first.id);
      return { rollout, plan: await call("POST", path(rollout), { dry_run: true }) };
    },
    preview: ({ rollout, plan }) => [
      rollout.id !== first.id && banner("warn", "A newer version has been approved.", `This is rollout ${rollout.id}.`),
      rollout.status === "held" ? models(rollout) : unproven(rollout).map((one) => h("p", one.summary)),
      planView(plan),
    ],
    async send({ reason }, { rollout, plan }) {
      await call("POST", path(rollout), { reason, expected_plan: plan.plan_id });
      return [`Rollout ${rollout.id} of ${name} is promoted.`];
    },
  });
}

export function cancel(name, rollout) {
  const path = at(name, "rollouts", rollout.id, "cancel");
  confirm({
    title: `Cancel rollout ${rollout.id} of ${name}?`,
    about: "This is possible until its update has been sent to AWS. A ramp or a canary can be turned back at any step.",
    verb: "Cancel the rollout",
    leave: "Keep it",
    kind: "destructive",
    fields: reasonField(),
    load: () => call("POST", path, { dry_run: true }),
    preview: (plan) => [models(rollout), planView(plan)],
    async send({ reason }, plan) {
      const { status } = await call("POST", path, { reason, expected_plan: plan.plan_id });
      return [`Rollout ${rollout.id} of ${name} is ${status === "running" ? "turning back" : "cancelled"}.`];
    },
  });
}

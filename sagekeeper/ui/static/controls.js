// Freezes and mutes. A freeze's name is null for every endpoint.

import { at, call, Refusal } from "./api.js";
import { confirm, reasonField } from "./confirm.js";
import { banner, h } from "./dom.js";
import { actor, spaced, when } from "./words.js";

const LENGTHS = { "1 hour": 3600, "8 hours": 28800, "1 day": 86400, "1 week": 604800 };

function lengthField(lengths) {
  const options = Object.entries(lengths).map(([text, value]) => h("option", { value }, text));
  return h("label", "How long", h("select", { name: "seconds" }, options));
}

const freezePath = (name) => (name ? at(name, "freeze") : "/freeze");
const terms = ({ actor: who, until, reason }) => ["by ", actor(who), until && ` until ${when(until)}`, `: ${reason}`];

export const freezesOf = (reply) => reply.freezes ?? [reply.freeze].filter(Boolean);
export const freezeBanner = (one) => banner("busy", one.everything ? "Every endpoint is frozen" : "Frozen", terms(one));

/** The freeze that `name` stands for, and the other one that is in force there. */
async function present(name) {
  const all = freezesOf(await call("GET", name ? at(name) : "/freeze"));
  return { own: all.find((one) => one.everything === !name), other: all.find((one) => one.everything !== !name) };
}

async function checkUnchanged(name, shown) {
  if (JSON.stringify((await present(name)).own) === JSON.stringify(shown)) return;
  throw new Refusal("The freeze is no longer as it was when you opened this.", [], "unexpected_freeze");
}

export function freeze(name) {
  confirm({
    title: `Freeze ${name ?? "every endpoint"}?`,
    about: "Approvals, declarations and heals wait, and rollouts are refused. Rollback still works.",
    verb: (found) => (found?.own ? "Replace the freeze" : "Freeze"),
    fields: [reasonField(true), lengthField({ "Until it is lifted": "", ...LENGTHS })],
    load: () => present(name),
    preview: ({ own }) => own && banner("warn", "This replaces the freeze", terms(own), h("div", "If that one lasts longer, it stays.")),
    async send({ reason, seconds }, { own }) {
      await checkUnchanged(name, own);
      const now = await call("PUT", freezePath(name), { reason, seconds: seconds && Number(seconds) });
      const kept = own && JSON.stringify(now.freeze) === JSON.stringify(own);
      return [`${name ?? "Every endpoint"} is frozen.`, kept && "The earlier freeze lasts longer, so it stays."];
    },
  });
}

const released = (items) =>
  items.map((item) => h("div", h("strong", item.endpoint), item.changes.map((line) => h("div.detail", line))));

export function unfreeze(name) {
  confirm({
    title: `Unfreeze ${name ?? "every endpoint"}?`,
    about: "Whatever has waited for this freeze alone deploys at once.",
    verb: "Unfreeze",
    load: () => Promise.all([present(name), call("DELETE", `${freezePath(name)}?dry_run=true`)]),
    preview: ([{ own, other }, { items, unchecked }]) => [
      own && banner("busy", "This lifts the freeze", terms(own)),
      other && banner("warn", "It stays under the freeze on every endpoint", terms(other)),
      items.length ? [h("p", "This will deploy:"), released(items)] : h("p", "Lifting it releases nothing."),
      unchecked.length > 0 && h("p.muted", `${unchecked.length} could not be read just now, so a new approval there is not listed.`),
    ],
    async send(_, [, { plan_id }]) {
      const { items } = await call("DELETE", `${freezePath(name)}?expected_plan=${plan_id}`);
      const names = items.map((item) => item.endpoint).join(", ");
      return ["The freeze is lifted.", names ? `What waited will now deploy on ${names}.` : "That releases nothing."];
    },
  });
}

const stillOpen = ({ findings }) =>
  h("p", "Open now: ", [...new Set(findings.map((one) => spaced(one.kind)))].join(", ") || "no findings", ".");

export function mute(name) {
  confirm({
    title: `Mute ${name}?`,
    about: "Its drift stays out of Slack, and still shows here. What is open at the end is announced.",
    verb: "Mute",
    fields: [reasonField(), lengthField(LENGTHS)],
    load: () => call("GET", at(name)),
    preview: stillOpen,
    async send({ reason, seconds }) {
      const status = await call("PUT", at(name, "mute"), { reason, seconds: Number(seconds) });
      return [`${name} is muted until ${when(status.muted_until)}.`];
    },
  });
}

export function unmute(name) {
  confirm({
    title: `Unmute ${name}?`,
    about: "What is still open is announced in Slack.",
    verb: "Unmute",
    load: () => call("GET", at(name)),
    preview: stillOpen,
    async send() {
      await call("DELETE", at(name, "mute"));
      return [`${name} is no longer muted.`];
    },
  });
}

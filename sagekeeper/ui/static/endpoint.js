// One endpoint: its state, what can be done to it, and its cards.

import { cancel, promote, restart, resume, retry, rollBack, sync } from "./actions.js";
import { at, call, list } from "./api.js";
import { freeze, freezeBanner, freezesOf, mute, unfreeze, unmute } from "./controls.js";
import { findingsCard } from "./diff.js";
import { banner, button, fill, h } from "./dom.js";
import { isRamp } from "./evidence.js";
import { historyCard } from "./history.js";
import { blockedWords } from "./plan.js";
import { rolloutCard } from "./rollout.js";
import { trafficCard } from "./traffic.js";
import { hasFailed, isOpen, mode, outcome, repeats, syncBadge, unproven, when } from "./words.js";

const ENTRIES = 20;
const ROLLOUTS = 50;

// A sync does not load an overwritten artifact or a moved tag.
const needsRestart = ({ kind }) => ["stale_artifact", "stale_image"].includes(kind);

function facts(status) {
  const wanted = status.desired_revision !== status.revision && status.desired_revision;
  return [
    ["Mode", mode(status) + (status.declared && status.config_led ? ", config-led" : "")],
    ["AWS status", status.endpoint_status ?? "none"],
    ["Revision", status.revision && h("code", status.revision)],
    ["Desired", wanted && h("code", wanted)],
    ["Checked", when(status.checked_at)],
    ["Muted until", status.muted_until && when(status.muted_until)],
  ].map(([term, value]) => value && h("div", h("dt", term), h("dd", value)));
}

function pinned({ models = {}, weights, counts = {}, config }) {
  return [
    ...Object.entries(models).map(([key, model]) => `${key} = ${model}`),
    weights && `weights ${Object.entries(weights).map((pair) => pair.join("=")).join(", ")}`,
    ...Object.entries(counts).map(([variant, count]) => `${count} instances of ${variant}`),
    config && `the config of revision ${config}`,
  ].filter(Boolean);
}

/** A failure leads the page until somebody has read it. The rollout's card then keeps it. */
const readKey = (rollout) => `read ${rollout.endpoint}`;
const unread = (rollout) => hasFailed(rollout) && localStorage.getItem(readKey(rollout)) !== rollout.finished_at;

function failureBanner(status, refresh) {
  const { rollout } = status;
  const what = rollout.trigger === "rollback" ? `The rollback (rollout ${rollout.id})` : `Rollout ${rollout.id}`;
  const read = () => {
    localStorage.setItem(readKey(rollout), rollout.finished_at);
    refresh();
  };
  const clear = button("Mark as read", `read ${rollout.id}`, read, "small");
  return banner("bad", `${what} ${outcome(rollout)}.`, rollout.error, blockedWords(status), h("div", clear));
}

function unprovenBanner(rollout) {
  const why = unproven(rollout).map((one) => `${one.summary}\n`);
  return why.length > 0 && banner("warn", `Rollout ${rollout.id} is inconclusive.`, why, "It stays here until there is evidence, or you promote it.");
}

function banners(status, refresh) {
  const { unknown_reason, waiting, waiting_reason, pins, rollout } = status;
  const failed = unread(rollout);
  const repeated = failed && waiting === "blocked" && repeats(waiting_reason, rollout.error);
  return [
    failed && failureBanner(status, refresh),
    unknown_reason && banner("warn", "Unknown:", unknown_reason),
    freezesOf(status).map(freezeBanner),
    (waiting || waiting_reason) &&
      !repeated &&
      banner("warn", waiting ? `Waiting (${waiting}):` : "Waiting:", waiting_reason ?? "see the history", !failed && blockedWords(status)),
    pinned(pins).length > 0 && banner("plain", "Pinned:", pinned(pins).join("; ")),
  ];
}

function actions(status, current) {
  const held = current.find((one) => unproven(one).length) ?? current.find((one) => one.status === "held");
  const name = status.endpoint;
  const manages = mode(status) === "manage";
  const offer = (text, act, key = text, kind = "") => button(text, key, () => act(name), kind);
  const frozen = freezesOf(status).some((one) => !one.everything);
  // One key for both buttons of a pair keeps the focus on it. Their texts differ, so a refresh does replace them.
  return [
    held && button("Promote", `promote ${held.id} ${held.revision} ${held.status}`, () => promote(name, held), "primary"),
    manages && status.findings.some((one) => needsRestart(one) && one.expected) && offer("Restart", restart),
    manages && !status.findings.every(needsRestart) && offer("Sync", sync),
    manages && (status.waiting === "blocked" || (hasFailed(status.rollout) && !isRamp(status.rollout))) && offer("Retry", retry),
    pinned(status.pins).length > 0 && offer("Resume", resume),
    status.muted_until ? offer("Unmute", unmute, "mute") : offer("Mute", mute, "mute"),
    frozen ? offer("Unfreeze", unfreeze, "freeze") : offer("Freeze", freeze, "freeze"),
    manages && offer("Roll back", rollBack, "roll back", "danger"),
  ];
}

function cancelButton(name, rollout) {
  const key = `cancel ${rollout.id} ${rollout.revision}`;
  return !rollout.finished_at && button("Cancel rollout", key, () => cancel(name, rollout), "small");
}

export function endpointView(name, refresh, fleetAddress) {
  let entries = ENTRIES;
  const parts = {
    sync: h("span"),
    actions: h("div.actions"),
    facts: h("dl.facts", h("div.muted", "Loading…")),
    banners: h("div"),
    findings: h("div"),
    history: h("div"),
    traffic: h("div"),
    rollouts: h("div", { "aria-live": "polite" }),
  };

  function older() {
    entries += 5 * ENTRIES;
    refresh();
  }

  return {
    title: name,
    element: h(
      "div.endpoint",
      h("nav", h("a", { href: fleetAddress }, "← Fleet")),
      h("div.title", h("h1", { tabindex: -1 }, name), parts.sync, parts.actions),
      parts.banners,
      parts.facts,
      h("div.columns", parts.findings, h("div.aside", parts.traffic, parts.rollouts), parts.history),
    ),
    seconds: 5,
    load: () =>
      Promise.all([call("GET", at(name)), list(at(name, "rollouts"), ROLLOUTS), list(at(name, "history"), entries)]),
    show([status, { items: rollouts }, history]) {
      // The newest may be queued or held behind one that runs.
      const current = rollouts.filter((one, index) => index === 0 || isOpen(one) || one.status === "held");
      this.seconds = current.some(isOpen) ? 2 : 5;
      fill(parts.sync, syncBadge(status));
      fill(parts.actions, actions(status, current));
      fill(parts.facts, facts(status));
      fill(parts.banners, current.map(unprovenBanner), banners(status, refresh));
      fill(parts.findings, findingsCard(status));
      fill(parts.traffic, trafficCard(status));
      const told = (one) => one.id === status.rollout?.id && (unread(one) || repeats(status.waiting_reason, one.error));
      fill(parts.rollouts, current.map((one) => rolloutCard(one, cancelButton(name, one), told(one))));
      const more = history.more && button("Show older", "older", older);
      fill(parts.history, historyCard(history.items, more, current.map((one) => one.error)));
      const rest = [status.muted_until, status.pins, rollouts[0]?.id, rollouts.filter(isOpen).length];
      return { rollouts, freezes: freezesOf(status), rest };
    },
    fail: () => parts.sync.hasChildNodes() || fill(parts.facts),
  };
}

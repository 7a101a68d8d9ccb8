// What has happened between two refreshes, so that no word about an action outlives its outcome.
//
// Both sides are `{rollouts, freezes, rest}`. `rest` is whatever else makes an earlier notice old if it changes.

import { banner } from "./dom.js";
import { hasFailed, outcome } from "./words.js";

const key = (rollout) => `${rollout.endpoint} ${rollout.id}`;

export function endings(before, after) {
  const told = new Set(before.rollouts.filter((one) => one.finished_at).map(key));
  // The newest alone, since a success that a failure followed is no longer news.
  return after.rollouts
    .filter((one) => one.finished_at && !told.has(key(one)) && (hasFailed(one) || one.status === "succeeded"))
    .slice(0, 1)
    .map((one) => banner(hasFailed(one) ? "bad" : "good", `Rollout ${one.id} of ${one.endpoint} ${outcome(one)}.`));
}

export function thaws(before, after) {
  return before.freezes
    .filter((old) => !after.freezes.some((one) => one.everything === old.everything))
    .map((old) => banner("warn", `The freeze on ${old.everything ? "every" : "this"} endpoint has ended.`));
}

export const differ = (before, after) =>
  JSON.stringify([before.freezes, before.rest]) !== JSON.stringify([after.freezes, after.rest]);

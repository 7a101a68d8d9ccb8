// A group's versions against the endpoints that follow it.

import { at } from "./api.js";
import { h } from "./dom.js";
import { actor, badge } from "./words.js";

const TONES = { serving: "good", bad: "bad", waiting: "warn", rolling_out: "busy", cancelled: "plain", served: "plain" };

/** An endpoint opens on its own stack's page, where its actions are. */
export const stackAddress = (target, place = "/") => `/${target ? `?${new URLSearchParams({ target })}` : ""}#${place}`;
export const endpointLink = ({ target, endpoint }) => h("a", { href: stackAddress(target, at(endpoint)) }, endpoint);

function cell(row, one) {
  if (!one) return h("td.muted", "–");
  return h(
    "td",
    badge(one.state, TONES[one.state]),
    one.state === "bad" && one.serving && " and serving",
    one.version !== row.version && h("span.muted", ` as ${one.version}`),
    one.reason && h("p.muted", one.reason),
    one.actor && h("p.muted", "Said by ", actor(one.actor)),
  );
}

function heading(one) {
  const old = one.unknown_reason && h("div.muted", { title: one.unknown_reason }, "may have changed");
  return h("th", { scope: "col" }, one.target && h("div.muted", one.target), endpointLink(one), old);
}

export function versionTable({ group, endpoints, items }) {
  if (!items.length) return h("p.empty", `No endpoint serves or waits for a version of ${group}.`);
  const rows = items.map((row) =>
    h("tr", h("th", { scope: "row", title: row.model_package }, row.version), row.cells.map((one) => cell(row, one))),
  );
  return h("table", h("thead", h("tr", h("th", { scope: "col" }, "Version"), endpoints.map(heading))), h("tbody", rows));
}

// The page of all stacks: where each is, a group's versions, and the joint fleet. It only reads.

import { call, takeToken } from "./api.js";
import { banner, card, fill, h } from "./dom.js";
import { matching, ranked } from "./ranking.js";
import { endpointLink, stackAddress, versionTable } from "./versions.js";
import { count, label, model, spaced, syncBadge } from "./words.js";

const [SECONDS, MOST_ROWS] = [30, 200];

const [main, trouble] = ["main", "#trouble"].map((selector) => document.querySelector(selector));
const [places, versions, fleet] = [h("div.scrolls"), h("div.scrolls"), h("div.scrolls", h("p.empty", "Loading…"))];
const groups = h("datalist", { id: "groups" });
const group = h("input", { list: "groups", "aria-label": "Package group", placeholder: "Package group", change: choose });
const search = h("input", { type: "search", "aria-label": "Search", placeholder: "Search", input: drawFleet });

let entries = [];
let timer;
let turn = 0;

const table = (headings, rows) =>
  h("table", h("thead", h("tr", headings.map((text) => h("th", { scope: "col" }, text)))), h("tbody", rows));

function placeRow({ name, account, region, error }) {
  return h(
    "tr",
    h("th", { scope: "row" }, h("a", { href: stackAddress(name) }, name || "This stack")),
    error
      ? h("td", { colspan: 2 }, label("did not answer", "bad"), " ", error.message)
      : [h("td", account ?? "–"), h("td", region ?? "–")],
  );
}

function fleetRow(status) {
  return h(
    "tr",
    h("td", status.target),
    h("th", { scope: "row" }, endpointLink(status)),
    h("td", syncBadge(status)),
    h("td", h("div.labels", status.notes.map(([text, tone]) => label(spaced(text), tone)))),
    h("td", h("code", [...new Set(status.serving.map(model))].filter(Boolean).slice(0, 3).join(", ") || "–")),
  );
}

function drawFleet() {
  const found = matching(entries, search.value);
  const rows = found.slice(0, MOST_ROWS).map(fleetRow);
  fill(
    fleet,
    rows.length ? table(["Stack", "Endpoint", "Sync", "Notes", "Serving"], rows) : h("p.empty", "No endpoint matches."),
    found.length > MOST_ROWS && h("p.empty", `The worst ${MOST_ROWS} of ${count(found.length)}. Search for the others.`),
  );
}

function choose() {
  history.replaceState(null, "", `#/?${new URLSearchParams({ group: group.value.trim() })}`);
  refresh();
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++turn;
  try {
    const all = await call("GET", "/stacks/endpoints");
    if (mine !== turn) return;
    const packages = all.items.flatMap((status) => status.serving.map((one) => one.model_package ?? ""));
    const served = [...new Set(packages.map((arn) => arn.match(/:model-package\/([^/]+)\//)?.[1]))].filter(Boolean).sort();
    fill(groups, served.map((value) => h("option", { value })));
    fill(places, table(["Stack", "Account", "Region"], all.targets.map(placeRow)));
    entries = ranked(all.items);
    drawFleet();
    if (!group.value && document.activeElement !== group) group.value = served[0] ?? "";
    const chosen = group.value.trim();
    const found = chosen && (await call("GET", `/stacks/versions?${new URLSearchParams({ group: chosen })}`));
    if (mine !== turn) return;
    const silent = found ? found.targets.filter((one) => one.error) : [];
    fill(
      versions,
      silent.map((one) => banner("warn", `Without ${one.name || "this stack"}:`, one.error.message)),
      found ? versionTable(found) : h("p.empty", "Name a package group."),
    );
    fill(trouble);
  } catch (error) {
    if (mine !== turn) return;
    fill(trouble, banner("bad", "Not up to date:", error.message));
  }
  main.classList.toggle("old", trouble.hasChildNodes());
  timer = setTimeout(() => document.hidden || refresh(), SECONDS * 1000);
}

function open(event) {
  takeToken(event?.oldURL);
  group.value = new URLSearchParams(location.hash.split("?")[1]).get("group") ?? "";
  refresh();
}

main.append(
  h(
    "div.joint",
    h("div.title", h("h1", { tabindex: -1 }, "All stacks")),
    card("Stacks", null, places),
    card("Versions", [group, groups], versions),
    card("Fleet", search, fleet),
  ),
);
addEventListener("hashchange", open);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
open();

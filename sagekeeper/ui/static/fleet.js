// The fleet: totals, search, and a page of endpoints with the worst first.

import { freeze, freezeBanner, unfreeze } from "./controls.js";
import { at, call, list } from "./api.js";
import { button, fill, h } from "./dom.js";
import { matching, ranked } from "./ranking.js";
import { count, hasFailed, isOpen, label, mode, model, spaced, syncBadge, when } from "./words.js";

const PAGE = 50;
const NONE_KNOWN = "No endpoint is known yet. Declare one with: sagekeeper apply FILE";

const GROUPS = [
  { title: "All", tone: "plain", has: () => true },
  { title: "Failed", tone: "bad", has: (status) => hasFailed(status.rollout) },
  { title: "Drifted", tone: "bad", has: (status) => status.sync === "drifted" },
  { title: "Unknown", tone: "warn", has: (status) => status.sync === "unknown" },
  { title: "Waiting", tone: "warn", has: (status) => status.waiting },
  { title: "Rolling out", tone: "busy", has: (status) => isOpen(status.rollout) },
  { title: "In sync", tone: "good", has: (status) => status.sync === "in_sync" },
];

const slug = (group) => group.title.toLowerCase().replace(" ", "-");

function row(status, query) {
  const models = [...new Set(status.serving.map(model))].filter(Boolean);
  const link = { href: `#${at(status.endpoint)}${query}`, "data-key": `open ${status.endpoint}` };
  return h(
    hasFailed(status.rollout) ? "tr.failed" : "tr",
    h("th", { scope: "row" }, h("a", link, status.endpoint)),
    h("td", syncBadge(status)),
    h("td", h("div.labels", status.notes.map(([text, tone]) => label(spaced(text), tone)))),
    h("td.clipped.wide", { title: models.join("\n") }, h("code", models.join(", ") || "–")),
    h("td.muted.wide", mode(status)),
    h("td.muted.wide", when(status.checked_at).slice(0, 16)),
  );
}

export function fleetView() {
  let entries = null;
  let group = GROUPS[0];
  let start = 0;

  const search = h("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Search by name, model, instance type or finding",
    "data-key": "search",
    spellcheck: "false",
    input: () => turnTo(0),
  });
  const [actions, banners, totals] = [h("div.actions"), h("div"), h("div.totals")];
  const [rows, empty] = [h("tbody"), h("p.empty", "Loading…")];
  const [range, pager] = [h("span.muted", { role: "status" }), h("div.actions")];
  const headings = ["Endpoint", "Sync", "Notes", "Serving", "Mode", "Checked"];
  const head = h("tr", headings.map((text, index) => h(index > 2 ? "th.wide" : "th", { scope: "col" }, text)));
  const element = h(
    "div",
    { keydown: move },
    h("div.title", h("h1", { tabindex: -1 }, "Fleet"), actions),
    banners,
    totals,
    h("section.card", h("header", search, range, pager), h("table.fleet", h("thead", head), rows), empty),
  );

  function move(event) {
    const links = [...rows.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter" && event.target === search) links[0]?.click();
    if (!step) return;
    event.preventDefault();
    (links[Math.min(links.indexOf(event.target) + step, links.length - 1)] ?? search).focus();
  }

  function query() {
    const parts = { q: search.value, filter: group !== GROUPS[0] && slug(group), page: start && start / PAGE + 1 };
    const text = String(new URLSearchParams(Object.entries(parts).filter(([, value]) => value)));
    return text && `?${text}`;
  }

  function turnTo(first, chosen = group) {
    [start, group] = [first, chosen];
    history.replaceState(null, "", `#/${query()}`);
    draw();
  }

  function total(one, found) {
    const number = found.filter(one.has).length;
    return h(
      `button.total.${number ? one.tone : "plain"}`,
      { "aria-pressed": String(one === group), "data-key": one.title, click: () => turnTo(0, one) },
      h("span", one.title),
      h("strong", count(number)),
    );
  }

  function turner(text, step, possible) {
    const turn = () => possible && turnTo(start + step);
    return h("button", { "data-key": text, "aria-disabled": String(!possible), click: turn }, text);
  }

  function draw() {
    if (!entries) return;
    const found = matching(entries, search.value);
    const chosen = found.filter(group.has);
    if (start >= chosen.length) start = 0;
    const end = Math.min(start + PAGE, chosen.length);
    const turners = [turner("Previous", -PAGE, start > 0), turner("Next", PAGE, end < chosen.length)];
    fill(totals, GROUPS.map((one) => total(one, found)));
    fill(rows, chosen.slice(start, end).map((status) => row(status, query())));
    fill(empty, !end && (entries.length ? "No endpoint matches." : NONE_KNOWN));
    fill(range, end > 0 && `${count(start + 1)}–${count(end)} of ${count(chosen.length)}`);
    fill(pager, chosen.length > PAGE && turners);
  }

  return {
    title: "Fleet",
    element,
    search,
    address: () => `#/${query()}`,
    restore(given) {
      search.value = given.get("q") ?? "";
      group = GROUPS.find((one) => slug(one) === given.get("filter")) ?? GROUPS[0];
      start = Math.max(0, (parseInt(given.get("page")) || 1) - 1) * PAGE;
      draw();
    },
    seconds: 30,
    load: () => Promise.all([list("/endpoints"), call("GET", "/freeze")]),
    show([{ items }, { freeze: frozen }]) {
      entries = ranked(items);
      const [text, act] = frozen ? ["Unfreeze all", unfreeze] : ["Freeze all", freeze];
      fill(actions, button(text, "freeze all", () => act(null)));
      fill(banners, frozen && freezeBanner(frozen));
      draw();
      // In a fleet, rollouts succeed all day. Only the failures are news.
      return { rollouts: items.map((one) => one.rollout).filter(hasFailed), freezes: frozen ? [frozen] : [] };
    },
    fail: () => entries || fill(empty),
  };
}

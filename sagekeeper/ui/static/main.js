// Chooses the view for the address, and keeps it fresh.
//
// A view has a `title` and an `element`. Every so many `seconds`, what its `load` gives goes to its `show`, which
// answers with what news.js compares; or else its `fail` is called. Its `loadedAt` is when it last showed.

import { call, takeToken } from "./api.js";
import { banner, button, fill, h, refocus } from "./dom.js";
import { endpointView } from "./endpoint.js";
import { fleetView } from "./fleet.js";
import { differ, endings, thaws } from "./news.js";
import { introduce } from "./target.js";

const PULSE = 5;

const [main, trouble, notice, installation] = ["main", "#trouble", "#notice", "#installation"].map((selector) =>
  document.querySelector(selector),
);

const fleet = fleetView();
let view;
let timer;
let turn = 0;
let shown = null;
let acted = false;

function tell(...banners) {
  fill(notice, banners.length > 0 && [h("div", banners), button("Dismiss", "dismiss", () => tell())]);
}

function markOld(why) {
  const age = view.loadedAt && `What you see was loaded at ${new Date(view.loadedAt).toISOString().slice(11, 19)} UTC.`;
  fill(trouble, why && banner("bad", "Not up to date:", why, " ", age));
  main.classList.toggle("old", Boolean(why && view.loadedAt));
}

function report(before, after) {
  // The first change after an action is that action's own, and its notice says it better.
  const news = [...endings(before, after), ...(acted ? [] : thaws(before, after))];
  if (news.length || (!acted && differ(before, after))) tell(...news);
}

/** Between the loads of a slow view, one small call shows that the API is there and the freeze is the same. */
async function stillHolds() {
  if (!shown || view.seconds <= PULSE || Date.now() - shown.at >= view.seconds * 1000) return false;
  const { freeze } = await call("GET", "/freeze");
  return freeze?.since === shown.freezes[0]?.since;
}

async function refresh(pulse = false) {
  clearTimeout(timer);
  const mine = ++turn;
  try {
    const loaded = pulse && (await stillHolds()) ? null : await view.load();
    if (mine !== turn) return;
    if (loaded) {
      const now = { ...view.show(loaded), at: Date.now() };
      if (shown) report(shown, now);
      [shown, acted, view.loadedAt] = [now, false, now.at];
    }
    markOld(null);
  } catch (error) {
    if (mine !== turn) return;
    view.fail();
    markOld(error.message);
  }
  const next = () => document.hidden || refresh(!trouble.hasChildNodes());
  timer = setTimeout(next, Math.min(view.seconds, PULSE) * 1000);
}

async function nameInstallation() {
  // An identity that may not read the health route can still use the rest.
  const health = await call("GET", "/health").catch(() => null);
  fill(installation, health && introduce(health));
}

function navigate(event) {
  takeToken(event?.oldURL);
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const name = path.match(/^\/endpoints\/([^/]+)$/)?.[1];
  const left = view;
  fleet.restore(new URLSearchParams(query));
  view = name ? endpointView(name, () => refresh(), fleet.address()) : fleet;
  [shown, acted] = [null, false];
  document.title = `${view.title} · sagekeeper`;
  document.querySelector("dialog")?.close();
  tell();
  // The fleet keeps its rows while another view is open, and trouble with the API outlasts a change of view.
  const stale = view.loadedAt && (trouble.hasChildNodes() || Date.now() - view.loadedAt > view.seconds * 1000);
  markOld(stale && "It is being loaded again.");
  main.replaceChildren(view.element);
  scrollTo(0, 0);
  refocus(left ? `open ${left.title}` : "search");
  document.activeElement.scrollIntoView({ block: "nearest" });
  refresh();
  if (!installation.hasChildNodes()) nameInstallation();
}

function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const searching = event.key === "/" && event.target !== fleet.search;
  if (!searching && event.key !== "Escape") return;
  if (view !== fleet) {
    history.pushState(null, "", fleet.address());
    navigate();
  }
  if (searching) {
    event.preventDefault();
    fleet.search.focus();
    fleet.search.select();
  }
}

addEventListener("hashchange", navigate);
addEventListener("keydown", shortcut);
addEventListener("slow", () => trouble.hasChildNodes() || markOld("The API is slow to answer."));
addEventListener("acted", (event) => {
  tell(event.detail);
  acted = true;
  refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
navigate();

// What serves, and each variant's share of the traffic.

import { banner, card, h } from "./dom.js";
import { model } from "./words.js";

const COLOURS = 5;

const percent = (weight) => `${Number((weight * 100).toPrecision(3))}%`;
const takesTraffic = (serving) => serving.weight > 0 && !serving.shadow;

function segment(serving, index) {
  if (!takesTraffic(serving)) return null;
  const element = h(`span.series-${index % COLOURS}`, { title: `${serving.name}: ${percent(serving.weight)}` });
  element.style.flexGrow = serving.weight;
  return element;
}

function shareOf({ weight, shadow }, swapping) {
  if (weight == null) return "component";
  if (shadow) return `shadow ${percent(weight)}`;
  if (!swapping) return percent(weight);
  return weight < 1 ? `${percent(weight)} of the old fleet` : "old fleet";
}

function row(serving, index, swapping) {
  const unit = serving.instance_type ?? (serving.component ? "copy" : "instance");
  return h(
    "li",
    h(takesTraffic(serving) ? `span.swatch.series-${index % COLOURS}` : "span.swatch"),
    h(
      "div",
      h("strong", serving.name),
      h("span.muted", " · ", serving.count != null && `${serving.count} × `, unit),
      h("div", h("code", model(serving))),
    ),
    h("strong", shareOf(serving, swapping)),
  );
}

function stageBanner({ name, stage, message, count, desired_count: wanted, component }) {
  const title = `${component ? "Component" : "The new fleet of"} ${name} is ${stage}.`;
  return banner("busy", title, wanted > 0 && `${count ?? 0} of ${wanted} instances run. `, message);
}

export function trafficCard({ serving, stages = [] }) {
  if (!serving.length && !stages.length) return card("Traffic", null, h("p.empty", "Nothing is serving."));
  // AWS does not say what share a new fleet has, so none is claimed for the old one.
  const swapping = stages.some((one) => !one.component);
  const split = !swapping && h("div.split", { "aria-hidden": "true" }, serving.map(segment));
  const rows = serving.map((one, index) => row(one, index, swapping));
  return card("Traffic", null, h("div.item.traffic", stages.map(stageBanner), split, h("ul.serving", rows)));
}

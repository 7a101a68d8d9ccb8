// Sorts and searches the fleet. The local server gives each status the command line's `order` and `notes`.

import { mode, spaced } from "./words.js";

function compare({ order: a }, { order: b }) {
  const index = a.findIndex((part, at) => part !== b[at]);
  return index < 0 ? 0 : a[index] < b[index] ? -1 : 1;
}

function searchable(status) {
  const served = status.serving.flatMap((one) => [one.model_package, one.image, one.model_data, one.instance_type]);
  const words = [status.endpoint, status.sync, mode(status), ...served, ...status.notes.map(([text]) => text)];
  return spaced(words.join(" ").toLowerCase());
}

export const ranked = (statuses) => statuses.toSorted(compare).map((status) => ({ status, text: searchable(status) }));

export function matching(entries, query) {
  const words = spaced(query.toLowerCase()).split(/\s+/);
  return entries.filter(({ text }) => words.every((word) => text.includes(word))).map(({ status }) => status);
}

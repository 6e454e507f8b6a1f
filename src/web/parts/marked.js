import { diff } from "../lib/diff.js";
import { h } from "../lib/dom.js";

/** @type {(before: string, after: string) => Child[]} Both texts, with the words that differ marked. */
export function marked(before, after) {
  return diff(before, after).map((runs) => runs.map(({ text, differs }) => (differs ? h("mark", {}, text) : text)));
}

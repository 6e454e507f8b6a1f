// The pieces that every view is made of.

import { h } from "../lib/dom.js";
import { links } from "../lib/links.js";

/** @type {(title: string, lead?: Child, ...actions: Child[]) => HTMLElement} */
export function heading(title, lead, ...actions) {
  const text = h("div", {}, h("h1", {}, title), lead && h("p", { class: "muted" }, lead));
  return h("div", { class: "heading" }, text, h("div", { class: "row" }, actions));
}

/** @param {string[]} domains The way back from a view that belongs to these. */
export function trail(...domains) {
  const steps = [...new Set(domains)].map((name) => h("a", { href: links.domain(name) }, name));
  return h("nav", { class: "trail", "aria-label": "Breadcrumb" }, h("a", { href: links.domains() }, "Domains"), steps);
}

/** @type {(title: string, lead: Child, ...content: Child[]) => HTMLElement} */
export function section(title, lead, ...content) {
  return h("section", {}, h("h2", {}, title), lead && h("p", { class: "muted lead" }, lead), content);
}

/** @type {(label: string, items: HTMLElement[]) => Child} */
export function itemList(label, items) {
  return items.length > 0 && h("ul", { class: "card items", "aria-label": label }, items);
}

/** @type {(title: Child, detail: Child, ...actions: Child[]) => HTMLElement} */
export function item(title, detail, ...actions) {
  const text = h("div", {}, h("div", { class: "title" }, title), h("div", { class: "muted small" }, detail));
  return h("li", {}, text, h("div", { class: "row" }, actions));
}

/** @type {(text: string, tone?: "good" | "warn" | "bad" | "") => HTMLElement} */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/** @param {Child[]} content */
export const empty = (...content) => h("p", { class: "empty" }, content);

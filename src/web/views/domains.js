import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { named, pairName, sentences } from "../lib/words.js";
import { field, select } from "../parts/controls.js";
import { badge, empty, heading, item, itemList, section } from "../parts/layout.js";

/** @type {View} */
export async function domainsView() {
  const [domains, pairs] = await Promise.all([api.domains(), api.pairs()]);
  return [
    heading(
      "Domains",
      "A domain is a field, such as medicine or your product, whose wording Parlance learns from plain text.",
    ),
    itemList("Domains", domains.map(domainItem)) ||
      empty("There are no domains yet. Name one below, and give it a few hundred sentences."),
    section("New domain", "You add its text in the next step.", creationForm(pairs)),
  ];
}

/** @param {Domain} domain */
function domainItem({ name, corpora, pairs }) {
  const purpose = name === api.GENERAL ? "Everyday text" : pairs.map(({ pair }) => pairName(pair)).join(", ");
  const isActive = pairs.some((pair) => pair.active_version || pair.needs_wider_key);
  return item(
    h("a", { href: links.domain(name) }, name),
    [purpose, sentences(corpora)].filter(Boolean).join(" · "),
    name !== api.GENERAL && (isActive ? badge("Has an active version", "good") : badge("Plain model")),
  );
}

/** @param {string[]} pairs */
function creationForm(pairs) {
  const rule = "A name has small letters, digits and no spaces, as in medical-devices.";
  const name = h("input", {
    required: true,
    maxlength: 64,
    pattern: "[a-z0-9][a-z0-9._\\-]*",
    title: rule,
    placeholder: "medical",
    autocapitalize: "none",
    autocomplete: "off",
  });
  const pair = select(named(pairs, pairName), pairs[0]);
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = links.domain(name.value, { pair: pair.value });
  };
  const button = h("button", { class: "primary" }, "Create the domain");
  const fields = h("div", { class: "row fields" }, field("Name", name), field("Pair", pair), button);
  return h("form", { class: "card stack", onsubmit }, fields, h("p", { class: "muted small" }, rule));
}

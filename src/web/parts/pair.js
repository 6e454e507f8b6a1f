// A domain's pair: its scenario, what answers for it, and starting a job.

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { count, duration, pairName, sides, versionName } from "../lib/words.js";
import { pinNote, rollBackButton } from "./activation.js";
import { action, field, select } from "./controls.js";
import { advice, scenario } from "./scenario.js";

const BUDGET_SECONDS = [60, 600, 1800, 7200];

/** @type {(status: PairStatus, domain: Domain, general: Corpus[] | null, refresh: Refresh) => HTMLElement} */
export function pairCard(status, domain, general, refresh) {
  const goal = { domain: domain.name, pair: status.pair };
  const terms = domain.glossaries.find(({ pair }) => pair === status.pair)?.entries;
  const shortcuts = h(
    "div",
    { class: "row" },
    h(
      "a",
      { class: "button quiet", href: links.glossary(goal) },
      terms ? `Glossary: ${count(terms, "term")}` : "Glossary",
    ),
    h("a", { class: "button", href: links.translate({ domain: domain.name, ...sides(status.pair) }) }, "Try it"),
  );
  return h(
    "section",
    { class: "card", "aria-label": pairName(status.pair) },
    h("div", { class: "row spread" }, h("h2", {}, pairName(status.pair)), shortcuts),
    h(
      "div",
      { class: "columns" },
      scenario(status, domain, general),
      h("div", { class: "stack" }, choice(status, goal, refresh), advice(status), jobForm(goal)),
    ),
  );
}

/** @type {(status: PairStatus, goal: DomainPair, refresh: Refresh) => Child} */
function choice({ active_version, needs_wider_key, pinned }, goal, refresh) {
  const text = active_version
    ? [h("a", { href: links.version(active_version) }, versionName(active_version)), " is active."]
    : needs_wider_key
      ? "The active version is shared with a domain that your key lacks."
      : "No version is active, so the plain model answers.";
  const rollBack = (active_version || needs_wider_key) && rollBackButton(active_version, goal, refresh);
  return [h("div", { class: "row spread" }, h("p", {}, text), rollBack), pinned && pinNote(goal, refresh)];
}

/** @param {DomainPair} goal */
function jobForm(goal) {
  /** @type {[string, string][]} */
  const budgets = BUDGET_SECONDS.map((seconds) => [`${seconds}`, `Up to ${duration(seconds)}`]);
  const budget = select([["", "The default"], ...budgets]);
  budget.id = `budget-${goal.pair}`;
  const start = async () => {
    location.hash = links.job((await api.startJob(goal.domain, [goal.pair], Number(budget.value) || undefined)).id);
  };
  const button = action("Start a job", start, { id: `start-${goal.pair}`, class: "primary" });
  return h("div", { class: "row fields" }, field("Time to learn", budget), button);
}

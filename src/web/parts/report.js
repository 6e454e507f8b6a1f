// What a version's report says about one domain and pair.

import { h } from "../lib/dom.js";
import { gateWords, language, sides } from "../lib/words.js";
import { empty, section } from "./layout.js";
import { marked } from "./marked.js";

/** @typedef {{name: string, meaning: string, of: (scores: Scores) => number | null | undefined, sign?: -1}} Measure */

/** @type {(pair: string) => Measure[]} A `sign` marks one for which lower is better. */
function measures(pair) {
  const [source, target] = pair.split("-").map(language);
  return [
    { name: "Your translations", meaning: "chrF against the domain's parallel text", of: (it) => it.domain?.chrf },
    { name: "Your translations, in BLEU", meaning: "The same, by runs of words", of: (it) => it.domain?.bleu },
    {
      name: "Sounds like the domain",
      meaning: `chrF of ${target} text, to ${source} and back`,
      of: (it) => it.target_round_trip,
    },
    {
      name: "Keeps the meaning",
      meaning: `chrF of ${source} text, to ${target} and back`,
      of: (it) => it.source_round_trip,
    },
    { name: "General text", meaning: "chrF outside the domain", of: (it) => it.general?.chrf },
    {
      name: "Faults",
      meaning: "Percent that lose a number or repeat themselves",
      of: (it) => it.faults * 100,
      sign: -1,
    },
  ];
}

/** @param {Verdict} verdict */
export function verdictNotice({ passed, reason }) {
  return h("p", { class: `notice ${passed ? "good" : "warn"}` }, h("strong", {}, gateWords(passed)), reason);
}

/** @param {GoalReport} goal */
export function scores(goal) {
  const columns = ["Plain model", goal.active && "Active then", "This version", "Change"];
  const head = h(
    "tr",
    {},
    ["Measure", ...columns].map((name) => name && h("th", { scope: "col" }, name)),
  );
  return section(
    "Scores",
    "On held-out text, which the job never trained on. chrF, from 0 to 100, is how closely the letters of a translation match the text that was expected.",
    h(
      "div",
      { class: "card" },
      h(
        "table",
        { class: "scores" },
        head,
        measures(goal.pair).map((it) => scoreRow(it, goal)),
      ),
    ),
  );
}

/** @type {(measure: Measure, goal: GoalReport) => Child} */
function scoreRow({ name, meaning, of, sign }, goal) {
  const [before, after] = [of(goal.before), of(goal.after)];
  if (before == null || after == null) return null;
  const change = Number(after.toFixed(1)) - Number(before.toFixed(1));
  const tone = ["bad", "muted", "good"][Math.sign(change * (sign ?? 1)) + 1];
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, name, h("div", { class: "muted small" }, meaning)),
    [before, ...(goal.active ? [of(goal.active)] : []), after].map((score) => h("td", {}, score?.toFixed(1))),
    h("td", { class: tone }, `${["−", "", "+"][Math.sign(change) + 1]}${Math.abs(change).toFixed(1)}`),
  );
}

/** @param {LearnedTerm[]} learned */
export function terms(learned) {
  const items = learned.map(({ term, instead_of, pair }) =>
    h(
      "li",
      {},
      h("b", { lang: sides(pair).target }, term),
      instead_of && h("span", { class: "muted" }, ` instead of ${instead_of}`),
    ),
  );
  return section(
    "Terms learned",
    "Words from your text that this version writes, and that the plain model seldom did.",
    items.length ? h("ul", { class: "terms" }, items) : empty("No term stood out in the held-out text."),
  );
}

/** @param {Sample[]} changed */
export function samples(changed) {
  const none = "There are none. They are left out of bundles, and are deleted with the text that they came from.";
  return section(
    "Changed sentences",
    "The held-out sentences whose translation changed most.",
    changed.length ? h("ul", { class: "card samples" }, changed.map(sample)) : empty(none),
  );
}

/** @param {Sample} sample */
function sample({ source, before, after, pair }) {
  const [plain, adapted] = marked(before, after);
  /** @type {(label: string, kind: string, lang: string, text: Child) => HTMLElement} */
  const side = (label, kind, lang, text) =>
    h("div", { class: kind }, h("dt", {}, label), h("dd", { lang, dir: "auto" }, text));
  const languages = sides(pair);
  return h(
    "li",
    {},
    h(
      "dl",
      {},
      side("Source", "source", languages.source, source),
      side("Plain model", "plain", languages.target, plain),
      side("This version", "adapted", languages.target, adapted),
    ),
  );
}

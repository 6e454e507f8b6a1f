// A pair's scenario as four boxes: each language's text in the domain, and in `general`.

import { GENERAL } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { language, sentences, sides } from "../lib/words.js";

/** @type {(status: PairStatus, domain: Domain, general: Corpus[] | null) => HTMLElement} */
export function scenario(status, domain, general) {
  const { source, target } = sides(status.pair);
  /** @type {(label: Child, content: (lang: string) => HTMLElement) => HTMLElement} */
  const row = (label, content) => h("tr", {}, h("th", { scope: "row" }, label), [source, target].map(content));
  return h(
    "table",
    { class: "scenario" },
    h("caption", {}, h("strong", {}, `Scenario ${status.scenario}`), ": the text that there is to learn from"),
    h(
      "tr",
      {},
      h("td"),
      [source, target].map((lang) => h("th", { scope: "col" }, language(lang))),
    ),
    row("In this domain", (lang) => box("I", lang, domain.corpora)),
    general
      ? row(["In ", h("a", { href: links.domain(GENERAL) }, GENERAL)], (lang) => box("O", lang, general))
      : row(`In ${GENERAL}`, () => h("td", { class: "box" }, "Hidden from your key")),
  );
}

/** @type {(letter: string, lang: string, all: Corpus[]) => HTMLElement} */
function box(letter, lang, all) {
  const corpora = all.filter(
    (corpus) => corpus.role === "train" && corpus.sentences > 0 && [corpus.lang, corpus.source_lang].includes(lang),
  );
  if (!corpora.length) return h("td", { class: "box" }, "No text");
  return h("td", { class: "box filled" }, h("b", { "aria-hidden": "true" }, letter), sentences(corpora));
}

/** @param {PairStatus} status */
export function advice({ advice, pair }) {
  const codes = new RegExp(`(?<=\\bin )(${pair.replace("-", "|")})\\b`);
  return (
    advice && h("p", { class: "notice" }, h("strong", {}, "What would help most"), advice.replace(codes, language))
  );
}

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { nullIf } from "../lib/problem.js";
import { named, sides, versionName } from "../lib/words.js";
import { Comparison } from "../parts/comparison.js";
import { field, select } from "../parts/controls.js";
import { heading } from "../parts/layout.js";

/** Kept while the user visits other views. The text is never put in the address, where history would keep it. */
const last = { text: "", query: new URLSearchParams() };

/** @type {View} */
export async function translateView({ query, signal }) {
  // A key that only translates cannot list domains, and nor can a replica.
  const [pairs, domains] = await Promise.all([api.pairs(), api.domains().catch(nullIf("forbidden", "not_primary"))]);
  const adaptable = domains?.filter(({ name }) => name !== api.GENERAL);
  const { controls, choice } = chooser(query.size ? query : last.query, pairs, adaptable);
  const text = h(
    "textarea",
    { "aria-label": "Text to translate", placeholder: "Type or paste text…", dir: "auto", rows: 3, "data-first": true },
    last.text,
  );
  const comparison = new Comparison();
  const update = () => {
    if (signal.aborted) return;
    const address = links.translate(choice());
    // Safari limits how often a page may do this.
    if (address !== location.hash) history.replaceState(null, "", address);
    Object.assign(last, { text: text.value, query: new URLSearchParams(address.split("?")[1]) });
    text.lang = choice().source ?? "";
    comparison.update(text.value, choice(), invitation(adaptable));
  };
  signal.addEventListener("abort", () => comparison.stop());
  update();
  return [
    heading("Translate", "See what a domain changes. The words that differ from the plain model's are marked."),
    h("div", { class: "card editor", oninput: update }, controls, text),
    comparison.element,
  ];
}

/** @param {Domain[]} [domains] */
function invitation(domains) {
  if (!domains) return "Type a domain's name above, to see its translation here.";
  if (domains.length) return "Choose a domain above, to see its translation here.";
  return [
    "Parlance can learn your field's wording from plain text. ",
    h("a", { href: links.domains() }, "Create a domain"),
    " to compare it here.",
  ];
}

/**
 * The controls for the languages and the domain. Any change bubbles as an `input` event.
 * @param {URLSearchParams} query
 * @param {string[]} pairs
 * @param {Domain[]} [domains]
 */
function chooser(query, pairs, domains) {
  const first = sides(pairs[0] ?? "");
  const chosenSource = query.has("target") ? query.get("source") : first.source;
  const source = select([["", "Detect the language"], ...named(pairs.map((pair) => sides(pair).source))], chosenSource);
  const target = select(named(pairs.map((pair) => sides(pair).target)), query.get("target") ?? first.target);
  keepApart(source, target);
  keepApart(target, source);
  const domain = domainControl(query, domains);
  domain.addEventListener("input", () => {
    const own = domains?.find(({ name }) => name === domain.value)?.pairs.map(({ pair }) => sides(pair)) ?? [];
    const fits = own.some((pair) => pair.target === target.value && (!source.value || pair.source === source.value));
    if (own.length && !fits) [source.value, target.value] = [own[0].source, own[0].target];
  });
  const choice = () => {
    const version = domain.value === trialName(query) ? (query.get("version") ?? undefined) : undefined;
    const name = version ? query.get("domain") : domain.value.trim();
    return { source: source.value || undefined, target: target.value, domain: name || undefined, version };
  };
  const fields = [field("From", source), swapButton(source, target), field("To", target), field("Domain", domain)];
  return { controls: h("div", { class: "chooser" }, fields), choice };
}

/** @param {URLSearchParams} query Stands for the version that the address names. No domain can have such a name. */
function trialName(query) {
  const version = query.get("version");
  return version ? [query.get("domain"), versionName(version)].filter(Boolean).join(": ") : null;
}

/** @type {(query: URLSearchParams, domains?: Domain[]) => HTMLInputElement | HTMLSelectElement} */
function domainControl(query, domains) {
  const trial = trialName(query);
  const value = trial ?? query.get("domain");
  if (!domains) return h("input", { value, placeholder: "Its name", autocapitalize: "none", spellcheck: "false" });
  const options = named(
    domains.map((domain) => domain.name),
    String,
  );
  if (trial) options.unshift([trial, trial]);
  return select([["", "None"], ...options], value);
}

/** @type {(side: HTMLSelectElement, other: HTMLSelectElement) => void} No language is translated into itself. */
function keepApart(side, other) {
  side.addEventListener("input", () => {
    const languages = Array.from(other.options, ({ value }) => value).filter((code) => code && code !== side.value);
    // Most models translate from English or into it.
    if (other.value === side.value && languages.length) other.value = languages.includes("en") ? "en" : languages[0];
  });
}

/** @type {(source: HTMLSelectElement, target: HTMLSelectElement) => HTMLElement} */
function swapButton(source, target) {
  const onclick = () => {
    [source.value, target.value] = [target.value, source.value];
    // A language may be on one side only, and "Detect" always is.
    for (const side of [source, target]) side.selectedIndex = Math.max(side.selectedIndex, 0);
    source.dispatchEvent(new Event("input", { bubbles: true }));
  };
  return h("button", { type: "button", class: "quiet", "aria-label": "Swap the languages", onclick }, "⇄");
}

// A domain's corpora, versions and jobs.

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { corpusLanguage, drops, gateWords, moment, pairNames, sentences, versionName } from "../lib/words.js";
import { action } from "./controls.js";
import { deleted } from "./deletion.js";
import { badge, item, itemList } from "./layout.js";
import { stateBadge } from "./progress.js";

/** @type {(domain: Domain, refresh: Refresh) => Child} */
export function corpusList({ name, corpora }, refresh) {
  return itemList(
    "Corpora",
    corpora.map((corpus) => corpusItem(name, corpus, refresh)),
  );
}

/** @type {(domain: string, corpus: Corpus, refresh: Refresh) => HTMLElement} */
function corpusItem(domain, corpus, refresh) {
  const consequence = "Its text is removed from the server. Versions that learnt from it keep working.";
  const remove = async () => {
    if (await deleted(corpus.name, consequence, (force) => api.deleteCorpus(domain, corpus.id, force))) await refresh();
  };
  /** @type {(verb: string, work: () => Promise<void>) => HTMLElement} */
  const button = (verb, work) =>
    action(verb, work, { id: `${verb}-${corpus.id}`, class: "quiet", "aria-label": `${verb} ${corpus.name}` });
  return item(
    [h("bdi", {}, corpus.name), corpus.role !== "train" && badge("For judging only")],
    `${corpusLanguage(corpus)}, ${sentences([corpus])}. ${drops(corpus.dropped)}`,
    button("Download", () => api.downloadCorpus(domain, corpus)),
    button("Delete", remove),
  );
}

/** @param {Version[]} versions */
export function versionList(versions) {
  return itemList("Versions", versions.map(versionItem));
}

/** @param {Version} version */
function versionItem({ id, serves, active_for, created_at, report }) {
  const passed = report.goals.every((goal) => goal.verdict.passed);
  return item(
    [versionName(id), active_for.length > 0 && badge("Active", "good"), badge(gateWords(passed), passed ? "" : "warn")],
    `${pairNames(serves)}, ${moment(created_at)}`,
    h("a", { class: "button", href: links.version(id) }, "Read the report"),
  );
}

/** @param {Job[]} jobs */
export function jobList(jobs) {
  /** @param {Job} job */
  const link = (job) => h("a", { href: links.job(job.id) }, moment(job.created_at));
  return itemList(
    "Jobs",
    jobs.map((job) => item([link(job), stateBadge(job)], pairNames(job.scenarios))),
  );
}

import * as api from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { forgetDrafts } from "../lib/draft.js";
import { links } from "../lib/links.js";
import { nullIf } from "../lib/problem.js";
import { language, named, pairName, sides } from "../lib/words.js";
import { action, field, select } from "../parts/controls.js";
import { deleted } from "../parts/deletion.js";
import { empty, heading, section, trail } from "../parts/layout.js";
import { corpusList, jobList, versionList } from "../parts/lists.js";
import { pairCard } from "../parts/pair.js";
import { liveJob } from "../parts/progress.js";
import { uploader } from "../parts/upload.js";

/** @typedef {{domain: Domain, general: Corpus[] | null, versions: Version[], jobs: Job[]}} Loaded */

/** @type {View} The upload comes first, so that nothing which it causes pushes its own outcome out of sight. */
export async function domainView({ parts: [, name], query, signal }) {
  const firstPair = name === api.GENERAL ? null : query.get("pair");
  const pairs = await api.pairs();
  const [actions, live, contents] = [h("div", { class: "row" }), h("div"), h("div")];
  const watch = watcher(live, signal, () => refresh());
  let missingPair = firstPair;
  let latest = 0;
  const refresh = async () => {
    const turn = ++latest;
    const loaded = await load(name, name === api.GENERAL || Boolean(firstPair));
    if (turn !== latest || signal.aborted || !loaded) return;
    if (pairsOf(loaded.domain).some((pair) => pair === missingPair)) missingPair = null;
    const next = loaded.jobs.find(({ state }) => state === "running") ?? loaded.jobs.findLast(api.isUnfinished);
    if (next) watch(next);
    fill(actions, domainActions(loaded.domain, pairs, refresh));
    fill(contents, sections({ ...loaded, jobs: loaded.jobs.filter((job) => job !== next) }, refresh));
  };
  await refresh();
  const languages = pairs.flatMap((pair) => pair.split("-"));
  return [
    trail(),
    heading(name, lead(name, firstPair), actions),
    h(
      "div",
      { class: "stack" },
      uploader(name, languages, () => missingPair, refresh),
      live,
      contents,
    ),
  ];
}

/** @param {Domain} domain */
const pairsOf = (domain) => domain.pairs.map(({ pair }) => pair);

/** @type {(name: string, mayBeNew: boolean) => Promise<Loaded | null>} */
async function load(name, mayBeNew) {
  // A domain comes into being with its first upload.
  if (mayBeNew && !(await api.domain(name).catch(nullIf("unknown_domain")))) return null;
  const [general, versions, jobs] = await Promise.all([api.generalCorpora(), api.versions(name), api.jobs(name)]);
  // Read last, so that it has the version of any job that is listed as finished.
  return { domain: await api.domain(name), general, versions, jobs };
}

/** @type {(name: string, firstPair: string | null) => string} */
function lead(name, firstPair) {
  if (name === api.GENERAL)
    return "Everyday text from outside any field. Jobs use it to tell a field's wording from ordinary language.";
  const target = firstPair ? language(sides(firstPair).target) : "the language that you translate into";
  return `Upload text from this field in ${target}. It needs no translations. A few hundred sentences change the terms, and a few thousand the style.`;
}

/**
 * Shows one job at a time, since each takes one of a browser's six connections. It stays once it has ended.
 * @type {(place: HTMLElement, signal: AbortSignal, refresh: Refresh) => (job: Job) => void}
 */
function watcher(place, signal, refresh) {
  let watched = "";
  let replaced = new AbortController();
  return (job) => {
    if (job.id === watched) return;
    watched = job.id;
    replaced.abort();
    replaced = new AbortController();
    fill(place, liveJob(job, AbortSignal.any([signal, replaced.signal]), refresh));
  };
}

/** @type {(loaded: Loaded, refresh: Refresh) => Child} */
function sections({ domain, general, versions, jobs }, refresh) {
  const cards = domain.pairs.map((status) => pairCard(status, domain, general, refresh));
  const gate = "Each job makes a version. The gate, an automatic check, activates it only if it translates better.";
  return [
    h("div", { class: "stack" }, cards),
    domain.name !== api.GENERAL && section("Versions", gate, versionList(versions) || empty("There are none yet.")),
    section(
      "Corpora",
      "The text that was kept from each upload.",
      corpusList(domain, refresh) || empty("There are none."),
    ),
    jobs.length > 0 && section("Jobs", null, jobList(jobs)),
  ];
}

/** @type {(domain: Domain, pairs: string[], refresh: Refresh) => Child} */
function domainActions(domain, pairs, refresh) {
  const others = domain.name === api.GENERAL ? [] : pairs.filter((pair) => !pairsOf(domain).includes(pair));
  const addPair = async () => {
    const pair = select(named(others, pairName), others[0]);
    if (!(await ask("Add a pair", field("Pair", pair), h("button", { class: "primary", value: "add" }, "Add")))) return;
    // The list replaces the server's, which may have grown since the page was drawn.
    const own = pairsOf(await api.domain(domain.name));
    await api.setPairs(domain.name, [...new Set([...own, pair.value])]);
    await refresh();
  };
  const remove = async () => {
    const consequence = "Its text, glossaries and jobs are removed. Its versions stay, unless you delete them first.";
    if (!(await deleted(domain.name, consequence, (force) => api.deleteDomain(domain.name, force)))) return;
    forgetDrafts(domain.name);
    location.hash = links.domains();
  };
  return [
    others.length > 0 && action("Add a pair", addPair, { id: "add-pair", class: "quiet" }),
    action("Delete the domain", remove, { id: "delete-domain", class: "quiet danger" }),
  ];
}

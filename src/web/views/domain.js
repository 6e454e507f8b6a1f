import * as api from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { language, named, pairName, sides } from "../lib/words.js";
import { action, field, select } from "../parts/controls.js";
import { deleted } from "../parts/deletion.js";
import { empty, heading, section, trail } from "../parts/layout.js";
import { corpusList, jobList, versionList } from "../parts/lists.js";
import { pairCard } from "../parts/pair.js";
import { liveJob } from "../parts/progress.js";
import { announce } from "../parts/toasts.js";
import { uploader } from "../parts/upload.js";

/** @type {View} */
export async function domainView({ parts: [, name], query, signal }) {
  const firstPair = name === api.GENERAL ? null : query.get("pair");
  const pairs = await api.pairs();
  const [actions, live, cards, corpora, history] = ["row", "", "stack", "", ""].map((kind) =>
    h("div", { class: kind }),
  );
  const watch = watcher(live, signal, () => refresh());
  let latest = 0;
  const refresh = async () => {
    const turn = ++latest;
    const { domain, general, versions, jobs } = await load(name, name === api.GENERAL || Boolean(firstPair));
    if (turn !== latest || signal.aborted) return;
    fill(actions, domain && domainActions(domain, pairs, refresh));
    fill(
      cards,
      domain?.pairs.map((status) => pairCard(status, domain, general, refresh)),
    );
    fill(corpora, domain && corpusList(domain, refresh));
    fill(history, domain && name !== api.GENERAL && historyOf(versions, jobs));
    watch(jobs);
  };
  await refresh();
  const upload = uploader(
    name,
    pairs.flatMap((pair) => pair.split("-")),
    firstPair,
    refresh,
  );
  return [
    trail(),
    heading(name, null, actions),
    cards,
    section("Text", textLead(name, firstPair), h("div", { class: "stack" }, upload, live, corpora)),
    history,
  ];
}

/** @type {(name: string, mayBeNew: boolean) => Promise<{domain?: Domain, general?: Domain, versions: Version[], jobs: Job[]}>} */
async function load(name, mayBeNew) {
  const domains = await api.domains();
  const [listed, general] = [name, api.GENERAL].map((wanted) => domains.find((domain) => domain.name === wanted));
  // A domain comes into being with its first upload.
  if (!listed && mayBeNew) return { versions: [], jobs: [] };
  const [versions, jobs] = await Promise.all([api.versions(name), api.jobs(name)]);
  // Read last, so that it has the version of any job that is listed as finished.
  return { domain: await api.domain(name), general, versions, jobs };
}

/** @type {(name: string, firstPair: string | null) => string} */
function textLead(name, firstPair) {
  if (name === api.GENERAL)
    return "Everyday text from outside any field. Jobs use it to tell a field's wording from ordinary language.";
  const target = firstPair ? language(sides(firstPair).target) : "the language that you translate into";
  return `Upload text from this field in ${target}. It needs no translations. A few hundred sentences change the terms, and a few thousand the style.`;
}

/**
 * Shows the job that is next to finish. A browser has only six connections to a server, so one job gets a stream.
 * @type {(place: HTMLElement, signal: AbortSignal, refresh: Refresh) => (jobs: Job[]) => void}
 */
function watcher(place, signal, refresh) {
  let watched = "";
  let replaced = new AbortController();
  return (jobs) => {
    const job = jobs.find(({ state }) => state === "running") ?? jobs.findLast(api.isUnfinished);
    if ((job?.id ?? "") === watched) return;
    watched = job?.id ?? "";
    replaced.abort();
    replaced = new AbortController();
    /** @param {Job} ended */
    const onEnd = ({ state }) => {
      announce(
        state === "succeeded"
          ? "The job has finished. Its report is under Versions."
          : "The job has stopped. See Jobs.",
      );
      return refresh();
    };
    fill(place, job && liveJob(job, AbortSignal.any([signal, replaced.signal]), onEnd));
  };
}

/** @type {(versions: Version[], jobs: Job[]) => Child} */
function historyOf(versions, jobs) {
  const lead = "Each job makes a version. The gate, an automatic check, activates it only if it translates better.";
  return [
    section("Versions", lead, versionList(versions) || empty("There are none yet.")),
    jobs.length > 0 && section("Jobs", null, jobList(jobs)),
  ];
}

/** @type {(domain: Domain, pairs: string[], refresh: Refresh) => Child} */
function domainActions(domain, pairs, refresh) {
  const own = domain.pairs.map(({ pair }) => pair);
  const others = domain.name === api.GENERAL ? [] : pairs.filter((pair) => !own.includes(pair));
  const addPair = async () => {
    const pair = select(named(others, pairName), others[0]);
    if (!(await ask("Add a pair", field("Pair", pair), h("button", { class: "primary", value: "add" }, "Add")))) return;
    await api.setPairs(domain.name, [...own, pair.value]);
    await refresh();
  };
  const remove = async () => {
    const consequence = "Its text and glossaries are removed from the server.";
    if (await deleted(domain.name, consequence, (force) => api.deleteDomain(domain.name, force)))
      location.hash = links.domains();
  };
  return [
    others.length > 0 && action("Add a pair", addPair, { id: "add-pair", class: "quiet" }),
    action("Delete the domain", remove, { id: "delete-domain", class: "quiet danger" }),
  ];
}

// The routes that the page calls.

import { connected, download, events, json, list, send } from "./http.js";
import { path } from "./links.js";
import { Problem, nullIf } from "./problem.js";

/** The domain that holds out-of-domain text. */
export const GENERAL = "general";

/** @returns {Promise<string[]>} Those whose models are here come first. */
export async function pairs() {
  /** @type {Models} */
  const { models, on_demand } = await json("GET", "models");
  return [...new Set([...models.flatMap((model) => model.pairs), ...on_demand])];
}

/** @type {(request: Query, signal: AbortSignal) => Promise<Translation>} */
export async function translate(request, signal) {
  return (await json("POST", "translate", { body: JSON.stringify(request), signal })).translations[0];
}

/** @type {() => Promise<Domain[]>} */
export const domains = () => list("domains");

/** @type {(name: string) => Promise<Domain>} */
export const domain = (name) => json("GET", path`domains/${name}`);

/** @type {() => Promise<Corpus[] | null>} Null for a key that is limited to some domains. */
export const generalCorpora = () =>
  domain(GENERAL)
    .catch(nullIf("unknown_domain"))
    .then((general) => general?.corpora ?? [], nullIf("forbidden"));

/** @type {(name: string, pairs: string[]) => Promise<Domain>} */
export const setPairs = (name, pairs) => json("PATCH", path`domains/${name}`, { body: JSON.stringify({ pairs }) });

/** @type {(name: string, force: boolean) => Promise<unknown>} */
export const deleteDomain = (name, force) => json("DELETE", path`domains/${name}`, { query: { force } });

/** @type {(domain: string, file: File, options: Query) => Promise<Uploaded>} */
export async function upload(domain, file, options) {
  const query = { ...options, name: file.name };
  const response = await send("POST", path`domains/${domain}/corpora`, { query, body: file });
  return { ...(await connected(response.json())), isNew: response.status === 201 };
}

/** @type {(domain: string, corpus: Corpus) => Promise<void>} */
export const downloadCorpus = (domain, { id, name }) =>
  download(path`domains/${domain}/corpora/${id}/text`, {}, `${name}.kept.txt`);

/** @type {(domain: string, id: string, force: boolean) => Promise<unknown>} */
export const deleteCorpus = (domain, id, force) =>
  json("DELETE", path`domains/${domain}/corpora/${id}`, { query: { force } });

/** @type {(goal: DomainPair) => Promise<Entry[]>} */
export async function glossary({ domain, pair }) {
  const terms = await json("GET", path`domains/${domain}/glossary`, { query: { pair } }).catch(
    nullIf("unknown_glossary"),
  );
  return Object.entries(terms ?? {});
}

/** @type {(goal: DomainPair, file: BodyInit) => Promise<unknown>} */
export const putGlossary = ({ domain, pair }, body) =>
  json("PUT", path`domains/${domain}/glossary`, { query: { pair }, body });

/** @type {(goal: DomainPair) => Promise<unknown>} */
export const deleteGlossary = ({ domain, pair }) =>
  json("DELETE", path`domains/${domain}/glossary`, { query: { pair } }).catch(nullIf("unknown_glossary"));

/** @type {(goal: DomainPair) => Promise<void>} */
export const downloadGlossary = ({ domain, pair }) =>
  download(path`domains/${domain}/glossary`, { pair, format: "csv" }, `${domain}.${pair}.csv`);

/** @type {(domain: string) => Promise<Job[]>} Newest first. */
export const jobs = (domain) => list("jobs", { domain });

/** @type {(id: string) => Promise<Job>} */
export const job = (id) => json("GET", path`jobs/${id}`);

/** @type {(domain: string, pairs: string[], seconds?: number) => Promise<Job>} */
export const startJob = (domain, pairs, seconds) =>
  json("POST", "jobs", { body: JSON.stringify({ domains: [domain], pairs, budget_seconds: seconds }) });

/** @type {(id: string) => Promise<Job>} */
export const cancelJob = (id) => json("DELETE", path`jobs/${id}`);

/** @param {Job} job */
export const isUnfinished = ({ state }) => state === "queued" || state === "running";

/** @type {(id: string, signal: AbortSignal, onChange: (job: Job) => void) => Promise<Job>} Resolves at its end. */
export async function followJob(id, signal, onChange) {
  for await (const job of events(path`jobs/${id}/events`, signal)) {
    onChange(job);
    if (!isUnfinished(job)) return job;
  }
  throw Problem.offline();
}

/** @type {(domain: string) => Promise<Version[]>} Newest first. */
export const versions = (domain) => list("versions", { domain });

/** @type {(id: string) => Promise<Version>} */
export const version = (id) => json("GET", path`versions/${id}`);

/** @type {(id: string, goal: DomainPair) => Promise<Version>} */
export const activate = (id, { domain, pair }) =>
  json("POST", path`versions/${id}/activate`, { query: { domain, pair } });

/** @type {(goal: DomainPair) => Promise<Domain>} */
export const rollBack = ({ domain, pair }) => json("POST", path`domains/${domain}/rollback`, { query: { pair } });

/** @type {(goal: DomainPair) => Promise<Domain>} */
export const liftPin = ({ domain, pair }) =>
  json("PATCH", path`domains/${domain}`, { query: { pair }, body: JSON.stringify({ pinned: false }) });

/** @type {(id: string, format: string) => Promise<void>} */
export const downloadVersion = (id, format) =>
  download(path`versions/${id}/download`, { format }, `${id}.${format}.zip`);

/** @type {(id: string, force: boolean) => Promise<unknown>} */
export const deleteVersion = (id, force) => json("DELETE", path`versions/${id}`, { query: { force } });

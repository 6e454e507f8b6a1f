// The server that tests/it/http/web.rs has started, reached without the page: to set a scene, and to check an effect.

const assert = require("node:assert/strict");

const { SERVER_URL, KEY, GERMAN, SHORT_RECIPE, ENDLESS_RECIPE } = process.env;

async function send(method, path, body) {
  const headers = KEY ? { authorization: `Bearer ${KEY}` } : {};
  const reply = await fetch(`${SERVER_URL}/v1/${path}`, {
    method,
    headers,
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
  const text = await reply.text();
  assert.ok(reply.ok, text);
  return text;
}

const call = async (method, path, body) => JSON.parse(await send(method, path, body));
const get = (path) => call("GET", path);

/** Makes a domain for en-de, with enough text for a job. */
const addGerman = (domain) => call("POST", `domains/${domain}/corpora?lang=de&adapt=false&name=leaflets.txt`, GERMAN);

/** Resolves to the id of a new version, which is inactive whatever the gate makes of random weights. */
async function train(domain) {
  const job = await call("POST", "jobs", { domains: [domain], recipe: JSON.parse(SHORT_RECIPE), activate: false });
  await send("GET", `jobs/${job.id}/events`);
  return (await get(`jobs/${job.id}`)).versions[0];
}

const startEndlessJob = (domain) => call("POST", "jobs", { domains: [domain], recipe: JSON.parse(ENDLESS_RECIPE) });
const activate = (version) => call("POST", `versions/${version}/activate`);
const glossary = (domain) => get(`domains/${domain}/glossary?pair=en-de`);
const putGlossary = (domain, terms) => call("PUT", `domains/${domain}/glossary?pair=en-de`, terms);
const setPairs = (domain, pairs) => call("PATCH", `domains/${domain}`, { pairs });
const pairsOf = async (domain) => (await get(`domains/${domain}`)).pairs.map(({ pair }) => pair).sort();
const newKey = (scope, domains) => call("POST", "keys", { name: "test", scope, domains });

async function choiceOf(domain) {
  const [{ active_version, pinned }] = (await get(`domains/${domain}`)).pairs;
  return { active_version, pinned };
}

async function translate(text, options) {
  return (await call("POST", "translate", { text, source: "en", target: "de", ...options })).translations[0].text;
}

module.exports = {
  activate,
  addGerman,
  choiceOf,
  get,
  glossary,
  newKey,
  pairsOf,
  putGlossary,
  send,
  setPairs,
  startEndlessJob,
  train,
  translate,
};

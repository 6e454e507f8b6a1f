// Codes, numbers and times as people say them.

const LANGUAGES = new Intl.DisplayNames("en", { type: "language" });
const MOMENTS = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @type {Record<string, string>} */
const DROP_REASONS = {
  duplicate: "already in the domain",
  junk: "mostly digits or symbols",
  too_long: "too long",
  other_language: "in another language",
};

/** @param {string} code */
export function language(code) {
  try {
    return LANGUAGES.of(code) ?? code;
  } catch {
    return code;
  }
}

/** @param {string} pair */
export function sides(pair) {
  const [source, target = ""] = pair.split("-");
  return { source, target };
}

/** @param {string} pair */
export const pairName = (pair) => pair.split("-").map(language).join(" to ");

/** @param {DomainPair[]} goals */
export const pairNames = (goals) => [...new Set(goals.map((goal) => pairName(goal.pair)))].join(", ");

/** @param {Corpus} corpus */
export const corpusLanguage = ({ lang, source_lang }) => pairName(source_lang ? `${source_lang}-${lang}` : lang);

/** @type {(codes: string[], name?: (code: string) => string) => [string, string][]} Options in order of name. */
export function named(codes, name = language) {
  /** @type {[string, string][]} */
  const options = [...new Set(codes)].map((code) => [code, name(code)]);
  return options.sort((one, other) => one[1].localeCompare(other[1]));
}

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @type {(value: number, noun: string) => string} */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {{sentences: number}[]} corpora */
export const sentences = (corpora) =>
  count(
    corpora.reduce((sum, corpus) => sum + corpus.sentences, 0),
    "sentence",
  );

/** @param {Counts} dropped */
export function drops(dropped) {
  const reasons = Object.entries(dropped).map(
    ([reason, total]) => `${number(total)} ${DROP_REASONS[reason] ?? reason}`,
  );
  return reasons.length ? `Dropped ${reasons.join(", ")}.` : "Nothing dropped.";
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 60) return count(Math.ceil(seconds), "second");
  return seconds < 90 * 60 ? count(Math.round(seconds / 60), "minute") : count(Math.round(seconds / 360) / 10, "hour");
}

/** @param {string} timestamp */
export const moment = (timestamp) => MOMENTS.format(new Date(timestamp));

/** @param {string} id Ids are in order of time, so it is their ends that differ. */
export const versionName = (id) => `Version ${id.slice(-6)}`;

/** @param {boolean} passed */
export const gateWords = (passed) => (passed ? "Passed the gate" : "Did not pass the gate");

/** @param {string} detail The API's start with a small letter, and have no full stop. */
export const sentence = (detail) => detail.replace(/^[a-z]/, (first) => first.toUpperCase()).replace(/[^.?]$/, "$&.");

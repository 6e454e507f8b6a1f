// Dropping files on a domain, and what became of each.

import * as api from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { UploadQueue } from "../lib/queue.js";
import { corpusLanguage, count, drops, named, sentence } from "../lib/words.js";
import { field, filePicker, select } from "./controls.js";
import { explain } from "./notices.js";
import { showFailure } from "./toasts.js";

/** @type {[string, string][]} */
const ROLES = [
  ["train", "Learning"],
  ["test", "Judging versions only"],
];

/** @type {(domain: string, languages: string[], missingPair: () => string | null, refresh: Refresh) => HTMLElement} */
export function uploader(domain, languages, missingPair, refresh) {
  const { form, options } = optionsForm(domain, languages);
  const outcomes = h("div", { class: "outcomes", role: "log", "aria-label": "Uploads" });
  const queue = new UploadQueue(domain);
  /** @param {File} file */
  const queued = (file) => {
    const place = outcomes.appendChild(h("div", {}, outcome("busy", file.name, "Reading…")));
    const query = options();
    /** @param {boolean} adapt */
    const send = (adapt) => upload(domain, file, { ...query, adapt, pair: missingPair() }, place);
    return { adapt: Boolean(query.adapt), send };
  };
  /** @param {File[]} files */
  const take = (files) => queue.add(files.map(queued)).finally(refresh).catch(showFailure);
  return h("div", { class: "card" }, h("div", { class: "columns" }, dropZone(take), form), outcomes);
}

/** @type {(domain: string, languages: string[]) => {form: HTMLElement, options: () => Query}} */
function optionsForm(domain, languages) {
  const lang = select([["", "Detect it"], ...named(languages)]);
  const adapt = h("input", { type: "checkbox", checked: true });
  const role = select(ROLES);
  const column = h("input", { placeholder: "Its name or number", autocomplete: "off" });
  const more = h("div", { class: "row fields" }, field("Use the text for", role), field("Column of a table", column));
  const form = h(
    "div",
    { class: "stack" },
    field("Language of the text", lang),
    domain !== api.GENERAL && h("label", { class: "check" }, adapt, "Start a job after uploading"),
    h("details", {}, h("summary", {}, "More options"), more),
  );
  return { form, options: () => ({ lang: lang.value, adapt: adapt.checked, role: role.value, column: column.value }) };
}

/** @param {(files: File[]) => void} take */
function dropZone(take) {
  const zone = h(
    "div",
    { class: "drop" },
    h("strong", {}, "Drop files here"),
    h("p", { class: "muted small" }, "Text, Word, PDF, HTML, Markdown, CSV, TMX, XLIFF or zip"),
    filePicker("Choose files", take, true),
  );
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    zone.classList.remove("over");
    take([...(event.dataTransfer?.files ?? [])]);
  });
  return zone;
}

/**
 * Says in `place` what became of the file, and resolves to null if it was refused.
 * @type {(domain: string, file: File, query: Query, place: HTMLElement) => Promise<Uploaded | null>}
 */
async function upload(domain, file, query, place) {
  if (!(await isReadable(file))) {
    fill(place, outcome("bad", file.name, "This cannot be read. If it is a folder, drop its files, or a zip of it."));
    return null;
  }
  try {
    const uploaded = await api.upload(domain, file, query);
    fill(place, kept(file, uploaded));
    return uploaded;
  } catch (error) {
    const { title, advice } = explain(error, "Nothing was kept");
    fill(place, outcome("bad", file.name, `${title}. ${advice}`));
    return null;
  }
}

/** @param {File} file A dropped folder poses as a file, and sending it would look like a broken connection. */
async function isReadable(file) {
  const [firstByte] = await Promise.allSettled([file.slice(0, 1).text()]);
  return firstByte.status === "fulfilled";
}

/** @type {(file: File, uploaded: Uploaded) => Child} */
function kept(file, { corpora, files, isNew }) {
  if (!isNew) return outcome("", file.name, "This text is here already.");
  // The reply does not say which of an archive's files had which language.
  const languages = files.length === 1 ? ` (${corpora.map(corpusLanguage).join(", ")})` : "";
  return files.map(({ name, error, sentences, dropped }) => {
    const text = error ? sentence(error) : `Kept ${count(sentences, "sentence")}${languages}. ${drops(dropped)}`;
    return outcome(error ? "bad" : "good", name ?? file.name, text);
  });
}

/** @type {(tone: string, name: string, text: string) => HTMLElement} */
function outcome(tone, name, text) {
  return h("p", { class: `outcome ${tone}` }, h("strong", {}, h("bdi", {}, name)), " ", text);
}

// Dropping files on a domain, and what became of each.

import * as api from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { corpusLanguage, count, drops, named, sentence } from "../lib/words.js";
import { field, filePicker, select } from "./controls.js";
import { explain } from "./notices.js";
import { showFailure } from "./toasts.js";

/** @type {[string, string][]} */
const ROLES = [
  ["train", "Learning"],
  ["test", "Judging versions only"],
];

/** @type {(domain: string, languages: string[], pair: string | null, refresh: Refresh) => HTMLElement} */
export function uploader(domain, languages, pair, refresh) {
  const { form, options } = optionsForm(domain, languages);
  const outcomes = h("div", { class: "outcomes", role: "log", "aria-label": "Uploads" });
  // One request a file, so that a bad file does not take the others with it.
  let queue = Promise.resolve();
  /** @param {File[]} files */
  const take = (files) => {
    const query = { ...options(), pair };
    for (const file of files) {
      const place = outcomes.appendChild(h("div", {}, outcome("busy", file.name, "Reading…")));
      queue = queue.then(async () => fill(place, await api.upload(domain, file, query).then(kept, refused(file))));
    }
    queue = queue.then(refresh).catch(showFailure);
  };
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
    h("p", { class: "muted small" }, "Text, Word, PDF, HTML, Markdown, CSV, TMX or XLIFF, or a zip of them"),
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

/** @param {Uploaded} uploaded */
function kept({ corpora, files, isNew }) {
  if (!isNew) return outcome("", corpora[0].name, "This text is here already.");
  // The reply does not say which of an archive's files had which language.
  const languages = files.length === 1 ? ` (${corpora.map(corpusLanguage).join(", ")})` : "";
  return files.map(({ name, error, sentences, dropped }) => {
    const text = error ? sentence(error) : `Kept ${count(sentences, "sentence")}${languages}. ${drops(dropped)}`;
    return outcome(error ? "bad" : "good", name ?? corpora[0].name, text);
  });
}

/** @type {(file: File) => (error: unknown) => Child} */
const refused = (file) => (error) => {
  const { title, advice } = explain(error);
  return outcome("bad", file.name, `${title}. ${advice}`);
};

/** @type {(tone: string, name: string, text: string) => HTMLElement} */
function outcome(tone, name, text) {
  return h("p", { class: `outcome ${tone}` }, h("strong", {}, h("bdi", {}, name)), " ", text);
}

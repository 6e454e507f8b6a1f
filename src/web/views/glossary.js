import * as api from "../lib/api.js";
import { confirmed } from "../lib/dialog.js";
import { fill, h, setText } from "../lib/dom.js";
import { Draft } from "../lib/draft.js";
import { count, language, number, pairName, sides } from "../lib/words.js";
import { action, filePicker } from "../parts/controls.js";
import { empty, heading, trail } from "../parts/layout.js";
import { announce, showFailure } from "../parts/toasts.js";

/** @typedef {import("../lib/draft.js").Row} Row */

/** A glossary can have 100,000. */
const MOST_ROWS = 200;

/** @type {View} */
export async function glossaryView({ parts: [, domain, , pair] }) {
  const editor = new Editor(await Draft.of({ domain, pair }));
  const lead = `${pairName(pair)}. Whenever this domain translates, these terms get these translations. Terms match whole words, so list a plural by itself.`;
  const importer = filePicker("Import a file", ([file]) => editor.replaceWith(file).catch(showFailure));
  return [trail(domain), heading("Glossary", lead, importer, editor.download), editor.element];
}

class Editor {
  #rows = h("fieldset", { class: "entries", "aria-label": "Terms" });
  #search = h("input", {
    type: "search",
    placeholder: "Find a term",
    "aria-label": "Find a term",
    oninput: () => this.#draw(),
  });
  #state = h("span", { class: "muted small", role: "status" });
  #save = action("Save", () => this.#store(), { type: "submit", class: "primary" });
  #discard = action("Discard changes", () => this.#reload(), { class: "quiet" });
  #draft;
  download = action("Download as CSV", () => api.downloadGlossary(this.#draft.goal));

  /** @param {Draft} draft */
  constructor(draft) {
    this.#draft = draft;
    const add = h("button", { type: "button", onclick: () => this.#add() }, "Add a term");
    const bar = h(
      "div",
      { class: "row spread save-bar" },
      this.#state,
      h("div", { class: "row" }, this.#discard, this.#save),
    );
    const form = h("form", { class: "stack" }, this.#rows, bar);
    this.element = h("div", { class: "card stack" }, h("div", { class: "row spread" }, add, this.#search), form);
    this.#draw();
  }

  /** @param {File} file */
  async replaceWith(file) {
    const consequence = `The terms in ${file.name} take the place of all those that are here.`;
    if (this.#draft.rows.length && !(await confirmed("Replace the glossary?", consequence, "Replace"))) return;
    await api.putGlossary(this.#draft.goal, file);
    await this.#reload();
    announce(`Imported ${count(this.#draft.rows.length, "term")}.`);
  }

  #draw() {
    const wanted = this.#search.value.toLowerCase();
    const found = this.#draft.rows.filter(
      (row) => !row.isRemoved && `${row.term}\n${row.translation}`.toLowerCase().includes(wanted),
    );
    const languages = Object.values(sides(this.#draft.goal.pair));
    const none = wanted ? "No term matches." : "There are no terms yet. Add one, or import a CSV file of two columns.";
    fill(
      this.#rows,
      found.length
        ? h(
            "div",
            { class: "entry muted small" },
            languages.map((lang) => h("span", {}, language(lang))),
          )
        : empty(none),
      found.slice(0, MOST_ROWS).map((row) => this.#entry(row)),
      found.length > MOST_ROWS &&
        empty(`These are the first ${MOST_ROWS} of ${number(found.length)}. Search to find the others.`),
    );
    this.#showState();
  }

  /** @param {Row} row */
  #entry(row) {
    const { source, target } = sides(this.#draft.goal.pair);
    /** @type {(name: "term" | "translation", label: string, lang: string) => HTMLElement} */
    const cell = (name, label, lang) => {
      const input = h("input", { value: row[name], "aria-label": label, lang, dir: "auto", autocapitalize: "none" });
      input.addEventListener("input", () => {
        row[name] = input.value;
        this.#showState();
      });
      return input;
    };
    const onclick = () => {
      row.isRemoved = true;
      this.#draw();
    };
    const remove = h("button", { type: "button", class: "quiet", "aria-label": `Remove ${row.term}`, onclick }, "×");
    return h(
      "div",
      { class: "entry" },
      cell("term", "Term", source),
      cell("translation", "Translation", target),
      remove,
    );
  }

  #showState() {
    const changes = this.#draft.changes().length;
    const stored = this.#draft.rows.filter((row) => row.stored).length;
    setText(this.#state, changes ? count(changes, "unsaved change") : `${count(stored, "term")} saved`);
    this.#discard.hidden = !changes;
    this.download.hidden = !stored;
  }

  #add() {
    this.#draft.rows.unshift({ term: "", translation: "" });
    this.#search.value = "";
    this.#draw();
    this.#rows.querySelector("input")?.focus();
  }

  async #store() {
    // What was typed during the request would be lost when the rows are drawn again.
    this.#save.focus();
    this.#rows.disabled = true;
    await this.#draft.save().finally(() => (this.#rows.disabled = false));
    this.#draw();
  }

  async #reload() {
    await this.#draft.reload();
    this.#draw();
  }
}

// The plain model's translation beside a domain's or a version's.

import * as api from "../lib/api.js";
import { fill, h, setText } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { patiently, pause } from "../lib/patience.js";
import { language, versionName } from "../lib/words.js";
import { action } from "./controls.js";
import { marked } from "./marked.js";
import { problemNotice } from "./notices.js";
import { announce } from "./toasts.js";

/** @typedef {{source?: string, target: string, domain?: string, version?: string}} Choice */

const TYPING_MILLISECONDS = 250;

class Pane {
  title = h("h2");
  note = h("span", { class: "muted small" });
  output = h("div", { class: "output", dir: "auto", "aria-live": "polite" });
  copy = action("Copy", () => this.#copy(), { class: "quiet" });

  /** @param {string} kind */
  constructor(kind) {
    this.title.id = `${kind}-title`;
    const head = h("div", { class: "pane-head" }, this.title, this.note, this.copy);
    this.element = h("section", { class: `card pane ${kind}`, "aria-labelledby": this.title.id }, head, this.output);
  }

  /** @type {(content: Child, note?: Child, lang?: string) => void} Only a translation has a `lang`. */
  show(content, note, lang) {
    fill(this.output, content);
    fill(this.note, note);
    this.output.lang = lang ?? "en";
    this.output.ariaBusy = null;
    // A browser has no clipboard for a page that came over plain HTTP from another machine.
    this.copy.hidden = !lang || !navigator.clipboard;
  }

  async #copy() {
    await navigator.clipboard.writeText(this.output.textContent ?? "");
    announce("Copied.");
  }
}

export class Comparison {
  #plain = new Pane("plain");
  #adapted = new Pane("adapted");
  #superseded = new AbortController();
  element = h("div", { class: "panes" }, this.#plain.element, this.#adapted.element);

  /** @type {(text: string, choice: Choice, invitation: Child) => Promise<void>} It supersedes the call before. */
  async update(text, choice, invitation) {
    const signal = this.stop();
    const compares = Boolean(choice.domain || choice.version);
    setText(this.#plain.title, "Plain model");
    setText(this.#adapted.title, choice.domain ? `With ${choice.domain}` : "With a domain");
    if (!compares) this.#adapted.show(hint(invitation));
    const panes = compares ? [this.#plain, this.#adapted] : [this.#plain];
    if (!text.trim()) return panes.forEach((pane) => pane.show(hint("The translation appears here as you type.")));

    for (const pane of panes) pane.output.ariaBusy = "true";
    const requests = [
      { text, source: choice.source, target: choice.target },
      { text, ...choice },
    ];
    const [plain, adapted] = await Promise.all(panes.map((pane, index) => translation(pane, requests[index], signal)));
    if (!signal.aborted) this.#show(plain, adapted, choice);
  }

  /** Drops the replies that are still to come. */
  stop() {
    this.#superseded.abort();
    this.#superseded = new AbortController();
    return this.#superseded.signal;
  }

  /** @type {(plain: Translation | null, adapted: Translation | null, choice: Choice) => void} */
  #show(plain, adapted, { source, target }) {
    const [before, after] = plain && adapted ? marked(plain.text, adapted.text) : [plain?.text, adapted?.text];
    if (plain) this.#plain.show(before, source ? plain.model : `Detected ${language(plain.source)}`, target);
    if (!adapted) return;
    const link = adapted.version && h("a", { href: links.version(adapted.version) }, versionName(adapted.version));
    this.#adapted.show(after, link ?? "No active version for this pair", target);
  }
}

/** @param {Child} text */
const hint = (text) => h("p", { class: "hint" }, text);

/** @type {(pane: Pane, request: Query, signal: AbortSignal) => Promise<Translation | null>} A failure goes in the pane. */
async function translation(pane, request, signal) {
  /** @param {unknown} error */
  const report = (error) => pane.show(problemNotice(error));
  try {
    await pause(TYPING_MILLISECONDS, signal);
    return await patiently(() => api.translate(request, signal), signal, report);
  } catch (error) {
    if (!signal.aborted) report(error);
    return null;
  }
}

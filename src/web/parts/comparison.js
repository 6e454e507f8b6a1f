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
  #choice = "";

  /** @param {string} kind */
  constructor(kind) {
    this.title.id = `${kind}-title`;
    const head = h("div", { class: "pane-head" }, this.title, this.note, this.copy);
    this.element = h("section", { class: `card pane ${kind}`, "aria-labelledby": this.title.id }, head, this.output);
  }

  /** @type {(title: string, choice: Choice) => void} Drops what another choice gave. */
  turnTo(title, choice) {
    setText(this.title, title);
    if (JSON.stringify(choice) !== this.#choice) this.show(null);
    this.#choice = JSON.stringify(choice);
  }

  /** An earlier text's translation stays, greyed, so that the pane does not blink at every key. */
  wait() {
    this.output.ariaBusy = "true";
    this.copy.hidden = true;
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

  /** @type {(text: string, choice: Choice, invitation: Child) => void} It supersedes the call before. */
  update(text, choice, invitation) {
    const signal = this.stop();
    const languages = { source: choice.source, target: choice.target };
    const compares = choice.domain ?? (choice.version && versionName(choice.version));
    this.#plain.turnTo("Plain model", languages);
    this.#adapted.turnTo(`With ${compares ?? "a domain"}`, choice);
    if (!compares) this.#adapted.show(hint(invitation));
    const panes = compares ? [this.#plain, this.#adapted] : [this.#plain];
    if (!text.trim()) return panes.forEach((pane) => pane.show(hint("The translation appears here as you type.")));

    /** @type {(Translation | null)[]} */
    const replies = [null, null];
    // Each is shown as it comes, since the other may wait long for a busy server.
    panes.forEach(async (pane, index) => {
      replies[index] = await translation(pane, { text, ...[languages, choice][index] }, signal);
      if (replies[index] && !signal.aborted) this.#show(replies[0], replies[1], choice);
    });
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
    if (plain)
      this.#plain.show(before, source ? (plain.model ?? UNCHANGED) : `Detected ${language(plain.source)}`, target);
    if (adapted) this.#adapted.show(after, versionsBehind(adapted), target);
  }
}

const UNCHANGED = "Already in this language";

/** @type {(translation: Translation) => Child} Text that goes through English can have a version for each step. */
function versionsBehind({ model, version, into_english }) {
  if (!model) return UNCHANGED;
  const ids = [...new Set([into_english?.version, version])].filter((id) => id != null);
  if (!ids.length) return "No active version for this pair";
  return ids.map((id, index) => [index > 0 && ", then ", h("a", { href: links.version(id) }, versionName(id))]);
}

/** @param {Child} text */
const hint = (text) => h("p", { class: "hint" }, text);

/** @type {(pane: Pane, request: Query, signal: AbortSignal) => Promise<Translation | null>} A failure goes in the pane. */
async function translation(pane, request, signal) {
  /** @param {unknown} error */
  const report = (error) => pane.show(problemNotice(error));
  pane.wait();
  try {
    await pause(TYPING_MILLISECONDS, signal);
    return await patiently(() => api.translate(request, signal), signal, report);
  } catch (error) {
    if (!signal.aborted) report(error);
    return null;
  }
}

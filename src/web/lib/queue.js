// Files on their way to a domain. Each is a request of its own, so that a bad one does not take the others with it.

import * as api from "./api.js";

/** @typedef {{adapt: boolean, send: (adapt: boolean) => Promise<Uploaded | null>}} Upload */

export class UploadQueue {
  /** @type {Upload[]} The first is being sent. */
  #uploads = [];

  /** @param {string} domain */
  constructor(domain) {
    this.domain = domain;
  }

  /** @type {(uploads: Upload[]) => Promise<void>} Files that come while others are being sent join their run. */
  async add(uploads) {
    const isBusy = this.#uploads.length > 0;
    this.#uploads.push(...uploads);
    if (isBusy) return;
    /** @param {Event} event */
    const warn = (event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    try {
      await startJob(this.domain, await this.#drain());
    } finally {
      removeEventListener("beforeunload", warn);
    }
  }

  /** Resolves to the new corpora that still need a job. */
  async #drain() {
    // The server's own job would start in any pause between files, so only a lone file asks for it.
    const unlearnt = [];
    for (let isLone = this.#uploads.length === 1; this.#uploads.length; isLone = false) {
      const { adapt, send } = this.#uploads[0];
      const uploaded = await send(adapt && isLone);
      if (adapt && !isLone && uploaded?.isNew) unlearnt.push(...uploaded.corpora);
      this.#uploads.shift();
    }
    return unlearnt;
  }
}

/** @type {(domain: string, added: Corpus[]) => Promise<void>} For the pairs that have gained text, and can learn. */
async function startJob(domain, added) {
  if (!added.length) return;
  const { pairs, corpora } = await api.domain(domain);
  const training = corpora.filter(({ role }) => role === "train");
  const stale = pairs.map(({ pair }) => pair).filter((pair) => hasText(added, pair) && hasText(training, pair));
  if (stale.length) await api.startJob(domain, stale);
}

/** @type {(corpora: Corpus[], pair: string) => boolean} */
function hasText(corpora, pair) {
  const languages = corpora.filter(({ sentences }) => sentences > 0).flatMap((it) => [it.lang, it.source_lang]);
  return pair.split("-").some((lang) => languages.includes(lang));
}

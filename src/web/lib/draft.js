// Unsaved changes to glossaries. They outlive their view, and are saved on top of what others have stored meanwhile.

import * as api from "./api.js";

/** @typedef {{term: string, translation: string, stored?: Entry, isRemoved?: boolean}} Row */

/** @type {Map<string, Draft>} */
const drafts = new Map();

addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => draft.changes().length)) event.preventDefault();
});

/** @param {string} domain */
export function forgetDrafts(domain) {
  for (const [name, { goal }] of drafts) if (goal.domain === domain) drafts.delete(name);
}

/** @param {Row} row */
function isChanged({ term, translation, stored, isRemoved }) {
  if (!stored) return !isRemoved && Boolean(term || translation);
  return isRemoved || term !== stored[0] || translation !== stored[1];
}

export class Draft {
  /** @type {Row[]} */
  rows = [];

  /** @param {DomainPair} goal */
  constructor(goal) {
    this.goal = goal;
  }

  /** @param {DomainPair} goal */
  static async of(goal) {
    const name = `${goal.domain}/${goal.pair}`;
    const draft = drafts.get(name) ?? new Draft(goal);
    if (!draft.changes().length) await draft.reload();
    drafts.set(name, draft);
    return draft;
  }

  async reload() {
    this.rows = (await api.glossary(this.goal)).map((stored) => ({ term: stored[0], translation: stored[1], stored }));
  }

  changes() {
    return this.rows.filter(isChanged);
  }

  async save() {
    const entries = this.#appliedTo(await api.glossary(this.goal));
    await (entries.length ? api.putGlossary(this.goal, JSON.stringify(entries)) : api.deleteGlossary(this.goal));
    await this.reload();
  }

  /** @param {Entry[]} latest */
  #appliedTo(latest) {
    const changes = this.changes();
    const written = changes.filter((row) => !row.isRemoved).map((row) => [row.term.trim(), row.translation.trim()]);
    const replaced = new Set([...changes.map((row) => row.stored?.[0]), ...written.map(([term]) => term)]);
    // A term that is on two of the user's own rows stays twice, so that the server names the contradiction.
    for (const row of this.rows) if (row.stored && !isChanged(row)) replaced.delete(row.term);
    return [...latest.filter(([term]) => !replaced.has(term)), ...written];
  }
}

// Shows the view that the address names.

import { byId, fill, h } from "./lib/dom.js";
import { askForKey, showKeyButton } from "./lib/key.js";
import { links, parse } from "./lib/links.js";
import { patiently } from "./lib/patience.js";
import { problemNotice } from "./parts/notices.js";
import { clearFailure } from "./parts/toasts.js";
import { heading } from "./parts/layout.js";
import { domainView } from "./views/domain.js";
import { domainsView } from "./views/domains.js";
import { glossaryView } from "./views/glossary.js";
import { jobView } from "./views/job.js";
import { translateView } from "./views/translate.js";
import { versionView } from "./views/version.js";

/** @type {Map<string, View>} By the address, with a star for each name or id. */
const VIEWS = new Map([
  ["", translateView],
  ["domains", domainsView],
  ["domains/*", domainView],
  ["domains/*/glossary/*", glossaryView],
  ["jobs/*", jobView],
  ["versions/*", versionView],
]);

const main = byId("main");
let leaving = new AbortController();

/** @type {View} */
async function unknownView() {
  return heading("There is no such page", h("a", { href: links.translate() }, "Go to Translate"));
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const visit = { ...parse(location.hash), signal: leaving.signal };
  const view = VIEWS.get(visit.parts.map((part, index) => (index % 2 ? "*" : part)).join("/")) ?? unknownView;
  markTab(view === translateView ? "to-translate" : "to-domains");
  clearFailure();
  fill(main, h("p", { class: "loading" }, "Loading…"));
  const content = await patiently(
    () => view(visit),
    visit.signal,
    (problem) => present(trouble(problem)),
  ).catch(trouble);
  if (!visit.signal.aborted) present(content);
}

/** @param {unknown} problem */
function trouble(problem) {
  const retry = h("button", { type: "button", onclick: show }, "Try again");
  return h("div", { class: "trouble" }, problemNotice(problem, "h1"), retry);
}

/**
 * Moves the focus too, so that a screen reader announces the new view.
 * @param {Child} content
 */
function present(content) {
  fill(main, content);
  const title = main.querySelector("h1");
  document.title = `${title?.textContent} · Parlance`;
  title?.setAttribute("tabindex", "-1");
  const first = /** @type {HTMLElement | null} */ (main.querySelector("[data-first]")) ?? title;
  first?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** @param {string} id */
function markTab(id) {
  for (const tab of document.querySelectorAll(".masthead nav a")) tab.ariaCurrent = tab.id === id ? "page" : null;
}

addEventListener("hashchange", show);
// A file that misses the drop zone would otherwise replace the page.
for (const type of /** @type {const} */ (["dragover", "drop"])) {
  addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
}
byId("change-key").addEventListener("click", async () => (await askForKey()) && show());
showKeyButton();
show();

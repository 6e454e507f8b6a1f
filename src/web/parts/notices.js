// Problems in the words of someone who uses the page, where the API's own speak of requests and flags.

import { h } from "../lib/dom.js";
import { Problem } from "../lib/problem.js";
import { sentence } from "../lib/words.js";

/** @type {Record<string, [title: string, advice?: string]>} Without advice, the server's own detail is shown. */
const WORDING = {
  offline: ["The server does not answer"],
  not_ready: [
    "The server is getting ready",
    "It is loading a model. The first time, that is a download of some minutes.",
  ],
  overloaded: ["The server is busy", "It has more to translate than it can take just now."],
  memory_busy: ["The server is busy", "A job or other translations hold the memory that this needs."],
  model_unavailable: [
    "There is no model for these languages",
    "The server could not download one that works. Choose other languages, or try again later.",
  ],
  model_missing: ["This version's model is gone"],
  not_primary: ["This server only translates", "It is a replica. To change domains, open the primary server's page."],
  missing_key: ["This server needs a key", "Try again to enter one."],
  invalid_key: ["The key was not accepted", "Try again to enter another."],
  forbidden: ["Your key does not allow this"],
  unknown_domain: ["There is no such domain", "It may have been deleted, or its name may be misspelt."],
  unknown_job: ["There is no such job", "It may have been deleted, or be for a domain that your key lacks."],
  unknown_version: ["There is no such version", "It may have been deleted, or be for a domain that your key lacks."],
  unsupported_pair: ["These languages cannot be translated"],
  wrong_language: ["This is in another language"],
  no_text: [
    "No sentence was kept",
    "It needs running text in a language that this server translates. A scan needs OCR first.",
  ],
  ambiguous_upload: ["Choose a language, or a column under More options"],
  invalid_glossary: ["The glossary was not saved"],
};

/** @param {unknown} error */
export function explain(error, otherwise = "That did not work") {
  const [title, advice] = (error instanceof Problem && WORDING[error.code]) || [otherwise];
  return { title, advice: advice ?? sentence(error instanceof Error ? error.message : String(error)) };
}

/** @type {(error: unknown, titleTag?: "strong" | "h1") => HTMLElement} */
export function problemNotice(error, titleTag = "strong") {
  const { title, advice } = explain(error);
  return h("div", { class: "notice warn" }, h(titleTag, {}, title), h("p", {}, advice));
}

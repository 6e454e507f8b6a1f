// Deleting, with a second question where something depends on what is deleted.

import { confirmed } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { hasCode } from "../lib/problem.js";
import { pairName } from "../lib/words.js";
import { announce } from "./toasts.js";

/**
 * Resolves to whether it was deleted.
 * @type {(name: string, consequence: string, remove: (force: boolean) => Promise<unknown>) => Promise<boolean>}
 */
export async function deleted(name, consequence, remove) {
  if (!(await confirmed(`Delete ${name}?`, `${consequence} This cannot be undone.`, "Delete"))) return false;
  try {
    await remove(false);
  } catch (error) {
    if (!hasCode(error, "in_use")) throw error;
    const effects = h(
      "ul",
      { class: "effects" },
      error.dependants.map((it) => h("li", {}, effectOn(it))),
    );
    if (!(await confirmed(`${name} is in use`, ["Deleting it will also:", effects], "Delete anyway"))) return false;
    await remove(true);
  }
  announce(`Deleted ${name}.`);
  return true;
}

/** @param {string} dependant A job's id, or a domain and pair as in `medical/en-de`. */
function effectOn(dependant) {
  const [name, pair] = dependant.split("/");
  return pair ? `take the active version away from ${name}, ${pairName(pair)}` : `cancel the job ${name}`;
}

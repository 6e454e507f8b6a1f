// The API key: asking for it, and keeping it.

import { ask } from "./dialog.js";
import { byId, h } from "./dom.js";

const ITEM = "parlance-key";

/** @type {Promise<boolean> | null} Requests that are refused together share one dialog. */
let asking = null;

export function storedKey() {
  return sessionStorage.getItem(ITEM) ?? localStorage.getItem(ITEM);
}

export function showKeyButton() {
  byId("change-key").hidden = !storedKey();
}

/** Resolves to whether the key was changed. */
export function askForKey(wasRefused = false) {
  asking ??= keyDialog(wasRefused).finally(() => (asking = null));
  return asking;
}

/** @param {boolean} wasRefused */
async function keyDialog(wasRefused) {
  // A header can carry nothing but printable ASCII.
  const secret = h("input", { type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
  const remember = h("input", { type: "checkbox" });
  const answer = await ask(
    "Enter your key",
    [
      h("p", { class: "muted" }, "This server needs an API key. Whoever runs it can make one for you."),
      wasRefused && h("p", { class: "notice bad", role: "alert" }, "That key is wrong, or has been deleted."),
      h("label", { class: "field" }, h("span", {}, "API key"), secret),
      h("label", { class: "check" }, remember, "Remember it on this device"),
    ],
    h("button", { class: "primary", value: "use" }, "Use this key"),
    storedKey() && h("button", { value: "forget", formnovalidate: true }, "Forget my key"),
  );
  if (!answer) return false;
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(ITEM);
  if (answer === "use") (remember.checked ? localStorage : sessionStorage).setItem(ITEM, secret.value.trim());
  showKeyButton();
  return true;
}

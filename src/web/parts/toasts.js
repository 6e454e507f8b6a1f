// The outcome of what the user has just done. News fades, and a failure stays until it is dismissed.

import { byId, fill, h } from "../lib/dom.js";
import { problemNotice } from "./notices.js";

const NEWS_MILLISECONDS = 6000;

/** @param {string} text */
export function announce(text) {
  const toast = h("p", { class: "toast" }, text);
  fill(byId("news"), toast);
  setTimeout(() => toast.remove(), NEWS_MILLISECONDS);
}

/** @param {unknown} error */
export function showFailure(error) {
  const notice = problemNotice(error);
  notice.append(h("button", { type: "button", onclick: clearFailure }, "Dismiss"));
  fill(byId("failure"), notice);
}

export function clearFailure() {
  fill(byId("failure"));
}

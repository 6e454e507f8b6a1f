// Choosing by hand which version is active.

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import { versionName } from "../lib/words.js";
import { action } from "./controls.js";
import { announce } from "./toasts.js";

/** @param {DomainPair} goal Activate and Roll back share it, so that the focus passes from one to the other. */
const buttonId = ({ domain, pair }) => `choose-${domain}-${pair}`;

/** @type {(version: Version, goal: DomainPair, refresh: Refresh) => HTMLElement} */
export function activateButton({ id }, goal, refresh) {
  const activate = async () => {
    await api.activate(id, goal);
    announce(`${versionName(id)} is now active.`);
    await refresh();
  };
  return action("Activate", activate, { id: buttonId(goal), class: "primary" });
}

/** @type {(domain: Domain, goal: DomainPair) => string | null | undefined} */
const activeIn = ({ pairs }, goal) => pairs.find(({ pair }) => pair === goal.pair)?.active_version;

/** @type {(shown: string | null, goal: DomainPair, refresh: Refresh) => HTMLElement} */
export function rollBackButton(shown, goal, refresh) {
  const rollBack = async () => {
    // The server steps back from whichever version is active, and a job may have activated another.
    if (activeIn(await api.domain(goal.domain), goal) !== shown) {
      await refresh();
      throw new Error("The active version has changed meanwhile, so nothing was rolled back.");
    }
    const active = activeIn(await api.rollBack(goal), goal);
    announce(active ? `Rolled back. ${versionName(active)} is now active.` : "Rolled back.");
    await refresh();
  };
  return action("Roll back", rollBack, { id: buttonId(goal) });
}

/** @type {(goal: DomainPair, refresh: Refresh) => HTMLElement} */
export function pinNote(goal, refresh) {
  const lift = async () => {
    await api.liftPin(goal);
    announce("The pin is lifted. A job will activate its version if that passes the gate.");
    await refresh();
  };
  const text = h("span", {}, h("strong", {}, "Pinned."), " This choice was made by hand, so jobs leave it alone.");
  return h("p", { class: "row small muted" }, text, action("Lift the pin", lift, { class: "quiet" }));
}

// Waiting out what passes by itself.

import { hasCode } from "./problem.js";

/** @typedef {import("./problem.js").Problem} Problem */

const PASSING = ["offline", "not_ready", "overloaded", "memory_busy"];

/**
 * Repeats `attempt` for as long as the server is away, starting or busy.
 * @type {<T>(attempt: () => Promise<T>, signal: AbortSignal, onWait: (problem: Problem) => void) => Promise<T>}
 */
export async function patiently(attempt, signal, onWait) {
  for (let reported = ""; ;) {
    try {
      return await attempt();
    } catch (error) {
      if (signal.aborted || !hasCode(error, ...PASSING)) throw error;
      if (error.code !== reported) onWait(error);
      reported = error.code;
      await pause(error.retrySeconds * 1000, signal);
    }
  }
}

/** @type {(milliseconds: number, signal: AbortSignal) => Promise<void>} Throws if `signal` has aborted by then. */
export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}

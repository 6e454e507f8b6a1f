// A job, live.

import * as api from "../lib/api.js";
import { confirmed } from "../lib/dialog.js";
import { fill, h, setText } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { patiently } from "../lib/patience.js";
import { nullIf } from "../lib/problem.js";
import { duration, pairNames, sentence } from "../lib/words.js";
import { lossChart } from "./chart.js";
import { action } from "./controls.js";
import { badge } from "./layout.js";
import { problemNotice } from "./notices.js";
import { verdictNotice } from "./report.js";

/** A recipe may skip or repeat the stages that make examples, so they share a step. */
const STEPS = ["Planning", "Making examples", "Training", "Evaluating"];

/** @type {Record<string, [step: number, description: string]>} */
const STAGES = {
  planning: [0, "Planning what fits in the time."],
  selecting: [1, "Selecting general text that resembles the domain's."],
  back_translating: [1, "Translating your text backwards, to make examples from it."],
  self_translating: [1, "Translating your text with the domain's wording, to make examples from it."],
  reading: [1, "Reading your text."],
  training: [2, "Training on the examples."],
  evaluating: [3, "Comparing the new version with the plain model, on text that it has not seen."],
};

/** @type {Record<Job["state"], [label: string, tone: Parameters<typeof badge>[1], description: string]>} */
const STATES = {
  queued: ["Queued", "", "Waiting for its turn. Jobs run one at a time."],
  running: ["Running", "good", "Starting."],
  succeeded: ["Succeeded", "", "The job has finished."],
  failed: ["Failed", "bad", "The job failed."],
  cancelled: ["Cancelled", "warn", "The job was cancelled."],
};

/** @param {Job} job */
export const stateBadge = ({ state }) => badge(STATES[state][0], STATES[state][1]);

/** @type {(job: Job, signal: AbortSignal, onEnd?: Refresh) => HTMLElement} */
export function liveJob(job, signal, onEnd) {
  const { card, update } = jobCard(job);
  const trouble = card.appendChild(h("div", { role: "status" }));
  /** @param {unknown} error */
  const report = (error) => fill(trouble, !signal.aborted && problemNotice(error));
  /** @param {Job} changed */
  const onChange = (changed) => {
    fill(trouble);
    update(changed);
  };
  update(job);
  patiently(() => api.followJob(job.id, signal, onChange), signal, report)
    .then(async ({ versions }) => trouble.before(...(await Promise.all(versions.map(result))).flat()))
    .then(onEnd)
    .catch(report);
  return card;
}

/** @type {(id: string) => Promise<HTMLElement[]>} The gate's verdicts on a version, unless it has been deleted. */
async function result(id) {
  const version = await api.version(id).catch(nullIf("unknown_version"));
  if (!version) return [];
  const link = h("a", { class: "button", href: links.version(id) }, "Read the report");
  return [...version.report.goals.map((goal) => verdictNotice(goal.verdict)), h("div", {}, link)];
}

/** @param {Job} job It is changed in place, so that the focus and the live region survive each event. */
function jobCard(job) {
  const [state, chart, left] = [h("span"), h("div"), h("span", { class: "muted figures" })];
  const steps = STEPS.map((step) => h("li", {}, step));
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const gauges = h("div", { class: "stack" }, h("ol", { class: "steps" }, steps), bar);
  const doing = h("p", { role: "status" });
  const cancel = action("Cancel the job", () => cancelJob(job));
  const card = h(
    "section",
    { class: "card stack", "aria-label": "Job" },
    h(
      "div",
      { class: "row spread" },
      h("div", { class: "row" }, h("h2", {}, `Learning ${pairNames(job.scenarios)}`), state),
      cancel,
    ),
    gauges,
    h("div", { class: "row spread" }, doing, left),
    chart,
  );
  /** @param {Job} now */
  const update = (now) => {
    const stage = now.state === "running" ? STAGES[now.stage ?? ""] : undefined;
    markSteps(steps, stage?.[0] ?? -1);
    fill(state, stateBadge(now));
    setText(doing, now.error ? sentence(now.error) : (stage?.[1] ?? STATES[now.state][2]));
    setText(left, now.eta_seconds ? `About ${duration(now.eta_seconds)} left` : "");
    bar.value = now.progress;
    cancel.hidden = gauges.hidden = !api.isUnfinished(now);
    fill(chart, lossChart(now.loss_curve));
  };
  return { card, update };
}

/** @type {(steps: HTMLElement[], current: number) => void} */
function markSteps(steps, current) {
  steps.forEach((step, index) => {
    step.classList.toggle("done", index < current);
    step.ariaCurrent = index === current ? "step" : null;
  });
}

/** @param {Job} job */
async function cancelJob({ id }) {
  const consequence = "What it has learnt so far is lost. Your text and your versions stay.";
  if (await confirmed("Stop this job?", consequence, "Stop the job")) await api.cancelJob(id);
}

import * as api from "../lib/api.js";
import { moment } from "../lib/words.js";
import { heading, trail } from "../parts/layout.js";
import { liveJob } from "../parts/progress.js";

/** @type {View} */
export async function jobView({ parts: [, id], signal }) {
  const job = await api.job(id);
  return [
    trail(...job.scenarios.map(({ domain }) => domain)),
    heading("Job", `Queued ${moment(job.created_at)}. A job goes on if you close this page.`),
    liveJob(job, signal),
  ];
}

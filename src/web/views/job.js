import * as api from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { nullIf } from "../lib/problem.js";
import { moment } from "../lib/words.js";
import { heading, section, trail } from "../parts/layout.js";
import { versionList } from "../parts/lists.js";
import { liveJob } from "../parts/progress.js";

/** @type {View} */
export async function jobView({ parts: [, id], signal }) {
  const job = await api.job(id);
  const result = h("div");
  /** @param {Job} ended */
  const showResult = async (ended) => {
    const found = await Promise.all(
      ended.versions.map((version) => api.version(version).catch(nullIf("unknown_version"))),
    );
    const list = versionList(found.filter((version) => version !== null));
    fill(
      result,
      list && section("Result", "The gate, an automatic check, passes a version only if it translates better.", list),
    );
  };
  return [
    trail(...job.scenarios.map(({ domain }) => domain)),
    heading("Job", `Queued ${moment(job.created_at)}. A job goes on if you close this page.`),
    liveJob(job, signal, showResult),
    result,
  ];
}

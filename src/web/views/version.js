import * as api from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { nullIf } from "../lib/problem.js";
import { duration, moment, pairName, sentences, sides, versionName } from "../lib/words.js";
import { activateButton, pinNote, rollBackButton } from "../parts/activation.js";
import { lossChart } from "../parts/chart.js";
import { action } from "../parts/controls.js";
import { deleted } from "../parts/deletion.js";
import { badge, heading, item, itemList, section, trail } from "../parts/layout.js";
import { samples, scores, terms, verdictNotice } from "../parts/report.js";

const FORMATS = [
  ["bundle", "Bundle", "Only what was learnt: a small file that another Parlance server can import."],
  ["onnx", "ONNX", "The whole model with this version merged in, for onnxruntime."],
  ["safetensors", "Safetensors", "The whole model with this version merged in, for Transformers."],
];

/** @type {View} */
export async function versionView({ parts: [, id] }) {
  const version = await api.version(id);
  const { lineage, report } = version;
  const origin = `Made ${moment(version.created_at)}, in ${duration(report.seconds)}, from ${sentences(lineage.corpora)} and the model ${lineage.model.name}.`;
  const chart = lossChart(report.loss_curve);
  return [
    trail(...version.serves.map(({ domain }) => domain)),
    heading(
      versionName(id),
      origin,
      action("Delete the version", () => remove(version), { class: "quiet danger" }),
    ),
    !version.model_loaded &&
      h("p", { class: "notice warn" }, "The server no longer has this version's model, so it cannot translate."),
    await Promise.all(report.goals.map((goal) => goalReport(version, goal))),
    chart && section("Training", `The recipe was ${lineage.recipe.name}.`, h("div", { class: "card" }, chart)),
    section(
      "Download",
      null,
      itemList(
        "Formats",
        FORMATS.map((format) => downloadItem(id, format)),
      ),
    ),
  ];
}

/** @type {(version: Version, goal: GoalReport) => Promise<Child>} */
async function goalReport(version, goal) {
  const card = h("div", { class: "card stack" });
  const refresh = async () => {
    const domain = await api.domain(goal.domain).catch(nullIf("unknown_domain"));
    const status = domain?.pairs.find(({ pair }) => pair === goal.pair);
    fill(card, verdict(version, goal, status, refresh));
  };
  await refresh();
  /** @param {DomainPair} it */
  const isOwn = (it) => it.domain === goal.domain && it.pair === goal.pair;
  const { report } = version;
  return h(
    "div",
    { class: "goal" },
    card,
    scores(goal),
    terms(report.terms.filter(isOwn)),
    samples(report.samples.filter(isOwn)),
  );
}

/** @type {(version: Version, goal: GoalReport, status: PairStatus | undefined, refresh: Refresh) => Child} */
function verdict(version, goal, status, refresh) {
  const isActive = status?.active_version === version.id;
  const trial = links.translate({ ...sides(goal.pair), domain: status && goal.domain, version: version.id });
  const title = h("h2", {}, `${goal.domain}, ${pairName(goal.pair)}`);
  const actions = [
    h("a", { class: "button", href: trial }, "Try it"),
    isActive ? rollBackButton(version.id, goal, refresh) : activateButton(version, goal, refresh),
  ];
  return [
    h(
      "div",
      { class: "row spread" },
      h("div", { class: "row" }, title, isActive ? badge("Active", "good") : badge("Not active")),
      h("div", { class: "row" }, actions),
    ),
    verdictNotice(goal.verdict),
    h(
      "p",
      { class: "muted small" },
      "The gate is the automatic check that a version translates better. You can overrule it.",
    ),
    status?.pinned && pinNote(goal, refresh),
  ];
}

/** @type {(id: string, format: string[]) => HTMLElement} */
function downloadItem(id, [format, name, purpose]) {
  return item(
    name,
    purpose,
    action("Download", () => api.downloadVersion(id, format), { "aria-label": `Download ${name}` }),
  );
}

/** @param {Version} version */
async function remove({ id, serves }) {
  const consequence = "What it learnt and its report are removed. The domain's text stays.";
  if (!(await deleted(versionName(id), consequence, (force) => api.deleteVersion(id, force)))) return;
  // A version can outlive its domain.
  const domain = await api.domain(serves[0].domain).catch(nullIf("unknown_domain"));
  location.hash = domain ? links.domain(domain.name) : links.domains();
}

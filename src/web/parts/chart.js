import { h, svg } from "../lib/dom.js";

const [WIDTH, HEIGHT] = [600, 100];

/** @param {number[]} losses */
export function lossChart(losses) {
  if (losses.length < 2) return null;
  const [low, high] = [Math.min(...losses), Math.max(...losses)];
  const points = losses.map((loss, step) => [
    (step / (losses.length - 1)) * WIDTH,
    ((high - loss) / (high - low || 1)) * HEIGHT,
  ]);
  const summary = `from ${losses[0].toFixed(2)} to ${losses[losses.length - 1].toFixed(2)}`;
  return h(
    "figure",
    { class: "chart" },
    h(
      "div",
      { class: "axis", "aria-hidden": "true" },
      [high, low].map((loss) => h("span", {}, loss.toFixed(1))),
    ),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": `Loss ${summary}` },
      svg("polygon", { points: `0,${HEIGHT} ${points.join(" ")} ${WIDTH},${HEIGHT}` }),
      svg("polyline", { points: points.join(" ") }),
    ),
    h("figcaption", {}, `The loss went ${summary}. It measures how wrong the model still is on its training text.`),
  );
}

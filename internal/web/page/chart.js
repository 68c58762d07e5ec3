// A chart of one figure over the last minute, for both kinds of message.

import { fromTemplate } from "./dom.js";
import { count } from "./format.js";
import { KINDS } from "./meter.js";

const SPAN = 60_000; // milliseconds

export class Chart {
  #element = fromTemplate("chart").firstElementChild;
  #figure;
  #spell;
  #samples = [];

  constructor({ title, figure, spell, needsCluster = false }) {
    this.#figure = figure;
    this.#spell = spell;
    this.#element.querySelector("h3").textContent = title;
    this.#element.classList.toggle("cluster-only", needsCluster);
    document.getElementById("charts").append(this.#element);
  }

  add(rates) {
    const now = performance.now();
    const latest = { time: now, classic: rates.classic[this.#figure], shard: rates.shard[this.#figure] };
    this.#samples = [...this.#samples.filter(({ time }) => time > now - SPAN), latest];
    const top = roundUp(Math.max(1, ...this.#samples.flatMap((sample) => KINDS.map((kind) => sample[kind] || 0))));

    this.#element.querySelector(".top").textContent = count(top);
    for (const kind of KINDS) {
      const points = this.#samples.map((sample) => [100 - (100 * (now - sample.time)) / SPAN, 100 - (100 * sample[kind]) / top]);
      const runs = knownRuns(points);
      const line = (run) => `M${run.join(" L")}`;
      const area = (run) => `${line(run)} V100 H${run[0][0]} Z`;
      this.#element.querySelector(`.line.${kind}`).setAttribute("d", runs.map(line).join(" "));
      this.#element.querySelector(`.area.${kind}`).setAttribute("d", runs.map(area).join(" "));
      this.#element.querySelector(`.latest .${kind}`).textContent = this.#spell(latest[kind]);
    }
  }
}

// Returns a round number a little above the value.
function roundUp(value) {
  const magnitude = 10 ** Math.floor(Math.log10(value));
  return magnitude * [1.5, 2, 3, 4, 6, 8, 10, 15].find((multiple) => multiple * magnitude > value * 1.05);
}

// Splits the points wherever the value is unknown, which leaves a gap in the line.
function knownRuns(points) {
  const runs = [[]];
  for (const [x, y] of points) {
    if (Number.isFinite(y)) runs.at(-1).push([x, y]);
    else runs.push([]);
  }
  return runs.filter((run) => run.length > 0);
}

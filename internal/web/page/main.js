// Asks the node for the cluster's counters once a second, and shows them.

import { Chart } from "./chart.js";
import { addressOf, healthOf, nodesOf } from "./cluster.js";
import { plural, rate, tenths } from "./format.js";
import { KINDS, Meter } from "./meter.js";
import { Panel } from "./panel.js";
import { showTable } from "./table.js";

const INTERVAL = 1000; // milliseconds
const PATIENCE = 4000;
// Not relative to the page's own URL: fetch refuses one that holds a password.
const DATA = new URL("cluster.json", location.origin + location.pathname);

const meter = new Meter();
const panels = { classic: new Panel("classic"), shard: new Panel("shard") };
const charts = [
  new Chart({ title: "Published per second", figure: "published", spell: rate }),
  new Chart({ title: "Delivered per second", figure: "delivered", spell: rate }),
  new Chart({ title: "Bus messages per second", figure: "sent", spell: rate, needsCluster: true }),
  new Chart({ title: "Bus messages per publish", figure: "cost", spell: tenths, needsCluster: true }),
];
const outage = document.getElementById("outage");

class Refusal extends Error {}

async function fetchOverview() {
  const response = await fetch(DATA, { signal: AbortSignal.timeout(PATIENCE) });
  if (!response.ok) throw new Refusal(`answers ${response.status} (${(await response.text()).trim()})`);
  return response.json();
}

function show(overview) {
  meter.fillInLateReports(nodesOf(overview));
  const rates = meter.measure(nodesOf(overview));
  const busiestLink = KINDS.flatMap((kind) => [...rates[kind].byLink.values()]).reduce((a, b) => Math.max(a, b), 0);

  outage.hidden = true;
  document.body.className = overview.clustered ? "clustered" : "standalone";
  document.querySelector("main").hidden = false;
  showHeader(overview);
  for (const kind of KINDS) panels[kind].show(overview, rates[kind], busiestLink);
  for (const chart of charts) chart.add(rates);
  showTable(overview, rates);
}

function showHeader(overview) {
  const nodes = nodesOf(overview);
  const ailing = nodes.filter((node) => healthOf(node).level !== "good").length;
  const size = `${plural(nodes.length, "node")} in ${plural(overview.shards.length, "shard")}`;
  document.getElementById("summary").textContent = overview.clustered ? size : "Standalone node";
  document.getElementById("source").textContent = `seen from ${addressOf(nodes.find((node) => node.self))}, version ${overview.version}`;
  if (overview.slotsUnserved > 0) showVerdict("bad", `${plural(overview.slotsUnserved, "slot")} not served`);
  else if (ailing > 0) showVerdict("warn", `${plural(ailing, "node")} not online`);
  else showVerdict("good", "Healthy");
}

function showVerdict(level, text) {
  const verdict = document.getElementById("verdict");
  verdict.className = `badge ${level}`;
  if (verdict.textContent !== text) verdict.textContent = text; // or a screen reader repeats it
}

function showOutage(error) {
  if (!outage.hidden) return;
  const problem = error instanceof Refusal ? error.message : "is unreachable";
  outage.textContent = `The node at ${location.host} ${problem}. The figures below stopped at ${new Date().toLocaleTimeString()}. Still trying.`;
  outage.hidden = false;
  showVerdict("bad", "No contact");
}

async function refresh() {
  const started = performance.now();
  try {
    await fetchOverview().then(show, showOutage);
  } finally {
    setTimeout(refresh, INTERVAL - (performance.now() - started));
  }
}

refresh();

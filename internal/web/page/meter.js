// Turns the nodes' counters into rates per second.

export const KINDS = ["classic", "shard"];

const COUNTERS = ["published", "delivered", "sent", "sentBytes", "received", "unheard", "saved"];
// Rates span this many reports, so that one message typed by hand stays in sight.
const WINDOW = 4;
const STALE = 5000; // milliseconds

export function linkKey(idA, idB) {
  return [idA, idB].sort().join(" ");
}

export class Meter {
  #reports = new Map(); // node id → its latest reports, oldest first

  // Returns, for each kind, the cluster's rates and those of each node and link.
  measure(nodes) {
    this.#reports = new Map(nodes.map((node) => [node.id, extend(this.#reports.get(node.id) ?? [], node.report)]));
    const measurable = nodes.filter((node) => node.report && this.#reports.get(node.id).length > 1);
    return Object.fromEntries(KINDS.map((kind) => [kind, this.#measureKind(measurable, kind)]));
  }

  // A saturated node may answer late. While its heartbeats arrive, its last report stands in.
  fillInLateReports(nodes) {
    for (const node of nodes) {
      const last = this.#reports.get(node.id)?.at(-1);
      if (node.report) node.report.arrived = performance.now();
      else if (node.health === "online" && performance.now() - last?.arrived < STALE) node.report = last;
    }
  }

  #measureKind(nodes, kind) {
    const total = eachCounter(() => (nodes.length > 0 ? 0 : NaN));
    const byNode = new Map();
    const byLink = new Map();
    for (const { id } of nodes) {
      const reports = this.#reports.get(id);
      const [first, last] = [reports[0], reports.at(-1)];
      const perSecond = (before = 0, after) => Math.max(0, after - before) / (last.uptime - first.uptime);

      const rates = eachCounter((name) => perSecond(first[kind][name], last[kind][name]));
      byNode.set(id, rates);
      for (const name of COUNTERS) total[name] += rates[name];
      for (const [peer, sent] of Object.entries(last[kind].sentTo ?? {})) {
        const key = linkKey(id, peer);
        const rate = perSecond(first[kind].sentTo?.[peer], sent);
        if (rate > 0) byLink.set(key, rate + (byLink.get(key) ?? 0));
      }
    }
    return { ...total, cost: total.published > 0 ? total.sent / total.published : NaN, byNode, byLink };
  }
}

function eachCounter(valueOf) {
  return Object.fromEntries(COUNTERS.map((name) => [name, valueOf(name)]));
}

// A restart or CONFIG RESETSTAT makes a node's earlier reports useless.
function extend(reports, next) {
  const last = reports.at(-1);
  if (!next || next === last) return reports;
  const continues = last && next.uptime > last.uptime && KINDS.every((kind) => next[kind].published >= last[kind].published);
  return continues ? [...reports, next].slice(-WINDOW) : [next];
}

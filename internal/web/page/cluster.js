// Puts the nodes and shards of cluster.json into words.

export function nodesOf(overview) {
  return overview.shards.flatMap((shard) => shard.nodes);
}

export function addressOf({ host, port }) {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

export function roleOf(node, shard) {
  return node === shard.nodes[0] ? "primary" : "replica";
}

export function slotsOf(shard) {
  return shard.slots?.join(", ").replaceAll("-", "–") ?? "no slots";
}

// A node's own word on its state outranks what the page's node thinks of it.
export function healthOf({ health, report }) {
  if (report?.state === "ready") return { word: "online", level: "good" };
  if (report) return { word: report.state, level: "warn" };
  if (health === "failed" || health === "left") return { word: health, level: "bad" };
  return { word: health === "suspect" ? health : "no answer", level: "warn" };
}

// Returns a function that names a node by the least that tells it from the others.
export function shortNamer(nodes) {
  const firstLabel = ({ host }) => (/^[\d.]+$/.test(host) ? host : host.split(".")[0]);
  for (const name of [({ port }) => `:${port}`, firstLabel]) {
    if (new Set(nodes.map(name)).size === new Set(nodes.map(addressOf)).size) return name;
  }
  return addressOf;
}

// The table of nodes, by shard.

import { addressOf, healthOf, roleOf, slotsOf } from "./cluster.js";
import { html } from "./dom.js";
import { rate, shorten, whole } from "./format.js";
import { KINDS } from "./meter.js";

export function showTable(overview, rates) {
  const table = document.querySelector("table");
  // Drawing anew would take away what someone is about to copy.
  const selection = document.getSelection();
  if (!selection.isCollapsed && table.contains(selection.anchorNode)) return;
  for (const group of table.querySelectorAll(".group")) group.colSpan = overview.clustered ? 3 : 2;
  table.replaceChildren(table.tHead, ...overview.shards.map((shard) => drawShard(shard, rates)));
}

function drawShard(shard, rates) {
  const rows = shard.nodes.map((node) => drawRow(node, shard, rates));
  rows[0].prepend(html("th", { class: "cluster-only", scope: "rowgroup", rowspan: rows.length }, shorten(slotsOf(shard), 120)));
  return html("tbody", {}, ...rows);
}

function drawRow(node, shard, rates) {
  const { word, level } = healthOf(node);
  const traffic = KINDS.flatMap((kind) => {
    const { published, received, delivered } = rates[kind].byNode.get(node.id) ?? {};
    const cell = (value, when = "") => html("td", { class: `number ${value > 0 ? kind : "quiet"} ${when}` }, rate(value));
    return [cell(published), cell(received, "cluster-only"), cell(delivered)];
  });
  return html("tr", {},
    html("td", { class: "address" }, addressOf(node), " ", html("small", {}, node.id)),
    html("td", { class: "cluster-only" }, roleOf(node, shard)),
    html("td", {}, html("span", { class: `badge ${level}` }, word)),
    html("td", { class: "number" }, whole(node.report?.connections)),
    html("td", { class: "number" }, whole(node.report?.subscriptions)),
    ...traffic);
}

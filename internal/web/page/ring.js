// Draws the nodes on a circle, each shard's side by side, with a curve for every link.

import { addressOf, healthOf, nodesOf, roleOf, shortNamer, slotsOf } from "./cluster.js";
import { svg } from "./dom.js";
import { shorten } from "./format.js";
import { linkKey } from "./meter.js";

const RADIUS = 145;
const HAIRLINE = 0.6;
// Up to this many nodes there is room for level labels.
const ROOMY = 12;
const LABEL_LENGTH = 15;

export class Ring {
  #element;
  #drawn = ""; // what the present drawing shows, traffic aside
  #links = new Map(); // by linkKey
  #widest = 1;

  constructor(element) {
    this.#element = element;
  }

  // Both rings get the same busiest rate, so that their widths compare.
  // Returns how many of the links between live nodes carry messages.
  show(overview, rates, busiest) {
    const seats = seat(overview);
    const subject = JSON.stringify(seats.map(({ node, shard }) => [node.id, describe(node, shard)]));
    if (subject !== this.#drawn) this.#draw(overview, seats);
    this.#drawn = subject;

    for (const [key, link] of this.#links) {
      const rate = rates.get(key);
      link.classList.toggle("lit", rate > 0);
      const width = rate > 0 ? this.#widest * (0.25 + 0.75 * Math.sqrt(rate / busiest)) : HAIRLINE;
      link.setAttribute("stroke-width", width.toFixed(1));
    }
    return { lit: this.#element.querySelectorAll(".lit").length, all: this.#links.size };
  }

  #draw(overview, seats) {
    const roomy = seats.length <= ROOMY;
    const size = Math.min(16, (RADIUS * stepOf(overview)) / 2.5);
    const namer = shortNamer(nodesOf(overview));
    const name = (node) => shorten(namer(node), LABEL_LENGTH);
    const longestName = Math.max(...seats.map(({ node }) => name(node).length));
    const reach = roomy ? RADIUS + 60 : RADIUS + 25 + 6.5 * longestName;
    const alive = seats.filter(({ node }) => healthOf(node).level !== "bad");
    const seatsOf = (shard) => seats.filter((place) => place.shard === shard);

    this.#widest = Math.max(1.2, Math.min(7, 60 / seats.length));
    this.#links = new Map(alive.flatMap((a, i) => alive.slice(i + 1).map((b) => [linkKey(a.node.id, b.node.id), drawLink(a, b)])));
    this.#element.classList.toggle("crowded", !roomy);
    this.#element.setAttribute("viewBox", `-250 ${-reach} 500 ${2 * reach}`);
    this.#element.replaceChildren(
      ...overview.shards.map((shard) => drawBand(seatsOf(shard), size)),
      svg("g", { "stroke-opacity": Math.min(0.85, 8 / seats.length) }, ...this.#links.values()),
      ...seats.map((place) => drawNode(place, size)),
      ...seats.map((place) => (roomy ? drawLevelLabel : drawRadialLabel)(place, size, name(place.node))),
    );
  }
}

// The angle between neighbours in a shard. Shards are about half a step further apart.
function stepOf(overview) {
  return Math.min(0.72, (2 * Math.PI) / (nodesOf(overview).length + overview.shards.length / 2));
}

// Gives each node its angle, clockwise from the top, where the first shard is centred.
function seat(overview) {
  const share = (2 * Math.PI) / nodesOf(overview).length;
  const step = stepOf(overview);
  let start = (-share * overview.shards[0].nodes.length) / 2;
  return overview.shards.flatMap((shard) => {
    const members = shard.nodes.length;
    const middle = start + (share * members) / 2;
    start += share * members;
    // By address, so that a failover moves no node.
    const ordered = shard.nodes.toSorted((a, b) => addressOf(a).localeCompare(addressOf(b), "en", { numeric: true }));
    return ordered.map((node, i) => ({ node, shard, angle: middle + step * (i - (members - 1) / 2) }));
  });
}

function point(angle, radius = RADIUS) {
  return [radius * Math.sin(angle), -radius * Math.cos(angle)];
}

function describe(node, shard) {
  return `${addressOf(node)}\n${roleOf(node, shard)}, ${healthOf(node).word}\n${slotsOf(shard)}`;
}

function drawBand(seats, size) {
  const [from, to] = [seats[0].angle, seats.at(-1).angle];
  const arc = `M${point(from)} A${RADIUS},${RADIUS} 0 ${Number(to - from > Math.PI)} 1 ${point(to + 0.001)}`;
  return svg("path", { class: "band", d: arc, "stroke-width": size * 2.8 });
}

// A link bends towards the centre, so that even one between neighbours shows.
function drawLink(a, b) {
  const apart = Math.abs(a.angle - b.angle);
  const bend = point((a.angle + b.angle) / 2, 0.62 * RADIUS * Math.cos(apart / 2));
  const inside = a.shard === b.shard ? "inside" : "across";
  return svg("path", { class: `link ${inside}`, d: `M${point(a.angle)} Q${bend} ${point(b.angle)}` });
}

function drawNode({ node, shard, angle }, size) {
  const role = roleOf(node, shard);
  const { level } = healthOf(node);
  const letter = { good: role[0].toUpperCase(), warn: "?", bad: "×" }[level];
  return svg("g", { class: `node ${role} ${level}`, transform: `translate(${point(angle)})` },
    svg("title", {}, describe(node, shard)),
    svg("circle", { r: size, "stroke-width": size / 9 }),
    svg("text", { "font-size": size * 1.05 }, letter));
}

function drawLevelLabel({ node, shard, angle }, size, name) {
  const [x, y] = point(angle, RADIUS + size * 1.4 + 8);
  const side = Math.sin(angle);
  const anchor = Math.abs(side) < 0.3 ? "middle" : side > 0 ? "start" : "end";
  const { word, level } = healthOf(node);
  const slots = node === shard.nodes[0] ? slotsOf(shard) : "";
  const note = level === "good" ? slots : word;
  const top = y - 9 * Math.cos(angle) - (note ? 7 : 0);
  return svg("g", { class: "label", "text-anchor": anchor },
    svg("text", { x, y: top, class: "name" }, name),
    svg("text", { x, y: top + 15, class: `note ${level}` }, shorten(note, LABEL_LENGTH)));
}

function drawRadialLabel({ angle }, size, name) {
  const side = Math.sin(angle) < 0 ? -1 : 1; // on the left, text is turned to stay upright
  return svg("text", {
    class: "label",
    transform: `rotate(${(angle * 180) / Math.PI - 90 * side})`,
    x: side * (RADIUS + size * 1.4 + 4),
    "text-anchor": side > 0 ? "start" : "end",
    "font-size": Math.min(11, size * 2),
  }, name);
}

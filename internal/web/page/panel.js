// The panel for one kind of message: what it costs the bus, and where it goes.

import { fromTemplate } from "./dom.js";
import { percent, rate, tenths, whole } from "./format.js";
import { Ring } from "./ring.js";

const RULES = {
  classic: "goes to every node, whether or not anyone listens there",
  interest: "with interest routing, goes only to nodes with a subscriber",
  shard: "stays inside the shard that owns the channel",
};

export class Panel {
  #kind;
  #element;
  #ring;
  #lastBusy = {}; // the rates when something was last published

  constructor(kind) {
    this.#kind = kind;
    this.#element = document.getElementById(kind);
    this.#element.append(fromTemplate("kind"));
    this.#ring = new Ring(this.#element.querySelector(".ring"));
  }

  show(overview, rates, busiestLink) {
    const busy = rates.published > 0;
    if (busy) this.#lastBusy = rates;
    const { cost, sent, sentBytes, published, saved } = this.#lastBusy;
    const links = this.#ring.show(overview, rates.byLink, busiestLink);

    this.#element.classList.toggle("idle", !busy);
    this.#element.querySelector(".saved").hidden = !(saved > 0);
    this.#fill({
      rule: RULES[saved > 0 ? "interest" : this.#kind],
      cost: tenths(cost),
      costNote: busy ? "" : published ? "when it was last used" : "no traffic seen yet",
      published: rate(rates.published, "/s"),
      delivered: rate(rates.delivered, "/s"),
      sent: rate(rates.sent, "/s"),
      bytes: whole(sentBytes / published),
      links: `${whole(links.lit)} of ${whole(links.all)}`,
      unheard: percent(Math.min(1, rates.unheard / rates.received)),
      saved: percent(saved / (saved + sent)),
    });
  }

  #fill(texts) {
    for (const field of this.#element.querySelectorAll("[data-field]")) field.textContent = texts[field.dataset.field];
  }
}

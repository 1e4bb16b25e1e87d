// Shows what holds now: the caption, the faults, the tags and the words being said.

import { now } from "../clock.js";
import { byId, element, setText, showList } from "../dom.js";
import { kindOf } from "../kinds.js";
import { Standing } from "../standing.js";

const CONFIRMING_SECONDS = 4; // For a new connection to tell again of a danger that goes on.

export class Now {
  standing = new Standing();
  #headline = "";
  #words = "";
  #unconfirmed = []; // The dangers that were open when the connection was lost.
  #confirmBy = Infinity;

  // Whatever was open belongs to a stream that has gone.
  reset(headline) {
    [this.standing, this.#headline, this.#words, this.#unconfirmed] = [new Standing(), headline, "", []];
    this.show();
  }

  // Nobody has said that a danger is over, so it stays until a connection has had time to.
  interrupt(headline, isConnected) {
    const unconfirmed = [...new Set([...this.#unconfirmed, ...this.standing.dangers])];
    this.reset(headline);
    this.#unconfirmed = unconfirmed;
    this.#confirmBy = isConnected ? now() + CONFIRMING_SECONDS : Infinity;
    this.show();
  }

  add(event) {
    const kind = kindOf(event);
    this.standing.add(event);
    if (kind.style === "danger") this.#unconfirmed = this.#unconfirmed.filter((label) => label !== event.label);
    if (kind.place === "words") this.#words = event.text;
    else if (event.retracted) this.#headline = this.standing.caption ?? "Watching.";
    else if (event.type === "caption" && !event.final) this.#headline = event.text;
    else if (event.type === "status" && (event.topic === "view" || event.code === "found")) this.#headline = event.text;
    this.show();
  }

  show() {
    if (now() > this.#confirmBy) this.#unconfirmed = [];
    const { faults, tags } = this.standing;
    const headline = faults.find((fault) => fault.topic === "view")?.text ?? this.#headline;
    const doubted = this.#unconfirmed.map(Standing.unconfirmed);
    setText(byId("caption"), headline);
    setText(byId("words"), this.#words && `“${this.#words}”`);
    showList(byId("tags"), [...doubted, ...tags], ({ text, style }) => element("li", { className: style }, text));
    const others = faults.map((fault) => fault.text).filter((text) => text !== headline);
    showList(byId("faults"), others, (text) => element("li", {}, text));
  }
}

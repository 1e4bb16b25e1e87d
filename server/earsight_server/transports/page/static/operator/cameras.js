// A card for each camera: its picture, its state and what holds now. New dangers and faults are announced.

import { now } from "../clock.js";
import { byId, element, setText, showList, showState } from "../dom.js";
import { LivePicture } from "../picture.js";
import { Standing } from "../standing.js";

const PICTURE_SECONDS = 0.5;
const LOST = "Connection lost.";

class Card {
  #state = element("p", { className: "state" });
  #caption = element("p");
  #tags = element("ul", { className: "tags" });
  #faults = element("ul", { className: "faults" });
  #watcher;

  constructor(name, actions) {
    this.picture = new LivePicture(name, PICTURE_SECONDS);
    const button = (text, action) =>
      element("button", { type: "button", ariaLabel: `${text} of ${name}`, onclick: () => action(this.camera) }, text);
    this.element = element(
      "li",
      { className: "card" },
      element("div", { className: "title" }, element("h3", {}, name), this.#state),
      element("div", { className: "screen" }, element("span", { ariaHidden: "true" }, "No picture"), this.picture.element),
      element("div", { className: "holding" }, this.#tags, this.#faults, this.#caption),
      element("div", { className: "row" }, button("History", actions.showHistory), button("Zones and masks", actions.edit)),
    );
    this.#watcher = new IntersectionObserver((seen) => (this.picture.isWanted = seen.at(-1).isIntersecting), { rootMargin: "50%" });
    this.#watcher.observe(this.element);
  }

  show(camera) {
    const standing = new Standing(camera.standing);
    const stoppage = standing.stoppage ?? (camera.up ? this.picture.isMissing && "No picture." : "Connecting.");
    this.camera = this.picture.shapes = camera;
    this.isLive = !stoppage;
    this.dangers = standing.dangers;
    this.faults = standing.faults.map((fault) => fault.text);
    showState(this.#state, stoppage || "Live.", !this.isLive);
    setText(this.#caption, standing.caption ?? "");
    this.#showTags(standing.tags);
    showList(this.#faults, this.faults, (text) => element("li", {}, text));
    this.element.classList.toggle("danger", this.dangers.length > 0);
  }

  // Nobody has said that a danger is over, so it stays.
  doubt() {
    showState(this.#state, "Unknown.", true);
    setText(this.#caption, "");
    this.#showTags(this.dangers.map(Standing.unconfirmed));
  }

  close() {
    this.picture.close();
    this.#watcher.disconnect();
  }

  #showTags(tags) {
    showList(this.#tags, tags, ({ text, style }) => element("li", { className: style }, text));
  }
}

export class Cameras {
  #cards = new Map();
  #told = new Set();
  #voice;
  #actions;

  // `actions` has edit(camera) and showHistory(camera).
  constructor(voice, actions) {
    [this.#voice, this.#actions] = [voice, actions];
  }

  // Gives the state of them all.
  show(cameras) {
    const names = cameras.map((camera) => camera.name);
    for (const [name, card] of this.#cards) if (!names.includes(name) && this.#cards.delete(name)) card.close();
    for (const camera of cameras) {
      if (!this.#cards.has(camera.name)) this.#cards.set(camera.name, new Card(camera.name, this.#actions));
      this.#cards.get(camera.name).show(camera);
    }
    showList(byId("cameras"), names, (name) => this.#cards.get(name).element);
    byId("no-cameras").hidden = names.length > 0;

    const cards = [...this.#cards];
    const dangers = cards.flatMap(([name, card]) => card.dangers.map((label) => `${name}: ${label}!`));
    this.#announce([...dangers, ...cards.flatMap(([name, card]) => card.faults.map((text) => `${name}: ${text}`))]);
    const live = cards.filter(([, card]) => card.isLive).length;
    const text = live && live === cards.length ? "Live." : `${live} of ${cards.length} live.`;
    return { text: dangers.join(" ") || text, isFault: dangers.length > 0 || live < cards.length };
  }

  // Gives the state's text.
  lose() {
    for (const card of this.#cards.values()) card.doubt();
    this.#voice.announcer.remind("connection", LOST, now());
    this.#voice.update();
    return LOST;
  }

  #announce(lines) {
    const { announcer } = this.#voice;
    for (const line of lines) if (!this.#told.has(line)) announcer.fault(line, line);
    announcer.mended("connection", "Connected.");
    this.#told = new Set(lines);
    this.#voice.update();
  }
}

// One source's entries, in the order in which they began. Those of a camera outlast a reload of the tab.

import { duration, timeOfDay } from "../clock.js";
import { byId, element, setText, showList } from "../dom.js";
import { kindOf } from "../kinds.js";

const MAX_LIVE_ENTRIES = 200;
const MAX_FILE_ENTRIES = 2000;
const SAME_SECONDS = 2; // A file that is played again gives the same events, at nearly the same moments.

export class Timeline {
  seq = ""; // The cursor of a camera's last event.
  #entries = [];
  #open = new Map(); // The entry of each open span, by its id.
  #key;
  #seek;

  // An entry's moment is a date. With `seek`, it is seconds into a file.
  constructor(title, { key, seek }) {
    [this.#key, this.#seek] = [key && `timeline ${key}`, seek];
    const saved = key && JSON.parse(sessionStorage.getItem(this.#key));
    if (saved) [this.#entries, this.seq] = [saved.entries, saved.seq];
    setText(byId("past-source"), title);
    byId("timeline").replaceChildren();
    this.#show();
  }

  // `key` is what the source knows the event by, if it can tell it again.
  add(event, moment, key) {
    const kind = kindOf(event);
    const text = event[kind.words];
    const isSame = (each) => (key ? each.key === key : this.#seek && each.text === text && Math.abs(each.moment - moment) < SAME_SECONDS);
    let entry = (kind.isSpan && this.#open.get(event.id)) || this.#entries.find(isSame);
    if (!entry && !event.final) entry = this.#insert({ key, moment, heading: kind.heading, style: kind.style ?? "" });
    if (event.code === "missed") Object.assign(entry, { heading: "Gap", style: "gap" });
    if (entry) entry.text = text;
    if (event.retracted || !text) this.#entries = this.#entries.filter((each) => each !== entry);
    if (event.final) this.#open.delete(event.id);
    else if (kind.isSpan) this.#open.set(event.id, entry);
    if (key && event.seq > this.seq) this.seq = event.seq;
    this.#show();
  }

  answered(question, text, moment) {
    this.#insert({ moment, heading: "Answer", style: "", question, text });
    this.#show();
  }

  // Nothing is watched from now until `resume`. A file has no gaps: it waits.
  interrupt(cause) {
    this.#open.clear();
    if (this.#seek || !this.#entries.length || this.#entries.some((entry) => entry.isOpenGap)) return;
    this.#insert({ moment: Date.now(), heading: "Gap", style: "gap", text: cause, isOpenGap: true });
    this.#show();
  }

  resume() {
    this.#open.clear(); // Each connection counts its own ids.
    const gap = this.#entries.find((entry) => entry.isOpenGap);
    if (!gap) return;
    Object.assign(gap, { isOpenGap: false, text: `${gap.text} Back at ${timeOfDay(Date.now())}.` });
    this.#show();
  }

  #insert(entry) {
    this.#entries.push(entry);
    this.#entries.sort((a, b) => a.moment - b.moment);
    if (this.#entries.length > (this.#seek ? MAX_FILE_ENTRIES : MAX_LIVE_ENTRIES)) this.#entries.shift();
    return entry;
  }

  #show() {
    byId("no-entries").hidden = this.#entries.length > 0;
    showList(byId("timeline"), this.#seek ? this.#entries : [...this.#entries].reverse(), (entry) => this.#render(entry));
    if (this.#key) sessionStorage.setItem(this.#key, JSON.stringify({ entries: this.#entries, seq: this.seq }));
  }

  #render({ moment, heading, style, question, text }) {
    const time = element("time", {}, this.#seek ? duration(moment) : timeOfDay(moment));
    const onclick = () => this.#seek(moment);
    return element(
      "li",
      { className: style },
      this.#seek ? element("button", { type: "button", ariaLabel: `Go to ${duration(moment)}`, onclick }, time) : time,
      " ",
      element("span", { className: "kind" }, heading),
      question && element("p", { className: "question" }, question),
      element("p", {}, text),
    );
  }
}

// What holds now, of all that a stream has told. Plain policy.

import { kindOf } from "./kinds.js";

// The faults during which some of a stream's media does not flow, so that it is not live.
const STOPPAGES = { offline: "Offline.", no_picture: "No picture.", no_sound: "No sound.", video_paused: "Video paused." };

// A status takes the place of the last one on its topic.
const keyOf = (event) => event.topic ?? event.id;

export class Standing {
  #events = new Map();

  constructor(events = []) {
    for (const event of events) this.add(event);
  }

  add(event) {
    if (event.is_fault || (kindOf(event)?.isSpan && !event.final)) this.#events.set(keyOf(event), event);
    else this.#events.delete(keyOf(event));
  }

  // A resumed subscription tells again all that still holds.
  isNews(event) {
    const before = this.#events.get(keyOf(event));
    return !before || event.final || before.code !== event.code;
  }

  // Each is its words and its style. Dangers come first.
  get tags() {
    const events = [...this.#events.values()].filter((event) => kindOf(event).place === "tags");
    const tags = events.map((event) => ({ text: event[kindOf(event).words], style: kindOf(event).style ?? "" }));
    return tags.sort((a, b) => b.style.length - a.style.length);
  }

  get dangers() {
    return this.tags.filter((tag) => tag.style === "danger").map((tag) => tag.text);
  }

  // The tag of a danger that was open when the connection was lost.
  static unconfirmed(label) {
    return { text: `${label}, when last heard`, style: "danger unconfirmed" };
  }

  get caption() {
    return [...this.#events.values()].findLast((event) => event.type === "caption")?.text;
  }

  get faults() {
    return [...this.#events.values()].filter((event) => event.type === "status");
  }

  // A few words, if the stream is not live.
  get stoppage() {
    return Object.entries(STOPPAGES).find(([code]) => this.faults.some((fault) => fault.code === code))?.[1];
  }
}

// Shows events: the caption, the sound tags and the timeline. Their words are only ever text.

import { kindOf } from "./kinds.js";

const MAX_ENTRIES = 200;

export const byId = (id) => document.getElementById(id);

function element(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent });
}

export class View {
  #open = new Map();

  // Whatever was open belongs to a stream that has gone.
  reset(text) {
    this.#open.clear();
    byId("tags").replaceChildren();
    byId("caption").textContent = text;
  }

  state(text, isFault = false) {
    // Writing the same words would have a screen reader say them again.
    if (byId("state").textContent !== text) byId("state").textContent = text;
    byId("state").classList.toggle("fault", isFault);
  }

  add(event) {
    const kind = kindOf(event);
    if (!kind) return;
    const text = event[kind.words];
    if (kind.isSpan && event.final) return this.#close(event, text);
    const tag = kind.place === "tags" ? element("li", kind.style ?? "", text) : null;
    if (tag) byId("tags").append(tag);
    else byId(kind.place).textContent = text;
    if (kind.isSpan) this.#open.set(event.id, { entry: this.#entry(event, kind), tag, text });
    else if (event.final ?? true) this.#entry(event, kind);
  }

  #close(event, text) {
    const { entry, tag } = this.#open.get(event.id) ?? {};
    this.#open.delete(event.id);
    tag?.remove();
    if (entry) entry.lastChild.textContent = text;
    if (!event.retracted) return;
    entry?.remove();
    const standing = [...this.#open.values()].findLast((each) => !each.tag);
    if (standing) byId("caption").textContent = standing.text;
  }

  #entry(event, kind) {
    // A new subscription is sent again whatever is open.
    const key = event.seq && `${event.seq} ${event.type} ${event.code}`;
    const known = key && [...byId("timeline").children].find((each) => each.key === key);
    if (known) return known;
    const when = new Date(event.time ?? Date.now());
    const time = element("time", "", when.toLocaleTimeString([], { hourCycle: "h23" }));
    const entry = Object.assign(element("li", kind.style ?? "", ""), { key });
    entry.append(time, " ", element("span", "kind", kind.heading), " ", element("span", "", event[kind.words]));
    byId("timeline").prepend(entry);
    byId("timeline").children[MAX_ENTRIES]?.remove();
    return entry;
  }
}

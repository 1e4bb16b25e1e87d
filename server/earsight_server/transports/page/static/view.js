// Shows events: the caption, the sound tags and the timeline. Their words are only ever text.

const MAX_ENTRIES = 200;
const KINDS = { caption: "Seen", sound: "Heard", scene: "Place", status: "Status", answer: "Answer" };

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
    byId("state").textContent = text;
    byId("state").classList.toggle("fault", isFault);
  }

  add(event) {
    const text = event.text ?? event.label;
    if (event.type === "answer") {
      byId("answer").textContent = text;
      if (event.final) this.#entry(event, text);
    } else if (event.type === "status") {
      byId("caption").textContent = text;
      this.#entry(event, text);
    } else if (event.final) {
      this.#close(event, text);
    } else {
      const tag = event.type === "caption" ? null : element("li", event.priority ?? "", text);
      this.#open.set(event.id, { entry: this.#entry(event, text), tag, text });
      if (tag) byId("tags").append(tag);
      else byId("caption").textContent = text;
    }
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

  #entry(event, text) {
    const isDanger = event.priority === "danger";
    const when = new Date(event.time ?? Date.now());
    const time = element("time", "", when.toLocaleTimeString([], { hourCycle: "h23" }));
    const kind = element("span", "kind", isDanger ? "Danger" : KINDS[event.type]);
    const entry = element("li", isDanger ? "danger" : "", "");
    entry.append(time, " ", kind, " ", element("span", "", text));
    byId("timeline").prepend(entry);
    byId("timeline").children[MAX_ENTRIES]?.remove();
    return entry;
  }
}

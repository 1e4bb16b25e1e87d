// The events of a file that this browser cannot play. The server is sent its bytes, and reads them.

import { duration, sleep } from "../clock.js";
import { Source, streamConfig } from "./source.js";
import * as wire from "./wire.js";

const CHUNK_BYTES = 2 ** 18;
const MAX_UNSENT_BYTES = 2 ** 20;
const NORMAL_CLOSURE = 1000;
const READING = { text: "This browser cannot play the file, so the server is reading it." };
const RECAP_CAPTIONS = 4;

export class UploadedSource extends Source {
  #captions = [];
  #dangers = new Map(); // When each first began.

  constructor(listener, options, player) {
    super(listener, options);
    this.player = player;
  }

  get troubles() {
    return [READING];
  }

  path() {
    this.#captions = [];
    return "watch";
  }

  async opened() {
    const { socket, player: { bytes } } = this;
    socket.send(JSON.stringify({ config: { ...streamConfig(this.options), mode: "MODE_FILE" } }));
    for (let at = 0; at <= bytes.size; at += CHUNK_BYTES) {
      while (socket === this.socket && socket.bufferedAmount > MAX_UNSENT_BYTES) await sleep(0.02);
      const chunk = await bytes.slice(at, at + CHUNK_BYTES).arrayBuffer().catch(() => null);
      if (socket !== this.socket) return;
      if (!chunk) return this.listener.ended("The file has been moved or changed. Choose it again.");
      socket.send(wire.container(new Uint8Array(chunk)));
    }
    socket.send("");
  }

  // Events come faster than they can be spoken, so dangers and captions are told together at the end.
  take(event) {
    if (event.type === "caption" && event.final && !event.retracted) this.#captions.push(event.text);
    if (event.priority === "danger" && !this.#dangers.has(event.label)) this.#dangers.set(event.label, event.start);
    this.listener.event(event, event.type === "caption" ? Infinity : 0);
  }

  dropped({ code }) {
    if (code !== NORMAL_CLOSURE) return super.dropped();
    const more = this.#captions.length > RECAP_CAPTIONS ? ["The timeline has the rest."] : [];
    const dangers = [...this.#dangers].map(([label, start]) => `${label} at ${duration(start)}.`);
    const recap = [...dangers, ...this.#captions.slice(0, RECAP_CAPTIONS), ...more].join(" ");
    this.listener.ended("This browser cannot play the file, so the server has read it.", recap);
  }

  momentOf(event) {
    return event.start;
  }

  configure(options) {
    this.options = options;
    if (this.socket) this.connect();
  }
}

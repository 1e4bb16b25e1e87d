// The two kinds of source. Each holds a socket to the server, and opens another when it is lost.

import { now } from "./capture.js";
import * as wire from "./wire.js";

const RETRY_MS = 1000;
const PICTURE_MS = 250;
const MAX_UNSENT_BYTES = 200_000;
const MAX_LAG_SECONDS = 4;

// A socket that is opened again whenever it is lost, silent or behind.
class Source {
  verbosity = "NORMAL";
  #heard = 0;
  #timer;

  // `listener` has event(event, age), lost(text) and failed(text).
  constructor(listener, quietSeconds) {
    this.listener = listener;
    this.#timer = setInterval(() => {
      if (this.socket && (now() - this.#heard > quietSeconds || this.isBehind())) this.#lose();
    }, 250);
  }

  connect() {
    if (this.closed) return;
    this.#drop();
    const socket = new WebSocket(new URL(this.path(), location.href).href.replace(/^http/, "ws"));
    [this.socket, this.ready, this.#heard] = [socket, false, now()];
    socket.onopen = () => this.opened();
    socket.onclose = () => this.#lose();
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      this.#heard = now();
      this.ready ||= event.type === "ready";
      if (event.type !== "error") this.take(event);
      else if (["INVALID_ARGUMENT", "NOT_FOUND"].includes(event.code)) this.listener.failed(event.text);
      else this.#lose(event.retry_after ? "The server is busy." : undefined, event.retry_after * 1000);
    };
  }

  close() {
    this.closed = true;
    clearInterval(this.#timer);
    this.#drop();
  }

  opened() {}

  isBehind() {
    return false;
  }

  #drop() {
    if (this.socket) {
      this.socket.onopen = this.socket.onclose = this.socket.onmessage = null;
      this.socket.close();
    }
    [this.socket, this.ready] = [null, false];
  }

  #lose(text = "Connection lost.", wait = 0) {
    this.#drop();
    this.listener.lost(text);
    setTimeout(() => this.connect(), wait || RETRY_MS);
  }
}

// What this browser sees and hears.
export class OwnSource extends Source {
  #origin;
  #reached;
  #key = crypto.getRandomValues(new Uint32Array(4)).join("-");

  constructor(listener, capture) {
    super(listener, MAX_LAG_SECONDS);
    this.capture = capture;
    capture.onPacket = (kind, time, data) => {
      if (!this.ready || (kind === "video" && this.socket.bufferedAmount > MAX_UNSENT_BYTES)) return;
      this.#origin ??= time;
      this.socket.send(wire.packet(kind, time, data));
    };
  }

  path() {
    this.#origin = undefined;
    this.#reached = 0;
    return "api/watch";
  }

  opened() {
    const config = {
      name: "page",
      mode: "MODE_LIVE",
      video: { codec: "VIDEO_CODEC_JPEG" },
      audio: { codec: "AUDIO_CODEC_PCM_S16LE", sampleRate: this.capture.rate, channels: this.capture.channels },
      verbosity: `VERBOSITY_${this.verbosity}`,
      heartbeatSeconds: 1,
      resumeKey: this.#key,
    };
    this.socket.send(JSON.stringify({ config }));
  }

  isBehind() {
    return now() - this.#origin - this.#reached > 2 * MAX_LAG_SECONDS;
  }

  take(event) {
    if (event.type === "heartbeat") this.#reached = event.position;
    this.listener.event(event, now() - this.#origin - event.end);
  }

  setVerbosity(level) {
    this.verbosity = level;
    if (this.ready) this.socket.send(JSON.stringify({ verbosity: `VERBOSITY_${level}` }));
  }

  async ask(id, question, detail) {
    const still = detail ? await this.capture.still() : null;
    if (this.ready) this.socket.send(wire.ask(id, question, still));
  }

  close() {
    super.close();
    this.capture.close();
  }
}

// One of the server's cameras.
export class CameraSource extends Source {
  #seq = "";
  #replaying = false;
  #asking;

  constructor(listener, name, image) {
    super(listener, 8);
    Object.assign(this, { name, image });
    this.#showPictures();
  }

  path() {
    this.#replaying = Boolean(this.#seq);
    const query = { camera: this.name, after: this.#seq, verbosity: `VERBOSITY_${this.verbosity}` };
    return `api/subscribe?${new URLSearchParams(query)}`;
  }

  take(event) {
    this.#seq = event.seq;
    const time = Date.parse(event.time) / 1000;
    if (event.type === "ready") this.skew = Date.now() / 1000 - time;
    // What is open when one joins still holds. What one has missed may not.
    const length = event.end - event.start || 0;
    this.listener.event(event, this.#replaying ? Date.now() / 1000 - this.skew - time - length : 0);
  }

  // A subscription's verbosity is fixed, so this takes a new one, which begins with what is open.
  setVerbosity(level) {
    this.verbosity = level;
    if (this.ready) this.#seq = "";
    if (this.socket) this.connect();
  }

  async ask(id, question, detail) {
    this.#asking?.abort();
    const { signal } = (this.#asking = new AbortController());
    const body = JSON.stringify({ camera: this.name, question, detail });
    const { text } = await fetch("api/describe", { method: "POST", body, signal })
      .then((response) => response.json())
      .catch(() => ({ text: "No connection." }));
    if (!signal.aborted && !this.closed) this.listener.event({ type: "answer", id, text, final: true }, 0);
  }

  async #showPictures() {
    const address = `api/frame?${new URLSearchParams({ camera: this.name })}`;
    while (!this.closed) {
      const response = document.hidden ? null : await fetch(address).catch(() => null);
      const jpeg = response?.ok && (await response.blob().catch(() => null));
      const old = this.image.src;
      if (jpeg) this.image.src = URL.createObjectURL(jpeg);
      if (!this.closed) this.image.hidden = !jpeg;
      await new Promise((wake) => setTimeout(wake, jpeg ? PICTURE_MS : RETRY_MS));
      if (jpeg) URL.revokeObjectURL(old);
    }
  }
}

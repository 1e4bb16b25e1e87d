// What every source of events has: a socket, which is opened again whenever it is lost, silent or behind.

import { ServerError, json, openSocket } from "../api.js";
import { now } from "../clock.js";

const RETRY_SECONDS = 1;
const LATE_SECONDS = 2.5; // Heartbeats come each second.
const LOST_SECONDS = 5;
const FATAL_CODES = ["INVALID_ARGUMENT", "NOT_FOUND", "PERMISSION_DENIED", "FAILED_PRECONDITION"];
export const LATE = { text: "Running late." };

// A subclass has:
//   path(), opened()  the socket's address, and what to do once it is open
//   take(event)       which gives it to the listener, with its age in seconds
//   momentOf(event)   when it began: a date, or seconds into a file
//   configure(options)
export class Source {
  ready = false;
  closed = false;
  #heard = 0;
  #checked = 0;
  #timer = setInterval(() => this.check(), 250);

  // `listener` is a session. `options` has the verbosity, and whether speech is written down.
  constructor(listener, options) {
    Object.assign(this, { listener, options });
  }

  // What keeps a connected source from being live, the worst first. Each is false, or has a text.
  // One that has a topic is a fault: it is spoken, and so is its `mended`.
  get troubles() {
    return [now() - this.#heard > LATE_SECONDS && LATE];
  }

  connect() {
    if (this.closed) return;
    this.#drop();
    const socket = (this.socket = openSocket(this.path()));
    this.#heard = now();
    socket.onopen = () => this.opened();
    socket.onclose = (closing) => this.dropped(closing);
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      this.#heard = now();
      this.ready ||= event.type === "ready";
      if (event.type === "error") this.#refused(new ServerError(event));
      else this.take(event);
    };
  }

  close() {
    this.closed = true;
    clearInterval(this.#timer);
    this.#drop();
  }

  opened() {}

  wake() {}

  // What a timeline knows an event by, if the source can tell it twice.
  keyOf() {}

  check() {
    // It takes two checks, since after a stall of this page the first can come before what has arrived.
    if (this.socket && this.#checked - this.#heard > LOST_SECONDS) this.lose();
    this.#checked = now();
  }

  dropped() {
    // A browser does not say why a socket was refused. A plain call finds out if it was the token.
    if (!this.ready) json("cameras").catch(() => {});
    this.lose();
  }

  lose(text = "Connection lost.", seconds = 0) {
    this.#drop();
    this.listener.lost(text);
    setTimeout(() => this.socket || this.connect(), 1000 * (seconds || RETRY_SECONDS));
  }

  #refused(error) {
    if (this.closed) return; // It was the token, and the page has been signed out.
    if (FATAL_CODES.includes(error.code)) this.listener.failed(error);
    else this.lose(error.retryAfter ? error.message : undefined, error.retryAfter);
  }

  #drop() {
    if (this.socket) {
      this.socket.onopen = this.socket.onclose = this.socket.onmessage = null;
      this.socket.close();
    }
    [this.socket, this.ready] = [null, false];
  }
}

// What a stream's config holds, whatever its media.
export function streamConfig({ verbosity, speech }) {
  return { name: "page", verbosity: `VERBOSITY_${verbosity}`, heartbeatSeconds: 1, speech: speech ? {} : undefined };
}

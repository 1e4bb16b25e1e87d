// The events and the picture of one of the server's cameras.

import { LivePicture } from "../picture.js";
import { Source } from "./source.js";

const PICTURE_SECONDS = 0.25;

export class CameraSource extends Source {
  #name;
  #seq;
  #isReplaying = false;
  #skew = 0; // How far this browser's clock is ahead of the server's, in milliseconds.

  // `after` is the cursor of the last event that the timeline has.
  constructor(listener, options, camera, after = "") {
    super(listener, options);
    [this.#name, this.#seq] = [camera.name, after];
    this.picture = Object.assign(new LivePicture(camera.name, PICTURE_SECONDS), { shapes: camera });
  }

  get troubles() {
    return [...super.troubles, this.picture.isMissing && { text: "No picture." }];
  }

  path() {
    this.#isReplaying = Boolean(this.#seq);
    const query = { camera: this.#name, after: this.#seq, verbosity: `VERBOSITY_${this.options.verbosity}` };
    return `subscribe?${new URLSearchParams(query)}`;
  }

  take(event) {
    if (event.seq > this.#seq) this.#seq = event.seq; // What is told again has its old cursor.
    if (event.type === "ready") this.#skew = Date.now() - Date.parse(event.time);
    // What is open when one joins still holds. What one has missed may not.
    const age = (Date.now() - this.momentOf(event)) / 1000 - (event.end - event.start || 0);
    this.listener.event(event, this.#isReplaying ? age : 0);
  }

  momentOf(event) {
    return Date.parse(event.time) + this.#skew;
  }

  // Ids are counted within a cursor's epoch.
  keyOf({ seq, id, code }) {
    return code ? `${seq} ${code}` : `${seq.split("-")[0]} ${id}`;
  }

  // A subscription's verbosity is fixed, so this takes a new one.
  configure(options) {
    const isNew = options.verbosity !== this.options.verbosity;
    this.options = options;
    if (isNew && this.ready) this.#seq = "";
    if (isNew && this.socket) this.connect();
  }

  close() {
    super.close();
    this.picture.close();
  }
}

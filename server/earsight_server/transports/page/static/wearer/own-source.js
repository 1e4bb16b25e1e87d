// The events of what this browser sees and hears, or plays.

import { now } from "../clock.js";
import { audioContext } from "./audio.js";
import { Capture, stillOf } from "./capture.js";
import { LATE, Source, streamConfig } from "./source.js";
import * as wire from "./wire.js";

const MAX_UNSENT_BYTES = 200_000;
const LATE_SECONDS = 3;
const MAX_LATE_SECONDS = 6; // After so long, a new connection is quicker than the backlog.
const LAST_EVENTS_SECONDS = 2.5; // A file's last moments are still on their way when it ends.

export class OwnSource extends Source {
  #key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  #capture;
  #origin; // When this connection's first packet was taken.
  #sent; // Seconds of media since then.
  #lateSince;
  #asked = {};
  #lookingFor; // The server forgets them with the connection.

  // `options` also has isOwnVoice(), for sound that is not to be written down.
  constructor(listener, options, input) {
    super(listener, options);
    this.input = input;
    this.#capture = new Capture(input, (...packet) => this.send(...packet));
  }

  get troubles() {
    return [...this.#capture.troubles, ...super.troubles, this.#lateSince !== null && LATE];
  }

  path() {
    [this.#origin, this.#sent, this.#lateSince] = [undefined, 0, null];
    return "watch";
  }

  opened() {
    const config = {
      ...streamConfig(this.options),
      mode: "MODE_LIVE",
      video: { codec: "VIDEO_CODEC_JPEG" },
      audio: { codec: "AUDIO_CODEC_PCM_S16LE", sampleRate: this.#capture.rate, channels: this.input.channels },
      resumeKey: this.#key,
      lookingFor: this.#lookingFor,
    };
    this.socket.send(JSON.stringify({ config }));
  }

  send(kind, time, data) {
    if (!this.ready || (kind === "video" && this.socket.bufferedAmount > MAX_UNSENT_BYTES)) return;
    this.#origin ??= time;
    this.#sent = time - this.#origin;
    this.socket.send(wire.packet(kind, time, data, kind === "audio" && this.input.hearsPage && this.options.isOwnVoice()));
  }

  take(event) {
    if (event.type === "heartbeat") this.#lateSince = this.#sent - event.position > LATE_SECONDS ? (this.#lateSince ?? now()) : null;
    if (now() - (this.#lateSince ?? Infinity) > MAX_LATE_SECONDS) return this.lose();
    if (event.wants_still) return this.#askWithStill(event.id);
    if ((event.type === "answer" && event.final) || event.code === "found") this.#lookingFor = event.looking_for;
    this.listener.event(event, now() - this.timeOf(event.end));
  }

  // When this much media had been taken.
  timeOf(seconds) {
    return (this.#origin ?? now()) + seconds;
  }

  momentOf(event) {
    return Date.now() - 1000 * (now() - this.timeOf(event.start));
  }

  configure(options) {
    const needsStream = options.speech !== this.options.speech;
    this.options = options;
    if (this.ready && !needsStream) this.socket.send(JSON.stringify({ verbosity: `VERBOSITY_${options.verbosity}` }));
    else if (this.socket) this.connect();
  }

  ask(id, question) {
    this.#asked = { id, question };
    this.socket.send(wire.ask(id, question, { offersStill: this.input.hasPicture }));
  }

  wake() {
    audioContext();
    this.input.wake();
  }

  close() {
    super.close();
    this.#capture.close();
    this.input.close();
  }

  #askWithStill(id) {
    if (this.#asked.id === id) this.socket.send(wire.ask(id, this.#asked.question, { still: stillOf(this.input) }));
  }
}

// A file, as it plays. It waits until its sound is being sent, so that none of it is missed.
export class PlayedSource extends OwnSource {
  #isHeld = true;
  #unended = now();

  send(kind, time, data) {
    if (this.#isHeld && this.ready && kind === "audio") {
      this.#isHeld = false;
      this.input.play();
    }
    this.input.mark();
    super.send(kind, time, data);
  }

  connect() {
    this.#hold();
    super.connect();
  }

  lose(...reason) {
    this.#hold();
    super.lose(...reason);
  }

  check() {
    if (this.#isHeld || !this.input.video.ended) this.#unended = now();
    if (this.input.isStuck) this.listener.unplayable();
    else if (now() - this.#unended > LAST_EVENTS_SECONDS) this.listener.ended("The file has ended.");
    else super.check();
  }

  momentOf(event) {
    return this.input.positionAt(this.timeOf(event.start));
  }

  #hold() {
    this.#isHeld ||= !this.input.video.paused;
    this.input.video.pause();
  }
}

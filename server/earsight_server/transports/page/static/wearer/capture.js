// Takes frames and sound from an input: this device's camera, or a file as it plays.

import { now } from "../clock.js";
import { audioContext, sampler } from "./audio.js";

const FRAME_SECONDS = 0.25;
const FRAME_SIDE = 640;
const MAX_FRAME_SHARE = 0.25; // Of this thread's time, so that a slow device drops frames and not sound.
const STILL_SIDE = 2048;
const MAX_DRIFT = 0.4;
const MAX_SILENT_SECONDS = 2;
const SUSPENDED = { topic: "audio", text: "The browser has stopped the sound. Touch the page.", mended: "The sound is back." };

const canvas = document.createElement("canvas");
const drawing = canvas.getContext("2d", { willReadFrequently: true }); // Or each frame waits for the GPU.

// At once: a browser makes a Blob only when it is idle, which on a busy device is seconds later.
function jpeg({ video, hasPicture }, side, quality) {
  const { videoWidth: width, videoHeight: height } = video;
  if (!hasPicture || !width || video.readyState < 2) return null;
  const scale = Math.min(1, side / Math.max(width, height));
  Object.assign(canvas, { width: Math.ceil(width * scale), height: Math.ceil(height * scale) });
  drawing.drawImage(video, 0, 0, canvas.width, canvas.height);
  const text = atob(canvas.toDataURL("image/jpeg", quality).split(",")[1]);
  return new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
}

// Sharper than a frame, so that print can be read. Null if there is no picture.
export const stillOf = (input) => jpeg(input, STILL_SIDE, 0.9);

export class Capture {
  rate = audioContext().sampleRate;
  #input;
  #send;
  #node;
  #heard = -Infinity;
  #lastSamples = now();
  #frameDue = 0;
  // Frames go by two clocks. A hidden tab slows this one, and a locked phone stops the audio's.
  #timer = setInterval(() => this.#takeFrame(), 500 * FRAME_SECONDS);

  // `send` takes a packet's kind, time and data.
  constructor(input, send) {
    [this.#input, this.#send] = [input, send];
    sampler(input.channels, (samples, age) => this.#takeSound(samples, now() - age)).then((node) => {
      this.#node = node;
      if (this.#send) input.connect(node);
      else node.close();
    });
  }

  get troubles() {
    return [now() - this.#lastSamples > MAX_SILENT_SECONDS && SUSPENDED, ...this.#input.troubles];
  }

  close() {
    this.#send = null;
    clearInterval(this.#timer);
    this.#node?.close();
  }

  #takeSound(samples, time) {
    this.#lastSamples = now();
    const seconds = samples.length / this.#input.channels / this.rate;
    this.#heard = Math.abs(time - this.#heard) > MAX_DRIFT ? time : this.#heard + seconds;
    this.#send("audio", this.#heard, samples);
    this.#takeFrame();
  }

  #takeFrame() {
    const time = now();
    if (time < this.#frameDue) return;
    const frame = jpeg(this.#input, FRAME_SIDE, 0.7);
    this.#frameDue = Math.max(this.#frameDue + FRAME_SECONDS, time + (now() - time) / MAX_FRAME_SHARE);
    if (frame) this.#send("video", time, frame);
  }
}

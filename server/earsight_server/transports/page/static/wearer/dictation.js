// Records one spoken question, from a press until a pause or a second press, and has it written down.

import { json } from "../api.js";
import { audioContext, sampler, tone } from "./audio.js";
import { closeStream, openStream } from "./devices.js";
import { Utterance } from "./utterance.js";
import * as wire from "./wire.js";

const TONE_SECONDS = 0.12;
const [BEGIN_HERTZ, END_HERTZ] = [520, 390];
const MAX_SECONDS = 30; // Even if no sound comes, or the page keeps talking.

function cued() {
  tone(BEGIN_HERTZ, TONE_SECONDS);
  return new Utterance();
}

export class Dictation {
  #finish = null;
  #voice;

  constructor(voice) {
    this.#voice = voice;
  }

  get isListening() {
    return Boolean(this.#finish);
  }

  finish() {
    this.#finish?.();
  }

  // Gives the words, which are empty if there were none. `shared` is a microphone that is open
  // already: a phone mutes one stream to give another. `onChange` is told whether it is listening.
  async take(shared, onChange) {
    const finished = new Promise((finish) => (this.#finish = finish));
    const timer = setTimeout(this.#finish, 1000 * MAX_SECONDS);
    let [stream, node, sound, utterance] = [shared, null, null, null];
    onChange(true);
    try {
      stream ??= await openStream({ audio: true });
      node = await sampler(1, (samples) => {
        // What the page says is no question, and half of a question would be another.
        if (this.#voice.isHeard) utterance = null;
        else if (!utterance) utterance = cued();
        else if (utterance.add(samples)) this.finish();
      });
      (sound = audioContext().createMediaStreamSource(stream)).connect(node);
      await finished;
      tone(END_HERTZ, TONE_SECONDS);
    } finally {
      this.#finish = null;
      clearTimeout(timer);
      sound?.disconnect();
      node?.close();
      if (stream && !shared) closeStream(stream);
      onChange(false);
    }
    if (!utterance?.pieces.length) return "";
    return (await json("transcribe", { body: wire.transcribeRequest(utterance.pieces, audioContext().sampleRate) })).text ?? "";
  }
}

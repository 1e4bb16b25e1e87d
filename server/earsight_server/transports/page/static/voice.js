// Says an announcer's lines one at a time, by the browser's voice or through a screen reader's live regions.

import { Announcer } from "./announcer.js";
import { now } from "./clock.js";

const LETTERS_A_SECOND = 15;
const READER_DELAY_SECONDS = 0.7; // Before a screen reader begins.
const VOICE_DELAY_SECONDS = 3;
const KEPT_LINES = 3;
const RINGING_SECONDS = 0.5; // For a voice to die away in a room.

export class Voice {
  announcer = new Announcer();
  aloud = true;
  #saying = null;
  #ended = -Infinity;
  #timer;

  constructor(polite, urgent) {
    Object.assign(this, { polite, urgent });
  }

  // Whether a microphone may be hearing it.
  get isHeard() {
    return Boolean(this.#saying) || now() - this.#ended < RINGING_SECONDS;
  }

  // Call it whenever the announcer has been told something.
  update() {
    const isOver = now() >= this.#saying?.until;
    if (isOver || this.announcer.mustStop()) this.#end(isOver);
    if (!this.#saying && (this.#saying = this.announcer.begin(now()))) this.#begin(this.#saying);
    clearTimeout(this.#timer);
    if (this.#saying) this.#timer = setTimeout(() => this.update(), 1000 * (this.#saying.until - now()));
  }

  setAloud(aloud) {
    this.aloud = aloud;
    this.#end(false);
    this.update();
  }

  // Forgets all that was waiting, and all that has been said.
  reset() {
    this.#end(false);
    this.announcer = new Announcer();
  }

  #begin(line) {
    // A voice that is not local would send the words to its maker.
    const voices = window.speechSynthesis?.getVoices() ?? [];
    const voice = voices.find((each) => each.localService && each.lang.startsWith("en"));
    if (this.aloud && voice) this.#speak(line, voice);
    else this.#write(line);
  }

  #end(whole) {
    if (!this.#saying) return;
    [this.#saying, this.#ended] = [null, now()];
    this.announcer.end(now(), whole);
    window.speechSynthesis?.cancel();
  }

  #speak(line, voice) {
    const utterance = Object.assign(new SpeechSynthesisUtterance(line.text), { voice, rate: 1.15 });
    utterance.onend = () => {
      line.until = now();
      this.update();
    };
    utterance.onerror = () => {
      if (this.#saying === line) this.#write(line);
      this.update();
    };
    // Some voices never say that they have ended.
    line.until = now() + VOICE_DELAY_SECONDS + (2 * line.text.length) / LETTERS_A_SECOND;
    speechSynthesis.speak(utterance);
  }

  // A screen reader does not say when it has finished, so a line is given as long as it takes to say.
  #write(line) {
    line.until = now() + READER_DELAY_SECONDS + line.text.length / LETTERS_A_SECOND;
    const paragraph = Object.assign(document.createElement("p"), { textContent: line.text, until: line.until });
    if (line.isUrgent) {
      // A danger does not wait for a fault to be read, but goes in front of it.
      for (const old of [...this.urgent.children]) {
        if (old.until <= now()) old.remove();
        else setTimeout(() => old.remove(), 1000 * (old.until - now()));
      }
      this.urgent.prepend(paragraph);
    } else {
      this.polite.append(paragraph);
      this.polite.children[this.polite.children.length - KEPT_LINES - 1]?.remove();
    }
  }
}

window.speechSynthesis?.getVoices(); // They load on the first call.

// Says one line at a time, by the browser's voice or through a screen reader's live regions.

import { now } from "./capture.js";

export const Rank = { DANGER: 0, FAULT: 1, ANSWER: 2, SOUND: 3, CAPTION: 4 };
const FRESH_SECONDS = 4;
const ECHO_SECONDS = 2.5;
const LETTERS_A_SECOND = 15;
const KEPT_LINES = 3;

export class Voice {
  aloud = true;
  #waiting = new Map();
  #saying = null;
  #voiced = -Infinity;

  constructor(polite, urgent) {
    Object.assign(this, { polite, urgent });
  }

  // Whether the microphone may have been hearing this voice, `age` seconds ago.
  wasSpeaking(age) {
    return Boolean(this.#saying) || now() - age - this.#voiced < ECHO_SECONDS;
  }

  // A line takes the place of a waiting one on its topic. Without an age, it never goes stale.
  say(rank, text, topic, age = -Infinity) {
    if (age > FRESH_SECONDS) return;
    this.#waiting.set(topic, { rank, text, topic, expires: now() - age + FRESH_SECONDS });
    const cut = this.#saying;
    if (cut && rank < cut.rank && rank <= Rank.ANSWER) {
      if (cut.rank === Rank.FAULT && !this.#waiting.has(cut.topic)) this.#waiting.set(cut.topic, cut);
      this.#stop();
    }
    this.#next();
  }

  forget(topic) {
    this.#waiting.delete(topic);
    if (topic === "answer" && this.#saying?.topic === topic) this.#stop();
  }

  silence() {
    this.#waiting.clear();
    this.#stop();
  }

  #stop() {
    if (this.#saying) this.#voiced = now();
    this.#saying = null;
    window.speechSynthesis?.cancel();
  }

  #next() {
    while (!this.#saying && this.#waiting.size) {
      const [line] = [...this.#waiting.values()].sort((a, b) => a.rank - b.rank);
      this.#waiting.delete(line.topic);
      if (now() > line.expires) continue;
      // A voice that is not local would send the words to its maker.
      const voices = window.speechSynthesis?.getVoices() ?? [];
      const voice = voices.find((each) => each.localService && each.lang.startsWith("en"));
      if (this.aloud && voice) this.#speak(line, voice);
      else this.#announce(line);
    }
  }

  #speak(line, voice) {
    const utterance = Object.assign(new SpeechSynthesisUtterance(line.text), { voice, rate: 1.15 });
    const ended = () => {
      if (this.#saying !== line) return;
      this.#stop();
      this.#next();
    };
    utterance.onend = ended;
    utterance.onerror = () => {
      if (this.#saying === line) this.#announce(line);
      ended();
    };
    setTimeout(ended, 3000 + (2000 * line.text.length) / LETTERS_A_SECOND); // Some never say that they have.
    this.#saying = line;
    speechSynthesis.speak(utterance);
  }

  #announce(line) {
    const region = line.rank <= Rank.FAULT ? this.urgent : this.polite;
    if (region === this.urgent) region.replaceChildren();
    region.append(Object.assign(document.createElement("p"), { textContent: line.text }));
    while (region.children.length > KEPT_LINES) region.firstChild.remove();
    this.#voiced = now() + line.text.length / LETTERS_A_SECOND;
  }
}

window.speechSynthesis?.getVoices(); // They load on the first call.

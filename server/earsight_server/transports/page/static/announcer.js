// Decides what is said next, and what is never said. Plain policy: every time is passed in.
// The client's announcer.py has the same rules, and tests/unit/speaking_scenarios.toml holds both to them.

import { Rank, kindOf } from "./kinds.js";

export const FRESH_SECONDS = 4; // From when a thing was seen or heard to when the words for it may begin.
const REMIND_SECONDS = 30;
const REMEMBERED_CAPTIONS = 256;
const ECHO_SECONDS = 2.5; // How long a sound model can go on hearing a voice.
const OUTLASTING_SECONDS = 6; // Speech that is still open this long after our own is someone else's.
const VOICE_LABEL = /speech|speak|convers|narrat|babbl|whisper|shout/i;
const MOUTH_LABEL = /cough|sneez|laugh|yawn|breath|sigh|gasp|throat|hiccup/i; // A voice can pass for these.
const WORD = /[\p{L}\p{N}_]+/gu;
const ARTICLES = ["a", "an", "the"];
const STEM_LETTERS = 5;

// Alike for captions that differ only in articles and word endings.
function gist(text) {
  const words = (text.toLowerCase().match(WORD) ?? []).filter((word) => !ARTICLES.includes(word));
  return words.map((word) => word.slice(0, STEM_LETTERS)).join(" ");
}

// A queue of lines to speak, by rank. It drops what is stale, repeated or its own echo.
export class Announcer {
  hearsItself = true; // False for a file, or a camera elsewhere.
  #waiting = new Map(); // By topic: a newer line takes the place of a waiting one.
  #saying = null;
  #lastEnded = -Infinity;
  #captions = [];
  #echoes = new Map();
  #reminded = new Map(); // When each fault that stands was last queued.
  #question = 0;
  #answerSaid = "";
  #connection = 0; // Each counts its ids from the start.
  #listening = false;
  #transcribing = false;
  #utterances = new Set(); // Those that are open.

  // `origin` is the time at which the event's stream began.
  add(event, origin) {
    const kind = kindOf(event);
    if (kind?.rank === Rank.FAULT) this.fault(`status ${event.topic}`, event[kind.words]);
    else if (kind?.rank === Rank.ANSWER) this.#addAnswer(event);
    // The wearer has heard it, so it is never said.
    else if (event.type === "speech") this.#utterances[event.final ? "delete" : "add"](event.id);
    else if (kind?.rank === undefined || !kind.isSpan) return;
    else if (event.final) this.#close(event, kind, origin + event.end);
    else this.#open(event, kind, origin + event.end);
  }

  // Whether a sound that has been added is taken for this voice.
  isEcho(event) {
    return Boolean(kindOf(event)?.isSpan) && this.#echoes.has(event.id);
  }

  // A word from the page itself, which is no cause for an alert.
  notice(text, now) {
    this.#queue(Rank.SOUND, text, "notice", now + FRESH_SECONDS);
  }

  // It is said however long it has to wait, unless it has been mended by then.
  fault(topic, text) {
    this.#waiting.delete("caption");
    this.#queue(Rank.FAULT, text, topic);
  }

  // Call it for as long as a fault stands. It is said at once, and then now and again.
  remind(topic, text, now) {
    if (now - (this.#reminded.get(topic) ?? -Infinity) < REMIND_SECONDS) return;
    this.#reminded.set(topic, now);
    this.fault(topic, text);
  }

  // It is said only if the fault stood.
  mended(topic, text) {
    if (this.#reminded.delete(topic)) this.fault(topic, text);
  }

  asked(number) {
    [this.#question, this.#answerSaid] = [number, ""];
    this.#waiting.delete("answer");
  }

  // While the wearer asks aloud, sounds and captions wait, and that voice is no news.
  listen(on, now) {
    [this.#listening, this.#lastEnded] = [on, now];
  }

  // While words are written down, a voice is not announced: that would hide what it says.
  transcribing(on) {
    this.#transcribing = on;
  }

  // What is left of an answer would be stale, and what was open will never be closed.
  disconnected() {
    this.asked(0);
    this.#echoes.clear();
    this.#utterances.clear();
    this.#connection++;
  }

  // Whether the line that is being said is to be cut off. Only a danger is never.
  mustStop() {
    const saying = this.#saying;
    if (!saying) return false;
    if (saying.rank === Rank.ANSWER && saying.id !== this.#question) return true;
    if (this.#listening && saying.rank > Rank.ANSWER) return true;
    const best = this.#best()?.rank;
    return best < saying.rank && best <= Rank.ANSWER;
  }

  // The next line to say, if there is one.
  begin(now) {
    if (this.#echoes.size && !this.#listening && now - this.#lastEnded > OUTLASTING_SECONDS) {
      const [id, text] = [...this.#echoes].at(-1);
      this.#echoes.delete(id);
      this.#queue(Rank.SOUND, text, "voice", now + FRESH_SECONDS);
    }
    for (const { topic, expires } of this.#waiting.values()) if (now > expires) this.#waiting.delete(topic);
    for (const held of this.#waiting.values()) {
      if (this.#isHeld(held)) held.expires = Math.max(held.expires, now + FRESH_SECONDS);
    }
    const line = (this.#saying = this.#best());
    if (!line) return null;
    this.#waiting.delete(line.topic);
    if (line.rank === Rank.CAPTION) this.#captions = [...this.#captions, gist(line.text)].slice(-REMEMBERED_CAPTIONS);
    else if (line.rank === Rank.ANSWER) this.#answerSaid += line.text;
    return { text: line.text.trim(), isUrgent: line.rank <= Rank.FAULT };
  }

  // A danger or a fault that was cut off is said again.
  end(now, whole) {
    const line = this.#saying;
    [this.#saying, this.#lastEnded] = [null, now];
    if (line && !whole && line.rank <= Rank.FAULT && !this.#waiting.has(line.topic)) this.#waiting.set(line.topic, line);
  }

  // A caption does not talk over anyone. A line that is held does not go stale.
  #isHeld({ rank }) {
    return this.#listening ? rank > Rank.ANSWER : rank === Rank.CAPTION && this.#utterances.size > 0;
  }

  #open(event, kind, when) {
    const [words, expires] = [event[kind.words], when + FRESH_SECONDS];
    if (kind.rank === Rank.CAPTION) {
      this.#waiting.delete("caption");
      if (!this.#captions.includes(gist(words))) this.#queue(Rank.CAPTION, words, "caption", expires, event.id);
      return;
    }
    const text = (kind.spoken ?? "{}").replace("{}", () => words.split(",")[0]); // Some labels list synonyms.
    const mayBeEcho = this.#listening || (this.hearsItself && (this.#saying || when - this.#lastEnded < ECHO_SECONDS));
    const isVoice = event.type === "sound" && VOICE_LABEL.test(words);
    // A danger cannot go stale while it goes on.
    if (kind.rank === Rank.DANGER) this.#queue(Rank.DANGER, text, this.#topic(event, kind));
    else if (isVoice && this.#transcribing) return;
    else if (mayBeEcho && (isVoice || (event.type === "sound" && MOUTH_LABEL.test(words)))) this.#echoes.set(event.id, text);
    else this.#queue(Rank.SOUND, text, this.#topic(event, kind), expires);
  }

  #close(event, kind, when) {
    this.#echoes.delete(event.id);
    // A closing says that the view has moved on, or was never new.
    if (this.#waiting.get("caption")?.id === event.id) this.#waiting.delete("caption");
    const line = this.#waiting.get(this.#topic(event, kind));
    if (line?.rank === Rank.DANGER) line.expires = when + FRESH_SECONDS;
  }

  // A voice needs whole sentences.
  #addAnswer(answer) {
    const text = answer.final ? answer.text : (answer.text.match(/^.*[.!?](?=\s|$)/s)?.[0] ?? "");
    const unsaid = text.slice(this.#answerSaid.length);
    if (answer.id === this.#question && unsaid.match(WORD)) this.#queue(Rank.ANSWER, unsaid, "answer", Infinity, answer.id);
  }

  #best() {
    return [...this.#waiting.values()].filter((line) => !this.#isHeld(line)).sort((a, b) => a.rank - b.rank)[0];
  }

  #topic(event, kind) {
    return kind.latestOnly ? event.type : `span ${this.#connection} ${event.id}`;
  }

  #queue(rank, text, topic, expires = Infinity, id = 0) {
    this.#waiting.set(topic, { rank, text, topic, expires, id });
  }
}

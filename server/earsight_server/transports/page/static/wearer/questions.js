// Holds the one question that is open, and sees that it gets an answer or a reason.

import { json, plain } from "../api.js";
import { byId, setText } from "../dom.js";

export class Questions {
  #voice;
  #id = 0;
  #open = null;

  constructor(voice) {
    this.#voice = voice;
  }

  // `send(id, signal)` asks it, and may give a promise of the whole answer. `keep(asked, answer)` is called at the end.
  async ask(question, send, keep) {
    const { id, stop } = this.#begin(question || "Describe now.", keep);
    setText(byId("answer"), "Looking…");
    const reply = await Promise.resolve(send(id, stop.signal)).catch((error) => ({ text: error.message }));
    if (reply) this.take({ type: "answer", id, text: reply.text ?? "", final: true });
  }

  // Words of the page's own. They are spoken as an answer is, so that a danger or a question cuts them off.
  reply(text, question = "") {
    this.take({ type: "answer", id: this.#begin(question).id, text, final: true });
  }

  take(answer) {
    const open = this.#open;
    if (answer.id !== open?.id) return;
    // Print that was read is given as it is.
    const text = (answer.outcome === "answered" ? answer.text : plain(answer.text)) || (answer.final ? "No answer." : "Looking…");
    setText(byId("answer"), text);
    if (answer.text || answer.final) this.#voice.announcer.add({ ...answer, text }, 0);
    this.#voice.update();
    if (!answer.final) return;
    this.#open = null;
    open.keep?.(open.question, text);
  }

  // The stream that would have answered has gone.
  abandon(cause) {
    const open = this.#open;
    if (!open) return;
    this.reply(`No answer. ${cause}`, open.question);
    open.keep?.(open.question, `No answer. ${cause}`);
  }

  clear() {
    this.#begin("");
    this.#open = null;
    setText(byId("answer"), "");
  }

  #begin(question, keep) {
    this.#open?.stop.abort();
    this.#voice.announcer.asked(++this.#id);
    this.#voice.update();
    setText(byId("asked"), question);
    return (this.#open = { id: this.#id, question, keep, stop: new AbortController() });
  }
}

export const describe = (body, signal) => json("describe", { body, signal });

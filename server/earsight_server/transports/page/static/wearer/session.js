// One run, from Start to Stop. It gives a source's events to the voice and the views, and keeps the state true.

import { FRESH_SECONDS } from "../announcer.js";
import { now } from "../clock.js";
import { byId, showState } from "../dom.js";
import { kindOf } from "../kinds.js";

const CHECK_MS = 250;
const BACKLOG_SECONDS = 0.3;

export class Session {
  source = null; // Until its devices have opened.
  #loss = "";
  #isFlowing = false; // Whether this connection has shown that its events are current.
  #faults = [];
  #silentUntil = 0;
  #timer = setInterval(() => this.#check(), CHECK_MS);

  // `parts` has the voice, the view of now, the timeline and the questions, and for the source's end:
  // ended(text, recap), failed(error) and unplayable().
  constructor(parts) {
    Object.assign(this, parts);
    this.view.reset("Starting.");
    this.#check();
  }

  begin(source) {
    this.source = source;
    source.connect();
  }

  event(event, age) {
    if (event.type === "ready") this.#connected();
    else if (event.type === "heartbeat") this.#isFlowing = true;
    else if (event.type === "answer") this.questions.take(event);
    else if (kindOf(event)) this.#tell(event, age);
    if (age > FRESH_SECONDS) this.#silentUntil = now() + BACKLOG_SECONDS; // An old danger's closing may be just behind it.
    this.#check();
  }

  lost(text) {
    this.#loss = text;
    this.#interrupt(text);
    this.view.interrupt(text, false);
    this.voice.announcer.remind("connection", text, now());
    this.#check();
  }

  // A danger or a fault that is waiting is still said.
  end(text, isFault) {
    clearInterval(this.#timer);
    this.source?.close();
    this.timeline.seq = ""; // The next run begins at the present.
    this.#interrupt(text);
    this.view.reset(text);
    showState(byId("state"), text, isFault);
    this.voice.announcer.fault("connection", text);
    this.voice.update();
  }

  #connected() {
    // Without a loss, it was the options that needed a new connection.
    if (!this.#loss) this.#forgetStream("The options were changed.");
    [this.#loss, this.#isFlowing] = ["", false];
    this.voice.announcer.mended("connection", "Connected.");
    this.view.interrupt("Watching.", true);
    this.timeline.resume();
  }

  #interrupt(cause) {
    this.#forgetStream(cause);
    this.timeline.interrupt(cause);
  }

  #forgetStream(cause) {
    this.voice.announcer.disconnected();
    this.questions.abandon(cause);
  }

  #tell(event, age) {
    const { announcer } = this.voice;
    if (this.view.standing.isNews(event)) announcer.add(event, now() - age - event.end);
    if (announcer.isEcho(event)) return;
    this.view.add(event);
    this.timeline.add(event, this.source.momentOf(event), this.source.keyOf(event));
  }

  #check() {
    const { announcer } = this.voice;
    const troubles = this.source?.ready ? this.source.troubles.filter(Boolean) : [];
    if (this.source?.ready) {
      const faults = troubles.filter((each) => each.topic);
      for (const { topic, text } of faults) announcer.remind(topic, text, now());
      for (const { topic, mended } of this.#faults) if (!faults.some((each) => each.topic === topic)) announcer.mended(topic, mended);
      this.#faults = faults;
    }
    const fault = this.#loss || this.#faults.map((each) => each.text).join(" ") || this.view.standing.stoppage;
    const working = this.source?.ready && this.#isFlowing ? (troubles[0]?.text ?? "Live.") : "Starting.";
    showState(byId("state"), fault || working, Boolean(fault));
    this.view.show();
    if (now() >= this.#silentUntil) this.voice.update();
  }
}

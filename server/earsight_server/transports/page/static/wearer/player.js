// A file in the browser's player, as an input to a capture. It outlasts the streams that are made of it.

import { now, sleep } from "../clock.js";
import { audioContext, canListen } from "./audio.js";
import { closeStream } from "./devices.js";
import { inspect } from "./mp4.js";

const LOADING_SECONDS = 5;
const WAITING_SECONDS = 2;
const STUCK_SECONDS = 5;
const MAX_DRIFT = 0.5;
const MAX_MARKS = 6000; // Some minutes' worth, which no event comes later than.
const UNHEARD = { topic: "unheard", text: "The file's sound is not heard. Touch the page.", mended: "The sound is back." };

export class Player {
  hearsPage = false;
  channels = 2;
  isPlayable = false; // If it is not, its `bytes` go to the server.
  bytes;
  // The sound is taken from a second player, which nobody hears, so that muting the first loses nothing.
  #twin = new Audio();
  #sound;
  #isRefused = false; // Whether the browser wants a tap before the twin may play.
  #marks = null; // While it is captured. Each is a time, and where the player was then.
  #moved;

  constructor(video, file) {
    this.video = video;
    this.loaded = this.#load(file);
    for (const name of ["playing", "pause", "seeked", "ratechange"]) video.addEventListener(name, () => this.wake());
  }

  get hasPicture() {
    return this.video.videoWidth > 0;
  }

  get isStuck() {
    return Boolean(this.video.error) || this.#stillSeconds > STUCK_SECONDS;
  }

  get troubles() {
    const { paused, ended } = this.video;
    return [
      paused && { text: ended ? "Finishing." : "Paused." },
      this.#stillSeconds > WAITING_SECONDS && { text: "Waiting for the file." },
      this.#isRefused && UNHEARD,
    ];
  }

  get #stillSeconds() {
    return this.#marks?.length ? this.#marks.at(-1)[0] - this.#moved : 0;
  }

  // Call it as each packet is taken.
  mark() {
    const { currentTime, paused } = this.video;
    if (!this.#marks) return;
    if (paused || currentTime !== this.#marks.at(-1)?.[1]) this.#moved = now();
    if (this.#marks.push([now(), currentTime]) > MAX_MARKS) this.#marks.shift();
    if (!this.#twin.seeking && !this.#isRefused) this.#keepUp();
  }

  positionAt(time) {
    return (this.#marks?.findLast(([then]) => then <= time) ?? this.#marks?.[0])?.[1] ?? this.video.currentTime;
  }

  connect(node) {
    this.#marks = [];
    (this.#sound ??= audioContext().createMediaElementSource(this.#twin)).connect(node);
    this.wake();
  }

  play() {
    this.video.play().catch(() => {}); // Where that needs a tap, it stays paused, and says so.
  }

  // Has the twin do as the player does.
  wake() {
    const [{ paused, ended, playbackRate }, twin] = [this.video, this.#twin];
    this.#isRefused &&= !paused;
    if (ended) return; // The twin may have a little still to play.
    if (paused || !this.#marks) return twin.pause();
    twin.playbackRate = playbackRate;
    this.#keepUp();
    if (twin.ended) return;
    twin.play().then(() => (this.#isRefused = false), (error) => (this.#isRefused = error.name === "NotAllowedError"));
  }

  // Ends one stream. The file can still be played, and asked about.
  close() {
    this.#marks = null;
    this.#sound?.disconnect();
    this.video.pause();
    this.#twin.pause();
  }

  discard() {
    this.close();
    URL.revokeObjectURL(this.video.src);
    this.video.remove();
  }

  #keepUp() {
    const { currentTime, playbackRate } = this.video;
    if (Math.abs(this.#twin.currentTime - currentTime) > MAX_DRIFT * playbackRate) this.#twin.currentTime = currentTime;
  }

  async #load(file) {
    const { video } = this;
    const loading = new Promise((done) => (video.onloadeddata = video.onerror = done));
    video.preload = this.#twin.preload = "auto";
    video.src = this.#twin.src = URL.createObjectURL(file);
    video.load();
    const [{ bytes, isCut, tracks }] = await Promise.all([inspect(file), Promise.race([loading, sleep(LOADING_SECONDS)])]);
    // A player passes over a track that it cannot decode, without a word. It can decode any of WebM's.
    const lacksPicture = (tracks?.includes("vide") ?? file.type.startsWith("video/")) && !this.hasPicture;
    const copy = video.readyState >= 2 && video.captureStream?.();
    const lacksSound = copy && !copy.getAudioTracks().length && (tracks?.includes("soun") ?? file.type !== "video/webm");
    if (copy) closeStream(copy);
    this.bytes = bytes;
    this.isPlayable = canListen && video.readyState > 0 && !(video.error || isCut || lacksPicture || lacksSound);
    video.controls = !video.error;
    video.hidden = Boolean(video.error);
  }
}

// Takes frames and sound from this device's camera, or from a file as it plays.

const FRAME_SECONDS = 0.25;
const FRAME_SIDE = 640;
const STILL_SIDE = 2048;
const MAX_DRIFT = 0.4;

export const now = () => performance.now() / 1000;

async function openDevices() {
  if (!navigator.mediaDevices) throw new Error("A browser gives its camera only to localhost or HTTPS.");
  // A browser's own clean-up removes the very sounds that are listened for.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const video = { facingMode: "environment", width: { ideal: 1920 } };
  for (const wanted of [{ video, audio }, { video }, { audio }]) {
    const stream = await navigator.mediaDevices.getUserMedia(wanted).catch(() => null);
    if (stream) return stream;
  }
  throw new Error("No camera or microphone could be opened. Check the browser's permission.");
}

export class Capture {
  onPacket = () => {};
  #context = new AudioContext();
  #stream;

  // The element is this capture's own: one cannot be joined to a second audio context.
  constructor(video) {
    this.video = video;
  }

  get rate() {
    return this.#context.sampleRate;
  }

  // What a device lacks, or has lost.
  get missing() {
    const works = (kind) => (track) => track.kind === kind && track.readyState === "live" && !track.muted;
    const senses = Object.entries(this.#stream ? { video: "camera", audio: "microphone" } : {});
    return senses.filter(([kind]) => !this.#stream.getTracks().some(works(kind))).map(([, name]) => name);
  }

  async open(file) {
    const { video } = this;
    const context = this.#context;
    await context.audioWorklet.addModule("microphone.js");
    this.#stream = file ? undefined : await openDevices();
    this.channels = this.#stream?.getAudioTracks()[0]?.getSettings().channelCount === 1 ? 1 : 2;
    const node = new AudioWorkletNode(context, "microphone", { channelCount: this.channels, channelCountMode: "explicit" });
    if (file) {
      video.src = URL.createObjectURL(file);
      video.controls = true;
      const sound = context.createMediaElementSource(video);
      sound.connect(node);
      sound.connect(context.destination);
    } else {
      video.srcObject = this.#stream;
      video.muted = true;
      if (this.#stream.getAudioTracks().length) context.createMediaStreamSource(this.#stream).connect(node);
    }
    node.connect(context.destination);
    await video.play().catch(() => {
      throw new Error("This browser cannot play that file. `earsight watch` reads more kinds.");
    });
    // The audio thread is the clock for frames too, since a hidden tab's timers are slowed.
    let heard = -Infinity;
    let frameDue = 0;
    node.port.onmessage = async ({ data }) => {
      const time = now();
      heard = Math.abs(time - heard) > MAX_DRIFT ? time : heard + data.length / this.channels / this.rate;
      this.onPacket("audio", heard, data);
      if (time < frameDue) return;
      frameDue = Math.max(frameDue, time - FRAME_SECONDS) + FRAME_SECONDS;
      const frame = await this.#jpeg(FRAME_SIDE, 0.7);
      if (frame) this.onPacket("video", time, frame);
    };
  }

  still() {
    return this.#jpeg(STILL_SIDE, 0.9);
  }

  close() {
    this.onPacket = () => {};
    this.#stream?.getTracks().forEach((track) => track.stop());
    this.video.pause();
    URL.revokeObjectURL(this.video.src);
    if (this.#context.state !== "closed") this.#context.close();
  }

  async #jpeg(side, quality) {
    const { videoWidth: width, videoHeight: height } = this.video;
    if (!width || this.video.readyState < 2 || this.missing.includes("camera")) return null;
    const scale = Math.min(1, side / Math.max(width, height));
    const canvas = new OffscreenCanvas(Math.ceil(width * scale), Math.ceil(height * scale));
    canvas.getContext("2d").drawImage(this.video, 0, 0, canvas.width, canvas.height);
    return canvas.convertToBlob({ type: "image/jpeg", quality });
  }
}

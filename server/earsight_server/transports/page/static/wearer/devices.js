// This device's camera and microphone, as an input to a capture.

import { audioContext } from "./audio.js";

// A browser's own clean-up removes the very sounds that are listened for.
const AUDIO = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const VIDEO = { facingMode: "environment", width: { ideal: 1920 } };

// The first of the constraints that can be met.
export async function openStream(...choices) {
  if (!navigator.mediaDevices) throw new Error("A browser gives its camera and microphone only to localhost or HTTPS.");
  for (const wanted of choices) {
    const stream = await navigator.mediaDevices.getUserMedia(wanted).catch(() => null);
    if (stream) return stream;
  }
  const names = choices[0].video ? "camera or microphone" : "microphone";
  throw new Error(`No ${names} could be opened. Check the browser's permission.`);
}

export const closeStream = (stream) => stream.getTracks().forEach((track) => track.stop());

export class Devices {
  hearsPage = true;

  static async open(newVideo) {
    const stream = await openStream({ video: VIDEO, audio: AUDIO }, { video: VIDEO }, { audio: AUDIO });
    return new Devices(newVideo(), stream);
  }

  constructor(video, stream) {
    Object.assign(this, { video, stream });
    Object.assign(video, { srcObject: stream, muted: true });
    this.channels = stream.getAudioTracks()[0]?.getSettings().channelCount === 1 ? 1 : 2;
    this.wake();
  }

  get hasPicture() {
    return this.#works("video") && !this.video.paused;
  }

  get hasSound() {
    return this.#works("audio");
  }

  get troubles() {
    return [
      !this.hasPicture && { topic: "camera", text: "No camera.", mended: "The camera is back." },
      !this.hasSound && { topic: "microphone", text: "No microphone.", mended: "The microphone is back." },
    ];
  }

  connect(node) {
    if (!this.stream.getAudioTracks().length) return;
    this.sound = audioContext().createMediaStreamSource(this.stream);
    this.sound.connect(node);
  }

  // A phone pauses the picture when its screen is locked.
  wake() {
    this.video.play().catch(() => {});
  }

  close() {
    this.sound?.disconnect();
    closeStream(this.stream);
    this.video.remove();
  }

  #works(kind) {
    return this.stream.getTracks().some((track) => track.kind === kind && track.readyState === "live" && !track.muted);
  }
}

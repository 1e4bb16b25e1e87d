// The three things that can be watched. Each has a timeline, opens a source, and is asked questions its own way.

import { byId, element } from "../dom.js";
import { CameraSource } from "./camera-source.js";
import { stillOf } from "./capture.js";
import { Devices } from "./devices.js";
import { OwnSource, PlayedSource } from "./own-source.js";
import { Player } from "./player.js";
import { describe } from "./questions.js";
import { Timeline } from "./timeline.js";
import { UploadedSource } from "./uploaded-source.js";
import * as wire from "./wire.js";

function newVideo() {
  return byId("screen").appendChild(element("video", { playsInline: true, ariaLabel: "The picture" }));
}

function askStream(source, id, question) {
  if (!source?.ready) throw new Error(source ? "No connection." : "Press Start first.");
  source.ask(id, question);
}

export class DeviceChoice {
  hearsPage = true;
  timeline = new Timeline("this device", { key: ":device" });

  async open(listener, options) {
    return new OwnSource(listener, options, await Devices.open(newVideo));
  }

  async ask(source, question, id) {
    askStream(source, id, question);
  }

  moment = () => Date.now();

  discard() {}
}

export class CameraChoice {
  hearsPage = false;

  constructor(camera) {
    this.camera = camera;
    this.timeline = new Timeline(camera.name, { key: camera.name });
  }

  async open(listener, options) {
    const source = new CameraSource(listener, options, this.camera, this.timeline.seq);
    byId("screen").append(source.picture.element);
    return source;
  }

  ask(_, question, __, signal) {
    return describe({ camera: this.camera.name, question }, signal);
  }

  moment = () => Date.now();

  discard() {}
}

export class FileChoice {
  hearsPage = false;

  // `onPlay` is called when a file that can be listened to is played.
  constructor(file, onPlay) {
    const player = (this.player = new Player(newVideo(), file));
    player.video.onplay = () => player.isPlayable && !player.video.paused && onPlay();
    this.timeline = new Timeline(file.name, { seek: (seconds) => (player.video.currentTime = seconds) });
  }

  async open(listener, options) {
    await this.player.loaded;
    return new (this.player.isPlayable ? PlayedSource : UploadedSource)(listener, options, this.player);
  }

  async ask(source, question, id, signal) {
    if (source instanceof PlayedSource) return askStream(source, id, question);
    const still = stillOf(this.player);
    if (!still) throw new Error("This browser shows no picture of the file, so there is none to ask about.");
    return describe(wire.describeRequest(still, question), signal);
  }

  moment = () => this.player.video.currentTime;

  discard() {
    this.player.discard();
  }
}

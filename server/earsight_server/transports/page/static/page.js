// Joins the controls, the source, the view and the voice.

import { Capture, now } from "./capture.js";
import { CameraSource, OwnSource } from "./sources.js";
import { View, byId } from "./view.js";
import { Rank, Voice } from "./voice.js";

const REMIND_SECONDS = 30;
const REMEMBERED_CAPTIONS = 256;
const VOICE = /speech|speak|convers|narrat|babbl|whisper|shout/i;
const READING = /\b(read|says?|written|printed)\b/i;
const LAST_EVENTS_MS = 2500; // A file's last moments are still on their way when it ends.

const view = new View();
const voice = new Voice(byId("polite"), byId("urgent"));
const faults = new Map(); // When each that stands was last told.
let source = null;
let opening = null;
let said = [];

function fault(topic, text) {
  view.state(text, true);
  if (now() - (faults.get(topic) ?? -Infinity) < REMIND_SECONDS) return;
  faults.set(topic, now());
  voice.say(Rank.FAULT, text, topic);
}

function speak(event, age) {
  const label = event.label?.split(",")[0];
  if (event.type === "answer") {
    if (event.final) voice.say(Rank.ANSWER, event.text, "answer");
  } else if (event.type === "status") {
    voice.forget("caption");
    voice.say(Rank.FAULT, event.text, "view");
  } else if (event.final) {
    if (event.retracted) voice.forget("caption");
  } else if (event.type === "caption") {
    voice.forget("caption");
    if (!said.includes(event.text)) voice.say(Rank.CAPTION, event.text, "caption", age);
    said = [...said.slice(-REMEMBERED_CAPTIONS), event.text];
  } else if (event.priority === "danger") {
    voice.say(Rank.DANGER, `${label}!`, event.id, age);
  } else {
    voice.say(Rank.SOUND, label, event.id, age);
  }
}

const listener = {
  event(event, age) {
    if (event.type === "ready") {
      if (faults.delete("link")) voice.say(Rank.FAULT, "Connected.", "link");
      view.reset("Watching.");
      view.state("Live.");
    } else if (event.type === "heartbeat") {
      const missing = source.capture?.missing.join(" or ");
      if (missing) fault("senses", `No ${missing}.`);
      else if (faults.delete("senses")) view.state("Live.");
    } else {
      const hasMicrophone = source.capture?.video.srcObject;
      const isOwnVoice = hasMicrophone && VOICE.test(event.label ?? "") && voice.wasSpeaking(age);
      if (isOwnVoice && !event.final) return;
      view.add(event);
      speak(event, age);
    }
  },
  lost(text) {
    view.reset(text);
    voice.forget("caption");
    fault("link", text);
  },
  failed(text) {
    stop(text, true);
  },
};

async function start() {
  const choice = byId("source").value;
  const [file] = choice === ":file" ? byId("file").files : [];
  if (choice === ":file" && !file) return byId("file").click();
  const video = byId("video").cloneNode();
  video.removeAttribute("src");
  video.controls = false;
  byId("video").replaceWith(video);
  video.hidden = !choice.startsWith(":");
  byId("picture").hidden = true;
  byId("answer").textContent = "";
  byId("toggle").textContent = "Stop";
  view.state("Starting.");
  voice.say(Rank.SOUND, "Starting.", "link"); // A phone lets a page speak only once it has in a tap.
  if (video.hidden) {
    source = new CameraSource(listener, choice, byId("picture"));
  } else {
    const capture = (opening = new Capture(video));
    const error = await capture.open(file).catch((cause) => cause);
    if (opening !== capture) return capture.close();
    if (error) return stop(error.message, true);
    source = new OwnSource(listener, capture);
    video.onended = () => {
      setTimeout(() => source?.capture === capture && video.ended && stop("The file has ended."), LAST_EVENTS_MS);
    };
  }
  source.setVerbosity(byId("verbosity").value);
  source.connect();
  navigator.wakeLock?.request().catch(() => {}); // A phone that sleeps stops its camera.
}

function stop(text, isFault = false) {
  source?.close();
  opening?.close();
  [source, opening, said] = [null, null, []];
  faults.clear();
  byId("toggle").textContent = "Start";
  view.reset(text);
  view.state(text, isFault);
  voice.silence();
  voice.say(Rank.FAULT, text, "link");
}

function ask(question) {
  voice.forget("answer");
  if (!source?.ready) {
    const text = source ? "No connection." : "Press Start first.";
    byId("answer").textContent = text;
    return voice.say(Rank.ANSWER, text, "answer");
  }
  byId("answer").textContent = "Looking…";
  source.ask(question, READING.test(question));
}

const isRunning = () => source || opening;

byId("start").onsubmit = (event) => {
  event.preventDefault();
  if (isRunning()) stop("Stopped.");
  else start();
};
byId("source").onchange = () => {
  if (isRunning()) stop("Stopped.");
  byId("chooser").hidden = byId("source").value !== ":file";
};
byId("file").onchange = () => {
  if (isRunning()) stop("Stopped.");
  if (byId("file").files.length) start();
};
byId("describe").onclick = () => ask("");
byId("read").onclick = () => ask("Read the text.");
byId("ask").onsubmit = (event) => {
  event.preventDefault();
  ask(byId("question").value);
  byId("question").select();
};
byId("verbosity").onchange = () => source?.setVerbosity(byId("verbosity").value);
byId("speak").checked = voice.aloud = localStorage.getItem("speak") !== "no";
byId("speak").onchange = () => {
  voice.silence();
  voice.aloud = byId("speak").checked;
  localStorage.setItem("speak", voice.aloud ? "yes" : "no");
};
document.onkeydown = (event) => {
  const control = { KeyD: "describe", KeyR: "read", KeyQ: "question" }[event.code];
  if (!control || !event.altKey || !event.shiftKey) return;
  event.preventDefault();
  byId(control).focus();
  byId(control).click();
};

async function listCameras() {
  const response = await fetch("api/cameras");
  byId("sign-in").hidden = response.ok;
  byId("start").hidden = !response.ok;
  if (!response.ok) return view.state("Sign in with a token.");
  byId("source").length = 2;
  byId("source").append(...(await response.json()).map(({ name }) => new Option(`Camera: ${name}`, name)));
}

async function signIn(token) {
  const headers = { Authorization: `Bearer ${encodeURI(token.trim())}` };
  const response = await fetch("api/sign-in", { method: "POST", headers });
  await listCameras();
  view.state(response.ok ? "Signed in." : "That token was not accepted.", !response.ok);
  byId(response.ok ? "source" : "token").focus();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn(byId("token").value);
  byId("token").value = "";
};

// A link can carry the token after "#", which is never sent to a server.
const linked = new URLSearchParams(location.hash.slice(1)).get("token");
history.replaceState(null, "", location.pathname);
await (linked ? signIn(linked) : listCameras());

// Joins the controls, the source, the view and the voice.

import { FRESH_SECONDS } from "./announcer.js";
import { Capture, now } from "./capture.js";
import { CameraSource, OwnSource } from "./sources.js";
import { View, byId } from "./view.js";
import { Voice } from "./voice.js";

const READING = /\b(read|say|writ|print|text|label|code|barcode|date|expir|best|total|price|contain|ingredi|allerg)/i;
const LAST_EVENTS_MS = 2500; // A file's last moments are still on their way when it ends.
const BACKLOG_MS = 100;

const view = new View();
const voice = new Voice(byId("polite"), byId("urgent"));
let source = null;
let opening = null;
let questions = 0;

function checkDevices(missing) {
  for (const device of ["camera", "microphone"]) {
    if (missing.includes(device)) voice.announcer.remind(device, `No ${device}.`, now());
    else voice.announcer.mended(device, `The ${device} is back.`);
  }
  view.state(missing.length ? `No ${missing.join(" or ")}.` : "Live.", missing.length > 0);
}

const listener = {
  event(event, age) {
    if (event.type === "ready") {
      voice.announcer.mended("connection", "Connected.");
      view.reset("Watching.");
      view.state("Live.");
    } else if (event.type === "heartbeat") {
      checkDevices(source.capture?.missing ?? []);
    } else if (event.type !== "answer" || event.id === questions) {
      voice.announcer.add(event, now() - age - event.end);
      if (!voice.announcer.isEcho(event)) view.add(event);
    }
    // An old danger's closing may be just behind it.
    if (age > FRESH_SECONDS) setTimeout(() => voice.update(), BACKLOG_MS);
    else voice.update();
  },
  lost(text) {
    view.reset(text);
    view.state(text, true);
    voice.announcer.disconnected();
    voice.announcer.remind("connection", text, now());
    voice.update();
  },
  failed(text) {
    end(text, true);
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
  voice.reset();
  voice.announcer.hearsItself = choice === ":device";
  voice.announcer.notice("Starting.", now());
  voice.update(); // A phone lets a page speak only once it has in a tap.
  if (video.hidden) {
    source = new CameraSource(listener, choice, byId("picture"));
  } else {
    const capture = (opening = new Capture(video));
    const error = await capture.open(file).catch((cause) => cause);
    if (opening !== capture) return capture.close();
    if (error) return end(error.message, true);
    source = new OwnSource(listener, capture);
    video.onended = () => {
      setTimeout(() => source?.capture === capture && video.ended && end("The file has ended."), LAST_EVENTS_MS);
    };
  }
  source.setVerbosity(byId("verbosity").value);
  source.connect();
  navigator.wakeLock?.request().catch(() => {}); // A phone that sleeps stops its camera.
}

// A danger or a fault that is waiting is still said.
function end(text, isFault = false) {
  source?.close();
  opening?.close();
  [source, opening] = [null, null];
  byId("toggle").textContent = "Start";
  view.reset(text);
  view.state(text, isFault);
  voice.announcer.disconnected();
  voice.announcer.fault("connection", text);
  voice.update();
}

function stop() {
  voice.reset();
  end("Stopped.");
}

function ask(question) {
  voice.announcer.asked(++questions);
  if (source?.ready) {
    byId("answer").textContent = "Looking…";
    source.ask(questions, question, READING.test(question));
  } else if (source) {
    voice.announcer.fault("connection", (byId("answer").textContent = "No connection."));
  } else {
    voice.announcer.notice((byId("answer").textContent = "Press Start first."), now());
  }
  voice.update();
}

const isRunning = () => source || opening;

byId("start").onsubmit = (event) => {
  event.preventDefault();
  if (isRunning()) stop();
  else start();
};
byId("source").onchange = () => {
  if (isRunning()) stop();
  byId("chooser").hidden = byId("source").value !== ":file";
};
byId("file").onchange = () => {
  if (isRunning()) stop();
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
  voice.setAloud(byId("speak").checked);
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

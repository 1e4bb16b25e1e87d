// The wearer's view. It joins the controls to a choice of source, its session and the voice.

import { now } from "../clock.js";
import { byId, setText, showState } from "../dom.js";
import { requireAccess } from "../sign-in.js";
import { Voice } from "../voice.js";
import { audioContext } from "./audio.js";
import { CameraChoice, DeviceChoice, FileChoice } from "./choices.js";
import { Dictation } from "./dictation.js";
import { Now } from "./now.js";
import { remember } from "./options.js";
import { Questions } from "./questions.js";
import { Session } from "./session.js";
import { Timeline } from "./timeline.js";
import { UploadedSource } from "./uploaded-source.js";
import { WakeLock } from "./wake-lock.js";

const DOUBLE_PRESS_SECONDS = 0.5;
const UNREADABLE = "That file is damaged, or of a kind that this page cannot read. The command earsight watch reads more kinds.";
const SHORTCUTS = { KeyD: "describe", KeyR: "read", KeyQ: "question", KeyS: "dictate" };

const voice = new Voice(byId("polite"), byId("urgent"));
const [view, questions, dictation, wakeLock] = [new Now(), new Questions(voice), new Dictation(voice), new WakeLock()];
let cameras = [];
let choice = null; // None while a file has yet to be chosen.
let session = null;

const options = () => ({
  verbosity: byId("verbosity").value,
  speech: byId("speech").checked,
  isOwnVoice: () => voice.isHeard || dictation.isListening,
});

function choose() {
  if (session) stop();
  choice?.discard();
  const [name, [file]] = [byId("source").value, byId("file").files];
  const camera = cameras.find((each) => each.name === name);
  if (name === ":file") choice = file ? new FileChoice(file, () => session || start()) : null;
  else choice = camera ? new CameraChoice(camera) : new DeviceChoice();
  if (!choice) new Timeline("no file", {});
  byId("chooser").hidden = name !== ":file";
  byId("speech-option").hidden = Boolean(camera); // That is in a camera's own settings.
  questions.clear();
  view.reset(choice ? "Press Start." : "Choose a file.");
}

async function start() {
  if (!choice) return byId("file").click();
  voice.reset();
  voice.announcer.hearsItself = choice.hearsPage;
  voice.announcer.transcribing(options().speech);
  voice.announcer.notice("Starting.", now());
  questions.clear();
  // A phone lets a page speak, and take sound, only once it has in a tap.
  if (!(choice instanceof CameraChoice)) audioContext();
  const own = (session = new Session({ voice, view, questions, timeline: choice.timeline, ended, failed, unplayable }));
  showRunning();
  const source = await choice.open(own, options()).catch((error) => error);
  if (session !== own) source.close?.();
  else if (source instanceof Error) end(source.message, true);
  else own.begin(source);
}

function end(text, isFault = false) {
  session?.end(text, isFault);
  session = null;
  showRunning();
}

function stop() {
  voice.reset();
  end("Stopped.");
}

function ended(text, recap) {
  end(text);
  if (recap) questions.reply(recap);
}

function failed(error) {
  const { source } = session;
  if (source.ready && source instanceof UploadedSource) return end(UNREADABLE, true);
  if (source.ready || !options().speech || choice instanceof CameraChoice) return end(error.message, true);
  byId("speech").click(); // A server that cannot write down speech can still warn of a danger.
  setText(byId("answer"), error.message);
  voice.announcer.fault("speech", error.message);
}

function unplayable() {
  end("Stopped.");
  choice.player.isPlayable = false;
  start();
}

function showRunning() {
  setText(byId("toggle"), session ? "Stop" : "Start");
  sessionStorage.setItem("running", session && !(choice instanceof FileChoice) ? byId("source").value : "");
  if (session) wakeLock.hold();
  else wakeLock.release();
}

function ask(question) {
  if (!choice) return questions.reply("Choose a file first.");
  const [{ timeline }, moment] = [choice, choice.moment()];
  const send = (id, signal) => choice.ask(session?.source, question, id, signal);
  questions.ask(question, send, (asked, answer) => timeline.answered(asked, answer, moment));
}

async function dictate() {
  if (dictation.isListening) return dictation.finish();
  const input = session?.source?.input;
  questions.clear();
  try {
    const words = await dictation.take(input?.hasSound ? input.stream : null, (isOn) => {
      byId("dictate").ariaPressed = String(isOn);
      setText(byId("answer"), isOn ? "Listening…" : "Writing it down…");
      voice.announcer.listen(isOn, now());
      voice.update();
    });
    if (words) ask(words.slice(0, byId("question").maxLength));
    else questions.reply("I heard no question.");
  } catch (error) {
    questions.reply(error.message);
  }
}

// The second press of a double click would undo the first.
function once(action) {
  let last = -Infinity;
  return (event) => {
    event.preventDefault();
    if (now() - last < DOUBLE_PRESS_SECONDS || event.detail > 1) return;
    last = now();
    action();
  };
}

// A locked phone stops the sound and the picture, and takes the wake lock away.
function wake() {
  if (!session || document.hidden) return;
  wakeLock.hold();
  session.source?.wake();
}

function configure() {
  voice.announcer.transcribing(options().speech);
  session?.source?.configure(options());
}

byId("toggle").onclick = once(() => (session ? stop() : start()));
byId("dictate").onclick = once(dictate);
byId("describe").onclick = () => ask("");
byId("read").onclick = () => ask("Read the text.");
byId("ask").onsubmit = (event) => {
  event.preventDefault();
  ask(byId("question").value);
  byId("question").select();
};
byId("file").onchange = () => {
  choose();
  if (choice) start();
};
remember("verbosity", configure);
remember("speech", configure);
remember("speak", () => voice.setAloud(byId("speak").checked));
voice.aloud = byId("speak").checked;
for (const name of ["visibilitychange", "click", "keyup"]) document.addEventListener(name, wake);
addEventListener("pagehide", () => session?.timeline.interrupt("The page was closed."));
document.onkeydown = (event) => {
  const control = event.altKey && event.shiftKey && !event.repeat && byId(SHORTCUTS[event.code]);
  if (!control) return;
  event.preventDefault();
  if (control.id !== "dictate") control.focus(); // A screen reader would read its name into the microphone.
  control.click();
};

await requireAccess({
  entered(listed, hasSignedIn) {
    cameras = listed;
    byId("source").length = 2;
    byId("source").append(...cameras.map(({ name }) => new Option(`Camera: ${name}`, name)));
    byId("operator").hidden = !cameras.length;
    remember("source", choose);
    const wasRunning = sessionStorage.getItem("running");
    if ([":device", ...cameras.map(({ name }) => name)].includes(wasRunning)) byId("source").value = wasRunning;
    choose();
    if (wasRunning === byId("source").value) start();
    else showState(byId("state"), hasSignedIn ? "Signed in. Not started." : "Not started.");
  },
  left(text) {
    if (session) end(text, true);
    sessionStorage.clear(); // The next token may not be for the same cameras.
  },
});

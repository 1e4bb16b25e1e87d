const SLIP_MS = 500; // A click this soon after an answer was meant for the clip before.
const NUMBER_MS = 600; // A digit waits this long, in case it begins a name.

const part = (id) => document.getElementById(id);
let state = { clips: [], labels: [], total: 0 };
const recorded = []; // The first of all the clips, as far as they have been listed.
let current; // The name of the clip that is shown. There is none after the last.
let busy = false;
let answeredAt = -Infinity;
let numberTimer;
let mayBeNumber = false;
let warnedOfWaiting = false;

function rows() {
  const asked = new Set(state.clips.map((clip) => clip.name));
  return [...state.clips, ...recorded.filter((clip) => !asked.has(clip.name))];
}

const waiting = () => state.clips.filter((clip) => clip.answer === null);
const spoken = (answer) => (answer === null ? "Not answered" : answer || "Skipped");

function place() {
  const found = rows().findIndex((clip) => clip.name === current);
  return found < 0 ? state.clips.length : found;
}

function complain(text) {
  part("error").textContent = text;
}

/** Returns nothing on a failure, which it shows after the words in `failed`. */
async function call(name, failed, body) {
  if (busy) return complain(`${failed}: Earsight is still at work. Try again in a moment.`);
  busy = true;
  try {
    const options = body && { method: "POST", body: JSON.stringify(body) };
    const result = await (await fetch(name, options)).json();
    complain(result.error ? `${failed}: ${result.error}.` : "");
    return result.error ? null : result;
  } catch {
    return complain(`${failed}: Earsight has stopped. Run the command again to go on.`);
  } finally {
    busy = false;
  }
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** The second click of a double click lands on whatever has taken the button's place. */
function onClick(button, action) {
  button.onclick = (event) => {
    if (event.detail < 2 && performance.now() - answeredAt > SLIP_MS) action();
    else complain("A second click was ignored. Listen to this clip first.");
  };
}

function labelButton([label, number]) {
  const button = element("button", label);
  if (number < 10) {
    button.setAttribute("aria-keyshortcuts", number);
    button.prepend(element("kbd", number), " ");
  }
  onClick(button, () => answer(label));
  return button;
}

function listItem(clip) {
  const button = element("button", spoken(clip.answer), " ", element("small", clip.source));
  if (clip.name === current) button.setAttribute("aria-current", "true");
  button.onclick = () => go(clip);
  return element("li", button);
}

function play() {
  part("audio").load();
  // A browser may refuse until a key has been pressed.
  part("audio").play().catch(() => {});
}

function showList() {
  part("clips").replaceChildren(...rows().map(listItem));
  part("others").hidden = rows().length >= state.total;
  part("back").disabled = place() === 0;
  part("next").disabled = !current;
}

function show(clip, news = "") {
  current = clip?.name;
  warnedOfWaiting = false;
  const asked = state.clips.length;
  part("progress").max = asked;
  part("progress").value = asked - waiting().length;
  part("question").hidden = !clip;
  part("labels").replaceChildren(...state.labels.map(labelButton));
  showList();
  scrollTo(0, 0);
  if (!clip) {
    const left = waiting().length ? "That was the last clip." : "Every question is answered.";
    part("status").textContent = news + left;
    part("audio").pause();
    return part("moves").focus();
  }
  const number = place() < asked ? `Clip ${place() + 1} of ${asked}.` : `Clip ${place() + 1}.`;
  const earlier = clip.answer === null ? "" : ` Your answer: ${spoken(clip.answer)}.`;
  part("status").textContent = news + number + earlier;
  const why = clip.checks ? `. It may or may not be ${clip.checks}.` : "";
  part("source").textContent = `From ${clip.source}${why}`;
  part("audio").src = clip.name;
  part("play").focus();
  play();
}

function holdsUnsavedName() {
  const name = part("name").value.trim();
  if (name) complain(`"${name}" is not saved. Press Save, or clear it.`);
  return Boolean(name);
}

function go(clip, news) {
  if (busy || holdsUnsavedName()) return;
  complain("");
  show(clip, news);
}

async function answer(label) {
  clearTimeout(numberTimer);
  const { name, answer: earlier } = rows()[place()];
  const next = await call("answer", "Not saved", { clip: name, label });
  if (!next) return;
  state = next;
  answeredAt = performance.now();
  part("name").value = "";
  const saved = state.clips[place()].answer;
  const changed = earlier !== null && earlier !== saved ? `, in place of ${spoken(earlier)}` : "";
  const later = state.clips.slice(place()).find((clip) => clip.answer === null);
  show(later ?? waiting()[0], `Saved: ${spoken(saved)}${changed}. `);
}

function submitName() {
  const text = part("name").value.trim();
  if (!/^\d$/.test(text)) return text && answer(text);
  const label = text === "0" ? "none" : state.labels.find(([, number]) => number === +text)?.[0];
  if (label) return answer(label);
  part("name").value = "";
  part("play").focus();
  complain(`Not saved: no sound has the number ${text}.`);
}

async function finish() {
  if (holdsUnsavedName()) return;
  if (waiting().length && !warnedOfWaiting) {
    warnedOfWaiting = true;
    return complain(`Clips with no answer: ${waiting().length}. Press Finish again to leave them.`);
  }
  const before = part("status").textContent;
  part("audio").pause();
  complain("");
  part("status").textContent = "Earsight is learning. This can take a minute.";
  const taught = await call("finish", "Nothing was taught", {});
  part("status").textContent = taught ? "Done. Your sounds are in the bundle." : before;
  if (!taught) return;
  part("results").replaceChildren(...taught.results.map((line) => element("li", line)));
  part("work").hidden = part("progress").hidden = true;
  part("done").hidden = false;
  part("learnt").focus();
}

part("play").onclick = play;
part("back").onclick = () => go(rows()[place() - 1]);
part("next").onclick = () => go(rows()[place() + 1]);
onClick(part("none"), () => answer("none"));
onClick(part("skip"), () => {
  const kept = rows()[place()].answer;
  if (kept) go(rows()[place() + 1], `Kept: ${kept}. `);
  else answer("skip");
});
onClick(part("finish"), finish);
onClick(part("more"), async () => {
  const next = !holdsUnsavedName() && (await call("more", "No more questions", {}));
  if (!next) return;
  const added = next.clips.length - state.clips.length;
  state = next;
  show(waiting()[0], `Questions added: ${added}. `);
});
part("others").onclick = async () => {
  const first = rows().length;
  while (rows().length === first && recorded.length < state.total) {
    const more = await call(`others/${recorded.length}`, "Not listed");
    if (!more) return;
    recorded.push(...more.clips);
  }
  showList();
  part("clips").children[first]?.firstChild.focus();
};
part("new").onsubmit = (event) => {
  event.preventDefault();
  submitName();
};
part("name").oninput = () => {
  clearTimeout(numberTimer);
  if (mayBeNumber && /^\d$/.test(part("name").value)) numberTimer = setTimeout(submitName, NUMBER_MS);
  mayBeNumber = false;
};

// No letter is a shortcut: whatever is typed goes into the name.
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (event.target === part("name")) {
    if (event.key !== "Escape") return;
    part("name").value = "";
    return part("play").focus();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || part("work").hidden) return;
  if (event.target !== part("audio") && event.key.startsWith("Arrow")) {
    document.querySelector(`[aria-keyshortcuts=${event.key}]`)?.click();
  } else if (current && /^\S$/u.test(event.key)) {
    mayBeNumber = true;
    part("name").focus();
  }
});

const first = await call("state", "Not loaded");
if (first) {
  state = first;
  part("work").hidden = false;
  show(waiting()[0]);
}

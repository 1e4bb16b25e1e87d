const part = (id) => document.getElementById(id);
let state = { clips: [], labels: [], total: 0 };
let place = 0;
let busy = false;

async function call(name, body) {
  busy = true;
  try {
    const options = body && { method: "POST", body: JSON.stringify(body) };
    const result = await (await fetch(name, options)).json();
    part("error").textContent = result.error ? `Not saved: ${result.error}.` : "";
    return result.error ? null : result;
  } catch {
    part("error").textContent = "Earsight has stopped. Run the command again to go on.";
    return null;
  } finally {
    busy = false;
  }
}

function labelButton(label, index) {
  const button = document.createElement("button");
  if (index < 9) {
    const key = document.createElement("kbd");
    key.textContent = index + 1;
    button.setAttribute("aria-keyshortcuts", index + 1);
    button.append(key, " ");
  }
  button.append(label);
  button.onclick = () => answer(label);
  return button;
}

function play() {
  part("audio").load();
  // A browser may refuse until a key has been pressed.
  part("audio").play().catch(() => {});
}

function show(news = "") {
  const clip = state.clips[place];
  part("progress").max = state.total;
  part("progress").value = state.clips.filter((each) => each.answer !== null).length;
  part("question").hidden = !clip;
  part("back").disabled = place === 0;
  part("labels").replaceChildren(...state.labels.map(labelButton));
  if (!clip) {
    part("status").textContent = `${news}That was the last clip.`;
    return part("finish").focus();
  }
  const earlier = clip.answer === null ? "" : ` You answered: ${clip.answer || "not sure"}.`;
  part("status").textContent = `${news}Clip ${place + 1} of ${state.total}.${earlier}`;
  part("source").textContent = `From ${clip.source}`;
  part("audio").src = clip.name;
  part("play").focus();
  play();
}

async function answer(label) {
  const next = busy ? null : await call("answer", { clip: state.clips[place].name, label });
  if (next) {
    state = next;
    part("name").value = "";
    const saved = state.clips[place++].answer;
    show(saved ? `Saved: ${saved}. ` : "Skipped. ");
  }
}

part("play").onclick = play;
part("none").onclick = () => answer("none");
part("skip").onclick = () => answer("skip");
part("back").onclick = () => {
  if (busy) return;
  place--;
  show();
};
part("new").onsubmit = (event) => {
  event.preventDefault();
  answer(part("name").value);
};
part("finish").onclick = async () => {
  if (await call("finish", {})) {
    part("audio").pause();
    part("work").hidden = true;
    part("status").textContent = "Earsight is learning. The terminal will show the result.";
  }
};

document.addEventListener("keydown", (event) => {
  if (event.target === part("name")) {
    if (event.key === "Escape") part("play").focus();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const key = event.key.toLowerCase();
  const buttons = [...document.querySelectorAll("[aria-keyshortcuts]")];
  const button = buttons.find((each) => each.getAttribute("aria-keyshortcuts") === key);
  if (key === "n") part("name").focus();
  else if (button && !button.closest("[hidden]")) button.click();
  else return;
  event.preventDefault();
});

state = (await call("state")) ?? state;
place = state.clips.filter((each) => each.answer !== null).length;
show();

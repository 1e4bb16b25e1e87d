// The operator's view. It follows the cameras, and joins them to the history and the editor.

import { json } from "../api.js";
import { sleep } from "../clock.js";
import { byId, showState } from "../dom.js";
import { requireAccess } from "../sign-in.js";
import { Voice } from "../voice.js";
import { Cameras } from "./cameras.js";
import { Editor } from "./editor.js";
import { History } from "./history.js";
import { QueryForm } from "./query-form.js";

const POLL_SECONDS = 1;
const TIMEOUT_SECONDS = 4;
const HISTORY_POLLS = 4;

const voice = Object.assign(new Voice(byId("polite"), byId("urgent")), { aloud: false });
const [history, editor] = [new History(), new Editor()];
const form = new QueryForm((query) => history.ask(query));
const cameras = new Cameras(voice, {
  edit: (camera) => editor.open(camera),
  showHistory(camera) {
    form.choose(camera.name);
    byId("history-title").focus();
  },
});
let visit = null; // Anew for each sign-in.

async function follow(own) {
  for (let polls = 1; ; polls++) {
    await sleep(POLL_SECONDS);
    const listed = visit === own && (await json("cameras", { seconds: TIMEOUT_SECONDS }).catch(() => null));
    if (visit !== own) return;
    if (listed) show(listed);
    else showState(byId("state"), cameras.lose(), true);
    if (listed && polls % HISTORY_POLLS === 0 && !document.hidden) history.refresh();
  }
}

function show(listed) {
  const { text, isFault } = cameras.show(listed);
  if (text !== byId("state").textContent) history.outdate();
  showState(byId("state"), text, isFault);
  document.title = isFault ? `${text} Earsight cameras` : "Earsight cameras";
  form.offer(listed);
}

await requireAccess({
  entered(listed) {
    show(listed);
    form.restore();
    follow((visit = {}));
  },
  left() {
    visit = null;
    cameras.show([]);
    history.clear();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  },
});

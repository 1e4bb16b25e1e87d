// Shows the sign-in form in place of the page whenever the server wants a token.

import { access, json } from "./api.js";
import { sleep } from "./clock.js";
import { byId, showState } from "./dom.js";

const RETRY_SECONDS = 2;

// `entered` is given the cameras whenever the page is let in, and `left` is called when it is put out.
export async function requireAccess({ entered, left }) {
  const [form, content, state] = [byId("sign-in"), byId("content"), byId("state")];
  let isIn = false;

  async function enter(hasSignedIn = false) {
    const cameras = await json("cameras");
    [isIn, form.hidden, content.hidden] = [true, true, false];
    entered(cameras, hasSignedIn);
  }

  async function signIn(token) {
    try {
      await json("sign-in", { body: {}, headers: { Authorization: `Bearer ${encodeURI(token.trim())}` } });
      await enter(true);
      return true;
    } catch (error) {
      showState(state, error.code === "UNAUTHENTICATED" ? "That token was not accepted." : error.message, true);
      [form.hidden, content.hidden] = [false, true];
      return false;
    }
  }

  access.addEventListener("signedout", () => {
    if (!form.hidden) return;
    const text = isIn ? "Your token has stopped working. Sign in again." : "Sign in with a token.";
    if (isIn) left(text);
    showState(state, text, isIn);
    [isIn, form.hidden, content.hidden] = [false, false, true];
    byId("token").focus();
  });

  form.onsubmit = async (event) => {
    event.preventDefault();
    const token = byId("token").value;
    byId("token").value = "";
    if (await signIn(token)) content.querySelector("button, select, input").focus();
  };

  // A link can carry the token after "#", which is never sent to a server.
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", location.pathname + location.search);
  if (linked) await signIn(linked);
  while (!isIn && form.hidden) {
    await enter().catch((error) => {
      if (!form.hidden) return;
      showState(state, error.message, true);
      return sleep(RETRY_SECONDS);
    });
  }
}

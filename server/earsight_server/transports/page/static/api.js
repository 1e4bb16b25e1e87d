// Calls the server, and turns its errors into sentences.

const TIMEOUT_SECONDS = 120;
// For the codes whose causes are written for a programmer.
const SENTENCES = {
  UNREACHABLE: "No connection.",
  UNAUTHENTICATED: "Sign in with a token.",
  RESOURCE_EXHAUSTED: "The server is busy.",
  INTERNAL: "The server failed. Its log has the cause.",
};

// It dispatches "signedout" whenever the server refuses the token.
export const access = new EventTarget();

// The server marks commands and settings for a terminal. A voice would read the marks out.
export const plain = (text) => text.replace(/`([^`]+)`/g, "$1");

export class ServerError extends Error {
  constructor({ code, text = "", retry_after: retryAfter = 0 }) {
    const sentence = plain(text).replace(/^./, (first) => first.toUpperCase());
    super(SENTENCES[code] ?? sentence.replace(/(?<![.!?])$/, "."));
    Object.assign(this, { code, retryAfter });
    if (code === "UNAUTHENTICATED") access.dispatchEvent(new Event("signedout"));
  }
}

const unreachable = () => new ServerError({ code: "UNREACHABLE" });

// A `body` is a request of the contract: the bytes of its binary form, or an object of its JSON.
// Gives the reply's headers, and its body as JSON or as a Blob.
export async function call(path, { body, headers, signal, seconds = TIMEOUT_SECONDS } = {}) {
  const encoded = body instanceof Uint8Array ? new Blob([body], { type: "application/protobuf" }) : JSON.stringify(body);
  const sent = body && { method: "POST", body: encoded };
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), 1000 * seconds);
  signal?.addEventListener("abort", () => stop.abort());
  try {
    const response = await fetch(`api/${path}`, { ...sent, headers, signal: stop.signal });
    const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
    const data = await (isJson ? response.json() : response.blob());
    if (response.ok) return { data, headers: response.headers };
    throw data.code ? new ServerError(data) : unreachable(); // A proxy's own error has no code.
  } catch (error) {
    throw error instanceof ServerError ? error : unreachable();
  } finally {
    clearTimeout(timer);
  }
}

export const json = async (path, options) => (await call(path, options)).data;

export function openSocket(path) {
  return new WebSocket(new URL(`api/${path}`, location.href).href.replace(/^http/, "ws"));
}

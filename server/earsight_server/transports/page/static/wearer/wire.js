// The few messages of earsight.v1 that carry media, in protobuf's binary form.

function varint(number) {
  const bytes = [];
  for (; number >= 128; number = Math.floor(number / 128)) bytes.push((number % 128) + 128);
  return new Uint8Array([...bytes, number]);
}

// Of texts and typed arrays. A Blob would do, but each costs a call to another process.
function joined(...parts) {
  const pieces = parts.map((part) => (typeof part === "string" ? new TextEncoder().encode(part) : new Uint8Array(part.buffer)));
  const whole = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
  let at = 0;
  for (const piece of pieces) {
    whole.set(piece, at);
    at += piece.length;
  }
  return whole;
}

const integer = (field, number) => joined(varint(field * 8), varint(Number(number)));

function nested(field, ...parts) {
  const body = joined(...parts);
  return joined(varint(field * 8 + 2), varint(body.length), body);
}

export const container = (bytes) => nested(2, bytes);

export function packet(kind, seconds, data, isOwnVoice = false) {
  return nested(3, integer(1, Math.round(seconds * 1e6)), nested(kind === "video" ? 2 : 3, data), integer(4, isOwnVoice));
}

export function ask(id, question, { still, offersStill = false }) {
  return nested(4, integer(1, id), nested(2, question), nested(3, still ?? ""), integer(4, offersStill));
}

export const describeRequest = (image, question) => joined(nested(1, image), nested(3, question));

// Questions are understood in English alone, and a few words are too few to find a language by.
export const transcribeRequest = (pieces, rate) => joined(nested(1, ...pieces), integer(2, rate), nested(3, "en"));

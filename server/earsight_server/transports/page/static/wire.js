// The few messages of earsight.v1 that carry media, in protobuf's binary form.

function varint(number) {
  const bytes = [];
  for (; number >= 128; number = Math.floor(number / 128)) bytes.push((number % 128) + 128);
  return new Uint8Array([...bytes, number]);
}

const integer = (field, number) => new Blob([varint(field * 8), varint(number)]);

function nested(field, ...parts) {
  const body = new Blob(parts);
  return new Blob([varint(field * 8 + 2), varint(body.size), body]);
}

export function packet(kind, seconds, data) {
  return nested(3, integer(1, Math.round(seconds * 1e6)), nested(kind === "video" ? 2 : 3, data));
}

export function ask(id, question, still) {
  return nested(4, integer(1, id), nested(2, question), nested(3, still ?? ""));
}

// Checks zones and masks by the server's rules, and writes them as its settings. Plain policy.

const ZONE_NAME = /^[A-Za-z0-9][A-Za-z0-9 _-]{0,39}$/;
const MAX_ZONES = 32;
const [MIN_CORNERS, MAX_CORNERS] = [3, 256];
const NUMBER = /-?\d*\.?\d+/g;

const rounded = (number, places) => Number(number.toFixed(places));

// A share of the picture, to about a pixel.
export const share = (number) => rounded(Math.min(1, Math.max(0, number)), 3);

export const asPercent = (corners) => corners.map((corner) => corner.map((each) => rounded(100 * each, 4)).join(",")).join(" ");

// Null unless it is pairs of numbers from 0 to 100.
export function fromPercent(text) {
  const numbers = (text.match(NUMBER) ?? []).map((each) => rounded(each / 100, 6));
  if (numbers.length % 2 || /[^\s,;]/.test(text.replace(NUMBER, "")) || numbers.some((each) => each < 0 || each > 1)) return null;
  return numbers.flatMap((x, at) => (at % 2 ? [] : [[x, numbers[at + 1]]]));
}

function isFlat([[x0, y0], ...rest]) {
  const [x1, y1] = rest.find(([x, y]) => x !== x0 || y !== y0) ?? [x0, y0];
  return rest.every(([x, y]) => Math.abs((x - x0) * (y1 - y0) - (y - y0) * (x1 - x0)) < 1e-9);
}

// Why the server would refuse it, or it would do nothing. Empty if it is good.
export function faultOf(shape, shapes) {
  const { kind, name, corners, isUnreadable } = shape;
  const before = shapes.slice(0, shapes.indexOf(shape)).filter((each) => each.kind === "zone");
  if (kind === "zone") {
    if (!ZONE_NAME.test(name)) return "A name has up to 40 letters from A to Z, digits, spaces, - and _, and begins with a letter or digit.";
    if (before.some((each) => each.name === name)) return "Another zone has this name.";
    if (before.length >= MAX_ZONES) return `A camera may have ${MAX_ZONES} zones.`;
  }
  if (isUnreadable) return "Corners are pairs of numbers from 0 to 100, such as 10,20 50,20 50,80.";
  if (corners.length < MIN_CORNERS) return `It needs at least ${MIN_CORNERS} corners.`;
  if (corners.length > MAX_CORNERS) return `It may have ${MAX_CORNERS} corners.`;
  return isFlat(corners) ? "Its corners are on one line." : "";
}

// Lines for a camera's table. They open no table of their own, so they can go anywhere in it.
export function asToml(shapes) {
  const list = ({ corners }) => `[${corners.map((corner) => `[${corner.join(", ")}]`).join(", ")}]`;
  const [masks, zones] = ["mask", "zone"].map((kind) => shapes.filter((each) => each.kind === kind));
  const key = (name) => (name.includes(" ") ? `"${name}"` : name);
  return [
    masks.length ? `masks = [\n${masks.map((mask) => `  ${list(mask)},\n`).join("")}]` : "masks = []",
    ...zones.map((zone) => `zones.${key(zone.name)} = ${list(zone)}`),
    "",
  ].join("\n");
}

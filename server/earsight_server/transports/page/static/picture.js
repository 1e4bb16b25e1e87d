// A camera's picture, with its zones, masks and boxes drawn over it.

import { call } from "./api.js";
import { sleep } from "./clock.js";
import { element, showList } from "./dom.js";

const RETRY_SECONDS = 1;
const TIMEOUT_SECONDS = 5;

function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const each of Object.entries(attributes)) made.setAttribute(...each);
  return made;
}

// Puts an element at a point of the picture, which is in shares of its width and height.
export function place(node, [x, y]) {
  Object.assign(node.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  return node;
}

// A shape is a kind ("zone", "mask" or "box"), a name and corners.
export function shapesOf({ zones = {}, masks = [] }, objects = []) {
  return [
    ...masks.map((corners) => ({ kind: "mask", name: "", corners })),
    ...Object.entries(zones).map(([name, corners]) => ({ kind: "zone", name, corners })),
    ...objects.map(({ label, box: [left, top, right, bottom] }) => ({
      kind: "box",
      name: label,
      corners: [[left, top], [right, top], [right, bottom], [left, bottom]],
    })),
  ];
}

export class Picture {
  image;
  #outlines = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" });
  #names = element("div", { className: "names", ariaHidden: "true" });

  constructor(alt, properties = {}) {
    const image = (this.image = element("img", { alt, draggable: false, ...properties }));
    this.element = element("div", { className: "picture" }, image, this.#outlines, this.#names);
    image.onload = () => this.element.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
  }

  draw(shapes) {
    showList(this.#outlines, shapes, ({ kind, corners }) => svg("polygon", { class: kind, points: corners.join(" ") }));
    const named = shapes.filter(({ name, corners }) => name && corners.length);
    showList(this.#names, named, ({ kind, name, corners }) => {
      // A zone's name goes at its foot, so that it does not hide that of a box in it.
      const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
      const point = [Math.min(...xs), kind === "zone" ? Math.max(...ys) : Math.min(...ys)];
      return place(element("span", { className: kind }, name), point);
    });
  }

  // Shows the camera's present view, and gives the objects in it.
  async load(camera) {
    const { data, headers } = await call(`frame?${new URLSearchParams({ camera })}`, { seconds: TIMEOUT_SECONDS });
    const old = this.image.src;
    this.image.src = URL.createObjectURL(data);
    await this.image.decode().catch(() => {});
    URL.revokeObjectURL(old);
    return JSON.parse(headers.get("Earsight-Objects"));
  }
}

// It follows a camera until it is closed. A picture that is not current is not shown.
export class LivePicture extends Picture {
  isMissing = false; // Whether the server has said that it has none.
  isWanted = true;
  shapes = {}; // The camera's zones and masks.
  #closed = false;

  constructor(camera, seconds) {
    super(`The picture from ${camera}`);
    this.element.hidden = true;
    this.#follow(camera, seconds);
  }

  close() {
    this.#closed = true;
    this.element.remove();
    URL.revokeObjectURL(this.image.src);
  }

  async #follow(camera, seconds) {
    while (!this.#closed) {
      const objects = document.hidden || !this.isWanted ? null : await this.load(camera).catch((error) => error);
      this.isMissing = objects?.code === "UNAVAILABLE";
      this.element.hidden = !Array.isArray(objects);
      if (!this.element.hidden) this.draw(shapesOf(this.shapes, objects));
      await sleep(objects instanceof Error ? RETRY_SECONDS : seconds);
    }
  }
}

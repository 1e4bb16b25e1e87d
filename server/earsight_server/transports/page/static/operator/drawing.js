// Lets the corners of one shape be added, moved and removed on a picture, by pointer or by keyboard.

import { element } from "../dom.js";
import { place } from "../picture.js";
import { share } from "./shapes.js";

const [STEP, FINE_STEP] = [0.05, 0.005];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const REMOVING = ["Backspace", "Delete"];

const inWords = ([x, y]) => `${Math.round(1000 * x) / 10}% across, ${Math.round(1000 * y) / 10}% down`;

function stepped(point, { key, shiftKey }) {
  return point.map((each, axis) => share(each + ARROWS[key][axis] * (shiftKey ? FINE_STEP : STEP)));
}

export class Drawing {
  #shape = null;
  #cursor = [0.5, 0.5];
  #mark = element("span", { className: "cursor" });
  #handles = element("div");
  #changed;
  #say;

  // `changed` is called when the shape has, and `say` is given words for what was done.
  constructor(changed, say) {
    [this.#changed, this.#say] = [changed, say];
    // As an application, it gets the arrow keys that a screen reader would keep.
    this.surface = element("div", { className: "surface", tabIndex: 0, role: "application", ariaLabel: "Drawing area" }, this.#mark);
    this.surface.setAttribute("aria-describedby", "drawing-help");
    this.surface.onpointerup = (event) => event.button || this.#add(this.#pointOf(event));
    this.surface.onkeydown = (event) => this.#key(event);
    this.element = element("div", { className: "drawing" }, this.surface, this.#handles);
  }

  // Call it again when the shape has been changed elsewhere.
  show(shape) {
    this.#shape = shape;
    const [corners, handles] = [shape?.corners ?? [], this.#handles.children];
    while (handles.length > corners.length) this.#handles.lastChild.remove();
    while (handles.length < corners.length) this.#handles.append(this.#handle(handles.length));
    corners.forEach((corner, at) => (place(handles[at], corner).ariaLabel = `Corner ${at + 1}, ${inWords(corner)}`));
    place(this.#mark, this.#cursor);
  }

  #key(event) {
    if (event.key in ARROWS) {
      place(this.#mark, (this.#cursor = stepped(this.#cursor, event)));
      this.#say(inWords(this.#cursor));
    } else if (event.key === "Enter" || event.key === " ") this.#add(this.#cursor);
    else if (REMOVING.includes(event.key)) this.#remove((this.#shape?.corners.length ?? 0) - 1);
    else return;
    event.preventDefault();
  }

  #handle(at) {
    const handle = element("span", { className: "handle", tabIndex: 0, role: "application" });
    handle.onpointerdown = (event) => handle.setPointerCapture(event.pointerId);
    handle.onpointermove = (event) => handle.hasPointerCapture(event.pointerId) && this.#move(at, this.#pointOf(event));
    handle.onkeydown = (event) => {
      if (event.key in ARROWS) this.#move(at, stepped(this.#shape.corners[at], event));
      else if (REMOVING.includes(event.key)) this.#remove(at);
      else return;
      event.preventDefault();
    };
    return handle;
  }

  #add(point) {
    if (!this.#shape) return this.#say("Add a zone or a mask first.");
    this.#cursor = point;
    this.#say(`Corner ${this.#shape.corners.push(point)} is at ${inWords(point)}.`);
    this.#changed();
  }

  #move(at, point) {
    this.#shape.corners[at] = point;
    this.#say(`Corner ${at + 1} is at ${inWords(point)}.`);
    this.#changed();
  }

  #remove(at) {
    if (at < 0) return;
    this.#shape.corners.splice(at, 1);
    this.#say(`Corner ${at + 1} is removed.`);
    this.surface.focus();
    this.#changed();
  }

  #pointOf({ clientX, clientY }) {
    const { left, top, width, height } = this.surface.getBoundingClientRect();
    return [share((clientX - left) / width), share((clientY - top) / height)];
  }
}

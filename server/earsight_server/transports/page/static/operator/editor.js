// The dialog in which a camera's zones and masks are drawn. It changes nothing: it gives settings to paste.

import { byId, element, setText, showState } from "../dom.js";
import { Picture, shapesOf } from "../picture.js";
import { Drawing } from "./drawing.js";
import { asPercent, asToml, faultOf, fromPercent } from "./shapes.js";

const say = (text) => setText(byId("drawn"), text);

export class Editor {
  #drafts = new Map(); // Each camera's shapes, so that closing the dialog loses nothing.
  #camera;
  #shapes = [];
  #chosen = null;
  #rows = new Map(); // What brings each shape's row up to date.
  #picture;
  #drawing = new Drawing(() => this.#drawn(), say);

  constructor() {
    byId("add-zone").onclick = () => this.#add("zone");
    byId("add-mask").onclick = () => this.#add("mask");
    byId("copy").onclick = () => this.#copy();
  }

  open(camera) {
    if (!this.#drafts.has(camera.name)) this.#drafts.set(camera.name, structuredClone(shapesOf(camera)));
    [this.#camera, this.#shapes, this.#chosen] = [camera.name, this.#drafts.get(camera.name), null];
    this.#picture = new Picture(`The picture from ${camera.name}`);
    this.#picture.element.append(this.#drawing.element);
    this.#picture.load(camera.name).catch(() => say("The camera gives no picture now."));
    byId("editor-screen").replaceChildren(this.#picture.element);
    setText(byId("editor-title"), `Zones and masks of ${camera.name}`);
    say("");
    this.#list();
    byId("editor").showModal();
  }

  #add(kind) {
    let number = this.#shapes.filter((each) => each.kind === "zone").length + 1;
    while (this.#shapes.some((each) => each.name === `zone ${number}`)) number++;
    this.#shapes.push({ kind, name: kind === "zone" ? `zone ${number}` : "", corners: [] });
    this.#list();
    this.#choose(this.#shapes.at(-1));
  }

  #remove(shape) {
    this.#shapes.splice(this.#shapes.indexOf(shape), 1);
    if (this.#chosen === shape) this.#chosen = null;
    this.#list();
    byId("add-zone").focus();
    say(`The ${shape.kind} is removed.`);
  }

  #choose(shape) {
    this.#chosen = shape;
    this.#show();
    this.#drawing.surface.focus();
    say(`Drawing ${shape.name || "the mask"}.`);
  }

  #drawn() {
    this.#chosen.isUnreadable = false;
    this.#show();
  }

  #list() {
    this.#rows.clear();
    byId("shapes").replaceChildren(...this.#shapes.map((shape) => this.#row(shape)));
    this.#show();
  }

  #row(shape) {
    const number = this.#shapes.filter((each) => each.kind === shape.kind).indexOf(shape) + 1;
    const title = `${shape.kind === "zone" ? "Zone" : "Mask"} ${number}`;
    const name = element("input", { value: shape.name, maxLength: 40 });
    const corners = element("input", { placeholder: "10,20 50,20 50,80", spellcheck: false });
    const draw = element("button", { type: "button", onclick: () => this.#choose(shape) }, "Draw");
    const remove = element("button", { type: "button", onclick: () => this.#remove(shape) }, "Remove");
    const fault = element("p", { className: "fault" });
    name.oninput = () => {
      shape.name = name.value.trim();
      this.#show();
    };
    corners.oninput = () => {
      const typed = fromPercent(corners.value);
      Object.assign(shape, { corners: typed ?? shape.corners, isUnreadable: !typed });
      this.#show();
    };
    this.#rows.set(shape, () => {
      if (document.activeElement !== corners && !shape.isUnreadable) corners.value = asPercent(shape.corners);
      draw.ariaPressed = String(shape === this.#chosen);
      setText(fault, faultOf(shape, this.#shapes));
    });
    const fields = [shape.kind === "zone" && element("label", {}, "Name", name), element("label", {}, "Corners, in percent", corners)];
    const group = element("fieldset", {}, element("legend", {}, title), ...fields, draw, remove, fault);
    return element("li", { className: shape.kind }, group);
  }

  #show() {
    for (const update of this.#rows.values()) update();
    this.#picture.draw(this.#shapes);
    this.#drawing.show(this.#chosen);
    // Settings that left out a faulty mask would show what it hides.
    const isFaulty = this.#shapes.some((shape) => faultOf(shape, this.#shapes));
    byId("toml").value = isFaulty ? "" : asToml(this.#shapes);
    const help = `Paste this under [cameras.${this.#camera}], in place of any masks and zones that it has, and restart the server.`;
    showState(byId("toml-help"), isFaulty ? "Finish or remove each shape that has a fault." : help, isFaulty);
  }

  async #copy() {
    if (!byId("toml").value) return say(byId("toml-help").textContent);
    byId("toml").select();
    const isCopied = await navigator.clipboard?.writeText(byId("toml").value).then(() => true, () => false);
    say(isCopied ? "Copied." : "The settings are selected. Copy them by hand.");
  }
}

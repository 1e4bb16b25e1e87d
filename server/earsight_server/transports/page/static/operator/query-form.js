// The search and its filters. The page's address holds them, so that a reload or a link keeps them.

import { byId } from "../dom.js";

export class QueryForm {
  #form = byId("query");
  #changed;

  constructor(changed) {
    this.#changed = changed;
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    this.#form.onchange = ({ target }) => target.name !== "search" && this.#submit();
    this.#form.elements.search.oninput = ({ target }) => target.value || this.#submit();
  }

  // Lists the cameras, and their zones.
  offer(cameras) {
    const { camera, zone } = this.#form.elements;
    const chosen = cameras.filter((each) => !camera.value || each.name === camera.value);
    offer(camera, cameras.map((each) => each.name));
    offer(zone, [...new Set(chosen.flatMap((each) => Object.keys(each.zones)))]);
    this.cameras = cameras;
  }

  restore() {
    for (const [name, value] of new URLSearchParams(location.search)) {
      const control = [...this.#form.elements].find((each) => each.name === name);
      if (control && (!control.options || [...control.options].some((each) => each.value === value))) control.value = value;
    }
    this.#submit();
  }

  choose(camera) {
    this.#form.elements.camera.value = camera;
    this.#submit();
  }

  #submit() {
    this.offer(this.cameras);
    const query = Object.fromEntries(new FormData(this.#form));
    for (const label of this.#form.querySelectorAll(".between")) label.hidden = query.when !== "between";
    // A search's words stay out of the browser's history and of a proxy's log.
    const kept = Object.entries(query).filter(([name, value]) => value && name !== "search");
    window.history.replaceState(null, "", `?${new URLSearchParams(kept)}`);
    this.#changed(query);
  }
}

// They follow the first option, which is for all of them.
function offer(select, names) {
  const { value, options } = select;
  if (String([...options].slice(1).map((each) => each.value)) === String(names)) return;
  select.replaceChildren(options[0], ...names.map((name) => new Option(name)));
  select.value = names.includes(value) ? value : "";
}

// The controls whose settings this browser remembers.

import { byId } from "../dom.js";

// Gives the control its stored value, if it has such a one, and stores each change before it calls `changed`.
export function remember(id, changed) {
  const [control, stored] = [byId(id), localStorage.getItem(id)];
  const isBox = control.type === "checkbox";
  if (stored && isBox) control.checked = stored === "yes";
  else if (stored && [...control.options].some((option) => option.value === stored)) control.value = stored;
  control.onchange = () => {
    localStorage.setItem(id, isBox ? (control.checked ? "yes" : "no") : control.value);
    changed();
  };
}

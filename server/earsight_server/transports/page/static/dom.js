// Builds and updates elements. Words are only ever set as text.

export const byId = (id) => document.getElementById(id);

// Children that are false or empty are left out.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// Writing the same words would have a screen reader say them again.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function showState(node, text, isFault = false) {
  setText(node, text);
  node.classList.toggle("fault", isFault);
}

// Shows one child for each item. That of an item which has not changed stays where it is, and so
// keeps the focus and a screen reader's place.
export function showList(parent, items, render) {
  const shown = new Map([...parent.children].map((child) => [child.item, child]));
  const children = items.map((each) => {
    const item = JSON.stringify(each);
    const child = shown.get(item) ?? Object.assign(render(each), { item });
    shown.delete(item);
    return child;
  });
  const kept = new Set(children);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

// One stored event in the list, with its frame, which opens larger.

import { duration, timeOfDay } from "../clock.js";
import { byId, element, setText } from "../dom.js";
import { kindOf } from "../kinds.js";
import { Picture } from "../picture.js";

function when(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  const day = date.toLocaleDateString([], { weekday: "short", day: "numeric", month: "short" });
  return isToday ? timeOfDay(date) : `${day}, ${timeOfDay(date)}`;
}

function frameOf(event, alt) {
  const src = `api/frame?${new URLSearchParams({ camera: event.stream, seq: event.seq })}`;
  return new Picture(alt, { loading: "lazy", src });
}

function thumbnail(event, title) {
  const picture = frameOf(event, "");
  const onclick = () => {
    setText(byId("viewer-title"), title);
    byId("viewer-screen").replaceChildren(frameOf(event, title).element);
    byId("viewer").showModal();
  };
  const button = element("button", { type: "button", className: "screen", ariaLabel: `Picture: ${title}`, onclick }, picture.element);
  picture.image.onerror = () => button.remove(); // Frames are kept for less time than events.
  return button;
}

export function storedEntry(event) {
  const kind = kindOf(event);
  const text = event[kind.words] + (event.zones?.length ? `, in ${event.zones.join(" and ")}` : "");
  const length = kind.isSpan && (event.final ? `for ${duration(Math.max(1, event.end - event.start))}` : "going on");
  const facts = [event.stream, kind.heading, length].filter(Boolean).join(" · ");
  return element(
    "li",
    { className: kind.style ?? (event.is_fault ? "gap" : "") },
    element(
      "div",
      {},
      element("time", { dateTime: event.time }, when(event.time)),
      " ",
      element("span", { className: "kind" }, facts),
      element("p", {}, text),
    ),
    event.has_frame && thumbnail(event, `${event.stream}, ${when(event.time)}: ${text}`),
  );
}

// The one table of how each kind of event is shown and spoken. A new kind needs a row here.

// The order in which waiting lines are spoken.
export const Rank = { DANGER: 0, FAULT: 1, ANSWER: 2, SOUND: 3, CAPTION: 4 };

// words:      the field that says what it is
// isSpan:     whether it is told twice under one id: as it opens, and as it closes
// heading:    before its words in the timeline
// place:      the id of the element that shows it while it holds
// spoken:     a format for its words
// latestOnly: whether it takes the place of one that is waiting to be spoken
const KINDS = new Map(
  Object.entries({
    caption: { words: "text", isSpan: true, heading: "Seen", place: "caption", rank: Rank.CAPTION },
    sound: { words: "label", isSpan: true, heading: "Heard", place: "tags", rank: Rank.SOUND },
    scene: {
      words: "label",
      isSpan: true,
      heading: "Place",
      place: "tags",
      rank: Rank.SOUND,
      spoken: "Sounds like: {}",
      latestOnly: true,
    },
    // It has no rank, so it is not spoken: the caption that it opens is.
    object: { words: "label", isSpan: true, heading: "Object", place: "tags" },
    // Nor is speech: whoever hears the page has heard the words.
    speech: { words: "text", isSpan: true, heading: "Said", place: "words" },
    status: { words: "text", heading: "Status", place: "caption", rank: Rank.FAULT },
    answer: { words: "text", heading: "Answer", place: "answer", rank: Rank.ANSWER },
  }),
);
const DANGER = { ...KINDS.get("sound"), heading: "Danger", style: "danger", rank: Rank.DANGER, spoken: "{}!" };

// Undefined for a kind that has no row, which is neither shown nor spoken.
export function kindOf(event) {
  return event.type === "sound" && event.priority === "danger" ? DANGER : KINDS.get(event.type);
}

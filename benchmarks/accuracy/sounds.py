"""Scores YAMNet's everyday sound events through a running server.

Thresholds were set on fold 1 of ESC-10, so the other folds are scored.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.support import soundscapes
from benchmarks.support.harness import add_server_flags, served
from benchmarks.support.hearing import heard
from benchmarks.support.sound_scores import event_f1, segment_f1
from benchmarks.support.soundscapes import Span
from earsight import Client, Sound
from earsight_models.sound.recordings import Recording, read_esc10
from earsight_server.runtime.bundle import Bundle

# For each class of ESC-10: YAMNet's labels that name it, with all their kinds; and the wider labels
# that are true of it, without their other kinds.
ANIMAL = ["Animal", "Domestic animals, pets"]
CLASSES = {
    "Dog": (["Dog"], [*ANIMAL, "Canidae, dogs, wolves"]),
    "Rooster": (
        ["Chicken, rooster"],
        [*ANIMAL, "Fowl", "Bird", "Livestock, farm animals, working animals"],
    ),
    "Rain": (["Rain"], ["Water", "Liquid"]),
    "Sea waves": (["Ocean"], ["Water", "Liquid"]),
    "Crackling fire": (["Fire"], []),
    "Crying baby": (["Crying, sobbing"], []),
    "Sneeze": (["Sneeze"], []),
    "Clock tick": (["Clock"], ["Mechanisms"]),
    "Helicopter": (["Aircraft"], ["Vehicle", "Engine"]),
    "Chainsaw": (["Chainsaw"], ["Engine", "Light engine (high frequency)", "Tools", "Power tool"]),
}


def score_mixes(client: Client, clips: Sequence[Recording], parents: dict[str, str]) -> None:
    names = {label: name for name, (labels, _) in CLASSES.items() for label in labels}

    def named(label: str) -> str:
        return names.get(label) or (named(parents[label]) if parents.get(label) else "")

    def fits(event: Span, span: Span) -> bool:
        true = event.label == span.label or event.label in CLASSES[span.label][1]
        return true and span.start - 1 <= event.start <= span.end + 1

    pairs = [
        (
            spans,
            [
                Span(event.start, event.end, named(event.label) or event.label)
                for event in heard(client, mix)
                if isinstance(event, Sound) and event.final
            ],
        )
        for mix, spans in soundscapes.mixes(clips, np.random.default_rng(0))
    ]
    errors, exact, missed, strays = [], 0, Counter[str](), Counter[str]()
    for spans, events in pairs:
        for span in spans:
            if fitting := [event for event in events if fits(event, span)]:
                errors.append(abs(min(fitting).start - span.start))
                exact += any(event.label == span.label for event in fitting)
            else:
                missed[span.label] += 1
        strays.update(e.label for e in events if not any(fits(e, span) for span in spans))
    count, raised = sum(len(events) for _, events in pairs), len(errors) / len(clips)
    print(f"Of {len(clips)} mixed clips, {raised:.1%} raise a fitting event,", end=" ")
    print(f"and {exact / len(clips):.1%} one that names the class.")
    print(f"  {np.mean(np.array(errors) <= 1):.1%} of the former start within 1 s.")
    print(f"  {1 - strays.total() / count:.1%} of all {count} events fit.")
    collars = ", ".join(f"{event_f1(pairs, collar):.3f} at {collar} s" for collar in (0.2, 1.0))
    print(f"  Segment F1 {segment_f1(pairs):.3f}; event F1 {collars}")
    print(f"  Missed: {missed.most_common()}\n  Not fitting: {strays.most_common(12)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--esc10", type=Path, required=True, metavar="DIR")
    add("--tuning", action="store_true", help="score fold 1 instead")
    add_server_flags(parser, plot=False)
    args = parser.parse_args()

    model = Bundle.open(args.models).manifest.sound
    if not model.source:
        parser.error(
            "the bundle has no YAMNet, and the shipped network has learnt from these clips"
        )
    clips = [clip for clip in read_esc10(args.esc10) if (clip.fold == 1) == args.tuning]
    with served(args) as server, Client(server.address) as client:
        score_mixes(client, clips, {label.name: label.parent for label in model.labels})


if __name__ == "__main__":
    main()

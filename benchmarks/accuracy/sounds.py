"""Scores sound events through a running server: what it finds, and what it raises falsely.

Thresholds were set on fold 1 of each data set, so the other folds are scored.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.support import soundscapes
from benchmarks.support.harness import add_server_flags, served
from benchmarks.support.sound_scores import event_f1, segment_f1
from benchmarks.support.soundscapes import Span
from earsight import AudioFormat, Client, Packet, Sound
from earsight_models.sound.recordings import Recording, read_esc10, read_urbansound8k
from earsight_server.media.audio import SAMPLE_RATE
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
Hear = Callable[[np.ndarray], list[Sound]]


def score_mixes(hear: Hear, clips: Sequence[Recording], parents: dict[str, str]) -> None:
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
                for event in hear(mix)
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


def dangers(hear: Hear, samples: np.ndarray) -> list[str]:
    return [event.label for event in hear(samples) if event.priority == "danger"]


def score_dangers(hear: Hear, clips: Sequence[Recording]) -> None:
    noise = soundscapes.machines(clips)
    alerts, hours = dangers(hear, noise), len(noise) / SAMPLE_RATE / 3600
    print(f"{hours:.2f} h of machines raise {len(alerts) / hours:.1f} alerts an hour: {alerts}")
    for label in ("siren", "car_horn"):
        own = [clip for clip in clips if clip.label == label and clip.foreground]
        raised = sum(bool(dangers(hear, clip.samples)) for clip in own)
        print(f"{raised} of {len(own)} foreground clips of {label} raise one")


def score_quiet_hour(hear: Hear, folder: Path) -> None:
    minutes = soundscapes.quiet_hour(folder, np.random.default_rng(0))
    alerts = [(n, alert) for n, minute in enumerate(minutes) for alert in dangers(hear, minute)]
    print(f"An hour of room noise, speech and music raises {len(alerts)}, by minute: {alerts}")


def heard_by(client: Client) -> Hear:
    def hear(samples: np.ndarray) -> list[Sound]:
        pcm = (samples.clip(-1, 1) * 32767).astype("<i2")
        packets = (
            Packet("audio", start / SAMPLE_RATE, pcm[start : start + SAMPLE_RATE].tobytes())
            for start in range(0, len(pcm), SAMPLE_RATE)
        )
        events = client.stream(packets, live=False, audio=AudioFormat("pcm", SAMPLE_RATE))
        return [event for event in events if isinstance(event, Sound) and event.final]

    return hear


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--esc10", type=Path, required=True, metavar="DIR")
    add("--urbansound8k", type=Path, required=True, metavar="DIR")
    add("--unheard", type=Path, required=True, metavar="DIR", help="holds speech/ and music/")
    add("--tuning", action="store_true", help="score fold 1 instead")
    add_server_flags(parser, plot=False)
    args = parser.parse_args()

    def scored(clips: list[Recording]) -> list[Recording]:
        return [clip for clip in clips if (clip.fold == 1) == args.tuning]

    model = Bundle.open(args.models).manifest.sound
    print(f"Sound model {model.name}")
    with served(args) as server, Client(server.address) as client:
        hear = heard_by(client)
        if model.source:  # The shipped network has learnt from every ESC-10 clip.
            parents = {label.name: label.parent for label in model.labels}
            score_mixes(hear, scored(read_esc10(args.esc10)), parents)
        score_dangers(hear, scored(read_urbansound8k(args.urbansound8k)))
        score_quiet_hour(hear, args.unheard)


if __name__ == "__main__":
    main()

"""YAMNet as a teacher: it names recordings that have no label, and says what else is in any."""

from dataclasses import replace

import numpy as np

from earsight_server.errors import BadSetup
from earsight_server.inference.sound import SoundScorer, at_rest
from earsight_server.media.audio import HOP_SAMPLES, Windows
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.graph import Graph

from .recordings import UNLABELLED, Recording

# Our labels, and YAMNet's for the same sound.
NAMES = {
    "Speech": "Speech",
    "Music": "Music",
    "Dog": "Dog",
    "Bird": "Bird",
    "Bang": "Explosion",
    "Footsteps": "Walk, footsteps",
    "Knock": "Knock",
    "Door": "Door",
    "Beep": "Beep, bleep",
    "Telephone": "Telephone",
    "Running water": "Water",
    "Rain": "Rain",
    "Crackling fire": "Fire",
    "Helicopter": "Helicopter",
    "Typing": "Typing",
    "Dishes": "Dishes, pots, and pans",
    "Clock tick": "Clock",
    "Siren": "Siren",
    "Horn": "Vehicle horn, car horn, honking",
}
NAMED = ("Bird", "Bang", "Dog", "Knock", "Footsteps")  # Of the others, it is only let raise doubt.
BESIDE = ("Speech", "Music", "Bird")  # What it may hear in a recording that has a label.
SURE, POSSIBLE = 0.5, 0.25
LISTENED_SAMPLES = 20 * HOP_SAMPLES


class Teacher:
    def __init__(self, bundle: Bundle) -> None:
        self._model = model = bundle.manifest.sound
        if not model.source:
            raise BadSetup("the teacher's bundle has no YAMNet: run `earsight export yamnet`")
        self._graph, theirs = (
            Graph(bundle.folder / model.graph),
            [each.name for each in model.labels],
        )
        self._rest = at_rest(model, self._graph)
        self._columns = [theirs.index(name) for name in NAMES.values()]

    def labelled(self, recording: Recording) -> Recording:
        if recording.label in ("Speech", "Music") or len(recording.samples) < HOP_SAMPLES // 4:
            return recording
        scorer = SoundScorer(self._model, self._graph.one, self._rest)
        samples = np.pad(recording.samples[:LISTENED_SAMPLES], (0, HOP_SAMPLES))
        windows = Windows(self._model.window, HOP_SAMPLES).add(samples)
        peaks = np.max([scorer.hear(window)["scores"][self._columns] for _, window in windows], 0)
        return _relabelled(recording, dict(zip(NAMES, peaks, strict=True)))


def _relabelled(recording: Recording, scores: dict[str, float]) -> Recording:
    if recording.label != UNLABELLED:
        return replace(recording, maybe=tuple(name for name in BESIDE if scores[name] >= SURE))
    best = max(NAMED, key=scores.__getitem__)
    return replace(
        recording,
        label=best if scores[best] >= SURE else UNLABELLED,
        maybe=tuple(name for name in NAMES if scores[name] >= POSSIBLE),
    )

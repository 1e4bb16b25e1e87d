"""Has one stream's windows scored, and tells the sounds and scenes in them."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np

from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import LABEL_ROLE_PLACE
from earsight_server.events.kinds import Event
from earsight_server.inference.sound import SoundModels
from earsight_server.media.audio import HOP_SAMPLES, HOP_SECONDS
from earsight_server.pipeline.track import StreamContext

from .labels import SoundLabels
from .loudness import Level, Loudness
from .scenes import SceneEvents
from .sounds import SoundEvents


class SoundTagger:
    def __init__(self, context: StreamContext) -> None:
        manifest, options, tuning = context.engine.manifest, context.config.sounds, context.tuning
        sound, scene = manifest.sound, manifest.scene
        scorer = partial(context.engine.model(SoundModels).scorer, priority=context.priority)
        self._emitter, self._latest = context.emitter, context.state.sound

        choice = SoundLabels(sound, manifest.taught, options)
        self._labels, self._top = choice.labels, options.top_scores
        self._loudness = Loudness(tuning.loudness)
        self._scorers = [scorer(model) for model in (sound, *manifest.taught)]
        self._silence = np.zeros(len(self._labels), np.float32)
        self._sounds = SoundEvents(choice, self._emitter.new_id, tuning.sounds)

        self._scene_scorer = scorer(scene) if scene.graph else None
        labels = (scene if scene.graph else sound).labels
        self._places = [i for i, label in enumerate(labels) if label.role == LABEL_ROLE_PLACE]
        places = [labels[index] for index in self._places]
        self._scenes = SceneEvents(places, self._emitter.new_id, tuning.scenes)
        self._hops, self._hops_per_step = 0, round(tuning.scenes.step_seconds / HOP_SECONDS)

    def add(self, time: float, window: np.ndarray) -> None:
        """Takes the window that ends at `time`."""
        self._hops += 1
        level, hop = self._loudness.add(window), window[-HOP_SAMPLES:]
        self._latest.power = float(hop @ hop) / HOP_SAMPLES
        audible = level != Level.SILENT
        scores = self._scores(window, audible)
        self._emit(self._sounds.add(time, scores, level))
        self._latest.hears_danger = self._sounds.hears_danger
        if self._top:
            self._emitter.emit(self._top_scores(time, scores))
        self._emitter.observe_lag("sound", time)
        if self._places and self._hops % self._hops_per_step == 0:
            self._emit(self._scenes.add(time, self._place_scores(window, scores, audible)))

    def finish(self) -> None:
        """Closes what is open. It can be given more afterwards."""
        self._emit([*self._sounds.finish(), *self._scenes.finish()])
        self._latest.power, self._latest.hears_danger = math.nan, False

    def _place_scores(self, window: np.ndarray, scores: np.ndarray, audible: bool) -> np.ndarray:
        if not audible:
            return np.zeros(len(self._places), np.float32)
        return (self._scene_scorer.hear(window)["scores"] if self._scene_scorer else scores)[
            self._places
        ]

    def _scores(self, window: np.ndarray, audible: bool) -> np.ndarray:
        if not audible:
            for scorer in self._scorers:
                scorer.skip(window)
            return self._silence
        return np.concatenate([scorer.hear(window)["scores"] for scorer in self._scorers])

    def _top_scores(self, time: float, scores: np.ndarray) -> pb.Scores:
        best = np.argsort(-scores, kind="stable")[: self._top].tolist()
        # Highest last, since a taught label can share its name with the model's.
        top = {self._labels[i].name: round(float(scores[i]), 3) for i in best[::-1] if scores[i]}
        return pb.Scores(start=max(time - HOP_SECONDS, 0), end=time, scores=top)

    def _emit(self, events: Iterable[Event]) -> None:
        for event in events:
            self._emitter.emit(event)

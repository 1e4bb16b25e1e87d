"""One stream's audio: frames in, sounds and scenes out. It never waits for video work."""

import math
from collections.abc import Iterable

import av
import numpy as np

from earsight_protos.bundle_pb2 import LABEL_ROLE_PLACE, SoundModel
from earsight_protos.earsight_pb2 import Scores, SoundOptions
from earsight_protos.statuses import Code, status

from . import scenes
from .audio import HOP_SAMPLES, HOP_SECONDS, MonoTrack, Windows
from .ear import Ear
from .engine import Engine
from .loudness import Level, Loudness
from .outlet import Event, Outlet
from .sounds import SoundEvents
from .vocabulary import Vocabulary

LOST_SECONDS = 10.0  # This much video with no audio between means that the sound track has stopped.
HOPS_PER_STEP = round(scenes.STEP_SECONDS / HOP_SECONDS)


class Hearing:
    def __init__(self, engine: Engine, options: SoundOptions, outlet: Outlet) -> None:
        def ear(model: SoundModel) -> Ear:
            infer = engine.stages[model.graph].caller(outlet.live)
            return Ear(model, infer, engine.blanks[model.graph])

        sound, taught, scene = engine.manifest.sound, engine.manifest.taught, engine.manifest.scene
        vocabulary = Vocabulary(sound, taught, options)
        self._labels, self._top = vocabulary.labels, options.top_scores
        self._outlet, self._track, self._loudness = outlet, MonoTrack(), Loudness()
        size = max(HOP_SAMPLES, *(model.window for model in (sound, scene, *taught)))
        self._windows, self._hops, self._unheard_since = Windows(size, HOP_SAMPLES), 0, math.inf
        self._ears = [ear(model) for model in (sound, *taught)]
        self._lifted_ear = ear(sound)
        self._dangers = [index for index, label in enumerate(sound.labels) if label.danger]
        self._heard = self._lost = False
        self._silence = np.zeros(len(self._labels), np.float32)
        self._sounds = SoundEvents(vocabulary, outlet.new_id)

        self._scene_ear = ear(scene) if scene.graph else None
        labels = (scene if scene.graph else sound).labels
        self._places = [i for i, label in enumerate(labels) if label.role == LABEL_ROLE_PLACE]
        self._scenes = scenes.SceneEvents([labels[i] for i in self._places], outlet.new_id)

    def add(self, time: float, frame: av.AudioFrame) -> None:
        if self._lost and self._outlet.live:
            self._outlet.emit(status(Code.SOUND_BACK, time))
        self._unheard_since, self._heard, self._lost = math.inf, True, False
        for samples in self._track.add(time, frame):
            self._hear(self._windows.add(samples))

    def reached(self, time: float) -> None:
        """Takes the video's time, so that a sound ends even if its track just stops."""
        self._unheard_since = min(self._unheard_since, time)
        if self._heard and not self._lost and time - self._unheard_since > LOST_SECONDS:
            self._lost = True
            if self._outlet.live:  # Before the closings, which would pass for an all-clear.
                self._outlet.emit(status(Code.NO_SOUND, self._unheard_since))
            self._end_events()

    def finish(self) -> None:
        for samples in self._track.flush():
            self._hear(self._windows.add(samples))
        self._hear(self._windows.flush())
        self._end_events()

    def _end_events(self) -> None:
        self._emit([*self._sounds.finish(), *self._scenes.finish()])
        self._outlet.present.hears_danger = False

    def _hear(self, windows: Iterable[tuple[float, np.ndarray]]) -> None:
        for time, window in windows:
            self._hops += 1
            level = self._loudness.add(window)
            hop = window[-HOP_SAMPLES:]
            self._outlet.present.power = float(hop @ hop) / HOP_SAMPLES
            audible = level != Level.SILENT
            scores = self._scores(window, audible)
            self._emit(self._sounds.add(time, scores, level, self._loudness.has_lone_clicks))
            self._outlet.present.hears_danger = self._sounds.hears_danger
            if self._top:
                self._outlet.emit(self._top_scores(time, scores))
            self._outlet.observe_lag("sound", time)
            if self._places and self._hops % HOPS_PER_STEP == 0:
                self._emit(self._scenes.add(time, self._place_scores(window, scores, audible)))

    def _place_scores(self, window: np.ndarray, scores: np.ndarray, audible: bool) -> np.ndarray:
        if not audible:
            return np.zeros(len(self._places), np.float32)
        return (self._scene_ear.hear(window)["scores"] if self._scene_ear else scores)[self._places]

    def _scores(self, window: np.ndarray, audible: bool) -> np.ndarray:
        if not audible:
            for ear in (*self._ears, self._lifted_ear):
                ear.skip(window)
            return self._silence
        scores = np.concatenate([ear.hear(window)["scores"] for ear in self._ears])
        if (gain := self._loudness.lift) == 1:
            self._lifted_ear.skip(window)
        else:
            lifted = self._lifted_ear.hear(window, gain)["scores"]
            scores[self._dangers] = np.maximum(scores[self._dangers], lifted[self._dangers])
        return scores

    def _top_scores(self, time: float, scores: np.ndarray) -> Scores:
        best = np.argsort(-scores, kind="stable")[: self._top].tolist()
        # Highest last, since a taught label can share its name with the model's.
        top = {self._labels[i].name: round(float(scores[i]), 3) for i in best[::-1] if scores[i]}
        return Scores(start=max(time - HOP_SECONDS, 0), end=time, scores=top)

    def _emit(self, events: Iterable[Event]) -> None:
        for event in events:
            self._outlet.emit(event)

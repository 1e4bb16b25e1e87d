"""Turns scores of places into scenes, which change rarely. Plain policy."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from earsight_protos.bundle_pb2 import SoundLabel
from earsight_protos.earsight_pb2 import Scene
from earsight_server.config.tuning import TUNING, SceneTuning


class SceneEvents:
    def __init__(
        self,
        labels: Sequence[SoundLabel],
        new_id: Callable[[], int],
        tuning: SceneTuning = TUNING.scenes,
    ) -> None:
        self._tuning = tuning
        self._labels, self._new_id = labels, new_id
        self._thresholds = np.array([label.threshold for label in labels])
        self._belief = np.zeros(len(labels))
        self._since = np.zeros(len(labels))  # When each last had too little belief to matter.
        self._scene: Scene | None = None
        self._index, self._opened, self._ended = 0, -self._tuning.min_seconds, 0.0

    def add(self, time: float, scores: np.ndarray) -> Iterator[Scene]:
        """Takes the scores of the step that ends at `time`."""
        self._since[self._belief < self._tuning.forgetting * self._thresholds] = max(
            time - self._tuning.step_seconds, 0
        )
        self._belief += self._tuning.forgetting * (scores - self._belief)
        standing = self._belief / self._thresholds
        if scene := self._scene:
            scene.score = max(scene.score, round(self._belief[self._index], 2))
            if scores[self._index] >= self._tuning.hold * self._thresholds[self._index]:
                scene.end = time
            if standing[self._index] < self._tuning.hold * max(1, standing.max()):
                yield from self.finish()
        if (
            not self._scene
            and standing.max() >= 1
            and time - self._opened >= self._tuning.min_seconds
        ):
            self._index, self._opened = int(standing.argmax()), time
            start = max(self._since[self._index], self._ended)
            name, score = self._labels[self._index].name, round(self._belief[self._index], 2)
            self._scene = Scene(id=self._new_id(), start=start, end=time, label=name, score=score)
            yield self._told(self._scene, final=False)

    def finish(self) -> Iterator[Scene]:
        if scene := self._scene:
            self._scene, self._ended = None, scene.end
            yield self._told(scene, final=True)

    @staticmethod
    def _told(scene: Scene, final: bool) -> Scene:
        told = Scene(final=final)
        told.MergeFrom(scene)
        return told

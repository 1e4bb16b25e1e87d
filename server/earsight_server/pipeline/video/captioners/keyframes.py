"""Keeps a few frames of the open events, and chooses the ones to caption. Plain policy."""

from dataclasses import dataclass

import numpy as np

from earsight_server.config.tuning import CaptionTuning
from earsight_server.inference.features import Observation
from earsight_server.media.picture import Picture
from earsight_server.pipeline.view import View


@dataclass(frozen=True)
class Keyframe:
    """A frame that could be captioned."""

    seen: Observation
    view: View
    picture: Picture


class Keyframes:
    """The few that are kept, spread over the open events."""

    def __init__(self, tuning: CaptionTuning) -> None:
        self._tuning = tuning
        self._keyframes: list[Keyframe] = []

    def add(self, keyframe: Keyframe) -> None:
        keyframes = self._keyframes
        keyframes.append(keyframe)
        if len(keyframes) > self._tuning.keyframes:
            # Thin out where they are densest, but keep the newest two.
            times = np.array([each.seen.time for each in keyframes[:-1]])
            del keyframes[1 + int((times[2:] - times[:-2]).argmin())]

    def forget(self, before: float) -> None:
        self._keyframes[:-1] = [
            keyframe for keyframe in self._keyframes[:-1] if keyframe.seen.time >= before
        ]

    def freshest(self, start: float) -> Keyframe:
        """The newest frame, unless the one before it is also of the event and much sharper."""
        before, newest = self._keyframes[-2:][0], self._keyframes[-1]
        sharper = before.view.sharpness > self._tuning.much_sharper * newest.view.sharpness
        return before if sharper and before.seen.time > start else newest

    def better_than(self, told: Observation, start: float, end: float) -> Keyframe | None:
        """A frame for a revised caption, if the told one turned out not to show the event."""
        keyframes = [keyframe for keyframe in self._keyframes if start <= keyframe.seen.time < end]
        steady = [keyframe for keyframe in keyframes if keyframe.seen.settled]
        if len(steady) < 2:
            return None
        mean = np.mean([keyframe.seen.appearance for keyframe in keyframes], axis=0)
        mean /= np.linalg.norm(mean)
        best = max(steady, key=lambda keyframe: float(keyframe.seen.appearance @ mean))
        limit = max(
            self._tuning.untypical_distance,
            self._tuning.untypical_ratio * (1 - best.seen.appearance @ mean),
        )
        return best if 1 - told.appearance @ mean > limit else None

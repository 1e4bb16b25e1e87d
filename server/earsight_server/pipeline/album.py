"""Keeps a few frames of the open events, and chooses the ones to caption. Plain policy."""

from dataclasses import dataclass

import numpy as np

from .features import Observation
from .picture import Picture
from .view import View

CAPACITY = 8
MUCH_SHARPER = 1.4
# A caption is revised when its frame lies this far from the event's mean appearance, and this
# many times as far as a frame that was steady.
UNTYPICAL_DISTANCE = 0.1
UNTYPICAL_RATIO = 3.0


@dataclass(frozen=True)
class Photo:
    seen: Observation
    view: View
    picture: Picture


class Album:
    def __init__(self) -> None:
        self._photos: list[Photo] = []

    def add(self, photo: Photo) -> None:
        photos = self._photos
        photos.append(photo)
        if len(photos) > CAPACITY:
            # Thin out where they are densest, but keep the newest two.
            times = np.array([each.seen.time for each in photos[:-1]])
            del photos[1 + int((times[2:] - times[:-2]).argmin())]

    def forget(self, before: float) -> None:
        self._photos[:-1] = [photo for photo in self._photos[:-1] if photo.seen.time >= before]

    def freshest(self, start: float) -> Photo:
        """The newest frame, unless the one before it is also of the event and much sharper."""
        before, newest = self._photos[-2:][0], self._photos[-1]
        sharper = before.view.sharpness > MUCH_SHARPER * newest.view.sharpness
        return before if sharper and before.seen.time > start else newest

    def better_than(self, told: Observation, start: float, end: float) -> Photo | None:
        """A frame for a revised caption, if the told one turned out not to show the event."""
        photos = [photo for photo in self._photos if start <= photo.seen.time < end]
        steady = [photo for photo in photos if photo.seen.settled]
        if len(steady) < 2:
            return None
        mean = np.mean([photo.seen.appearance for photo in photos], axis=0)
        mean /= np.linalg.norm(mean)
        best = max(steady, key=lambda photo: float(photo.seen.appearance @ mean))
        limit = max(UNTYPICAL_DISTANCE, UNTYPICAL_RATIO * (1 - best.seen.appearance @ mean))
        return best if 1 - told.appearance @ mean > limit else None

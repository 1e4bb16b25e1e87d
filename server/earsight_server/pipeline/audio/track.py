"""One stream's audio: frames in, sounds and scenes out. It never waits for video work."""

import math
from collections.abc import Iterable
from functools import partial

import av
import numpy as np

from earsight_protos.statuses import Code, status
from earsight_server.media.audio import HOP_SAMPLES, FrameWindows
from earsight_server.media.decode import TimedFrame
from earsight_server.pipeline.track import StreamContext
from earsight_server.pipeline.worker import Worker

from .tagger import SoundTagger

MAX_WAITING = 4  # Windows. None is ever dropped: the decoding waits.


class AudioTrack:
    """The decoding thread cuts the sound into windows, and the worker scores them."""

    def __init__(self, context: StreamContext) -> None:
        manifest, self._context = context.engine.manifest, context
        sizes = (model.window for model in (manifest.sound, manifest.scene, *manifest.taught))
        self._windows = FrameWindows(max(HOP_SAMPLES, *sizes), HOP_SAMPLES)
        self._tagger, self._worker = SoundTagger(context), Worker(context.live, MAX_WAITING)
        self._heard = self._lost = False
        self._unheard_since = math.inf

    def add(self, timed: TimedFrame) -> None:
        if not isinstance(timed.frame, av.AudioFrame):
            return self._check_for_loss(timed.time)
        if self._lost:
            self._report(Code.SOUND_BACK, timed.time)
        self._unheard_since, self._heard, self._lost = math.inf, True, False
        self._hear(self._windows.add(timed.time, timed.frame))

    def finish(self) -> None:
        self._hear(self._windows.flush())
        if self._heard:
            self._worker.add(self._tagger.finish)
        self._worker.drain()

    def abandon(self) -> None:
        self._worker.abandon()

    def _hear(self, windows: Iterable[tuple[float, np.ndarray]]) -> None:
        for end, window in windows:
            self._worker.add(partial(self._tagger.add, end, window))

    def _check_for_loss(self, video_time: float) -> None:
        """So that a sound ends even if its track just stops."""
        self._unheard_since = min(self._unheard_since, video_time)
        is_lost = video_time - self._unheard_since > self._context.tuning.sounds.lost_seconds
        if is_lost and self._heard and not self._lost:
            self._lost = True
            # Before the closings, which would pass for an all-clear.
            self._report(Code.NO_SOUND, self._unheard_since)
            self._worker.add(self._tagger.finish)

    def _report(self, code: Code, start: float) -> None:
        if self._context.live:
            self._worker.add(partial(self._context.emitter.emit, status(code, start)))

"""One stream's speech: frames in, utterances out."""

import math
from collections.abc import Iterable
from functools import partial

import av
import numpy as np

from earsight_protos import earsight_pb2 as pb
from earsight_server.media.audio import HOP_SAMPLES, HOP_SECONDS, FrameWindows
from earsight_server.media.decode import TimedFrame
from earsight_server.pipeline.track import StreamContext
from earsight_server.pipeline.worker import Worker

from .listener import Listener, window_size
from .options import checked_language

MAX_WAITING = round(30 / HOP_SECONDS)  # Windows. On a live stream, older ones are dropped.


class SpeechTrack:
    """The decoding thread cuts the sound into windows, and never waits for the worker."""

    def __init__(self, context: StreamContext) -> None:
        engine, self._context = context.engine, context
        language = checked_language(engine.manifest, context.config.speech.language)
        self._listener = Listener(
            engine,
            context.priority,
            language,
            context.emitter.new_id,
            context.tuning.speech,
            context.state.usage.charge,
        )
        self._windows = FrameWindows(window_size(engine), HOP_SAMPLES)
        count_drop = engine.metrics.drops.labels("stale_speech").inc
        self._worker = Worker(context.live, MAX_WAITING, count_drop)
        self._heard_at, self._muted_until = math.inf, -math.inf
        context.state.sound.transcribed = True
        if context.live:
            self._worker.add(self._listener.load)  # So that the first words are not late.

    def add(self, timed: TimedFrame) -> None:
        if isinstance(timed.frame, av.AudioFrame):
            self._heard_at = timed.time
            if self._context.state.sound.own_voice:
                self._muted_until = timed.time + timed.frame.samples / timed.frame.sample_rate
            self._hear(self._windows.add(timed.time, timed.frame))
        elif timed.time - self._heard_at > self._context.tuning.sounds.lost_seconds:
            self._heard_at = math.inf
            self._worker.add(self._end_utterance)

    def finish(self) -> None:
        self._hear(self._windows.flush())
        self._worker.drain()
        self._end_utterance()

    def abandon(self) -> None:
        self._worker.abandon()

    def _hear(self, windows: Iterable[tuple[float, np.ndarray]]) -> None:
        for end, window in windows:
            is_muted = end - HOP_SECONDS < self._muted_until
            self._worker.add(
                partial(self._step, end, np.zeros_like(window) if is_muted else window)
            )

    def _step(self, end: float, window: np.ndarray) -> None:
        self._emit(self._listener.add(end, window))
        self._context.emitter.observe_lag("speech", end)

    def _end_utterance(self) -> None:
        self._emit(self._listener.finish())

    def _emit(self, events: Iterable[pb.Speech]) -> None:
        for event in events:
            self._context.emitter.emit(event)

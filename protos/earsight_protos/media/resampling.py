"""Resamples audio whose format can change on the way."""

from typing import Any

import av


class Resampler:
    """An audio resampler for any run of formats. PyAV's refuses all but the first."""

    def __init__(self, format: str, layout: str | None, rate: int) -> None:
        self._wanted: dict[str, Any] = {"format": format, "layout": layout, "rate": rate}
        self._given: tuple[str, str, int] | None = None
        self._resampler = av.AudioResampler()

    def resample(self, frame: av.AudioFrame) -> list[av.AudioFrame]:
        frames = []
        if (given := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._given:
            frames = self.flush()
            self._given, self._resampler = given, av.AudioResampler(**self._wanted, threads=1)
        return frames + self._resampler.resample(frame)

    def flush(self) -> list[av.AudioFrame]:
        given, self._given = self._given, None
        return self._resampler.resample(None) if given else []

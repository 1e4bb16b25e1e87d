"""Chooses a container's tracks as a player does."""

from typing import Any

from av.stream import Disposition


def main_video(container: Any) -> list[Any]:
    """One track or none. A cover picture is no video."""
    return _default(
        [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    )


def main_audio(container: Any) -> list[Any]:
    """One track or none."""
    audio = [stream for stream in container.streams.audio if stream.codec_context]
    # A camera may declare a track and send nothing on it, which leaves its rate unknown.
    return _default([stream for stream in audio if stream.codec_context.rate] or audio)


def _default(streams: list[Any]) -> list[Any]:
    return sorted(streams, key=lambda stream: not stream.disposition & Disposition.default)[:1]

"""Reads the cues of a WebVTT or SRT file."""

import html
import io
import re
from pathlib import Path

import av

from earsight_server.errors import BadInput

from .video import Event

FORMATS = {".vtt": "webvtt", ".srt": "srt"}
MARKUP = re.compile(r"</?[a-zA-Z0-9][^<>]*>|\{\\[^{}]*\}")
# A line with an arrow, and then one with text.
CUE = re.compile(r"^[^\w\n]*\d.*-->.*\n.*\S", re.MULTILINE)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise BadInput(f"{path} is not UTF-8 text: save it as that") from error


def read_cues(path: Path) -> list[Event]:
    text = read_text(path)
    # FFmpeg takes a line of spaces for text, and so would join two cues.
    text = "\n".join(line.strip() for line in text.strip().split("\n")) + "\n"
    with av.open(io.BytesIO(text.encode()), "r", FORMATS[path.suffix.lower()]) as container:
        cues = [
            (bytes(each).decode(), each.pts * each.time_base, each.duration * each.time_base)
            for each in container.demux()
            if each.size and each.pts is not None and each.duration is not None
        ]
    # FFmpeg stops at a cue that it cannot read, or joins it to the last, and says nothing.
    if len(cues) < (written := len(CUE.findall(text))):
        raise BadInput(f"{path}: only {len(cues)} of its {written} cues can be read")
    return [
        Event((" ".join(html.unescape(MARKUP.sub("", said)).split()),), float(at), float(at + span))
        for said, at, span in cues
    ]

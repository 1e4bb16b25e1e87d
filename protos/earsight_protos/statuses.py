"""Every status code, with its sentence."""

from enum import StrEnum
from typing import NamedTuple

from . import earsight_pb2 as pb


class Code(StrEnum):
    TOO_DARK = "too_dark"
    COVERED = "covered"
    BLURRED = "blurred"
    NO_PICTURE = "no_picture"
    CLEAR = "clear"
    NO_SOUND = "no_sound"
    SOUND_BACK = "sound_back"
    VIDEO_PAUSED = "video_paused"
    VIDEO_RESUMED = "video_resumed"
    OFFLINE = "offline"
    ONLINE = "online"
    MISSED = "missed"
    NOT_STORING = "not_storing"
    STORING = "storing"
    FOUND = "found"


class Meaning(NamedTuple):
    topic: str  # A status takes the place of the last one on its topic.
    is_fault: bool  # Whether it stands until then.
    text: str


MEANINGS: dict[str, Meaning] = {
    Code.TOO_DARK: Meaning("view", True, "Too dark to describe."),
    Code.COVERED: Meaning("view", True, "The camera is covered, or sees a blank surface."),
    Code.BLURRED: Meaning("view", True, "Too blurred to describe."),
    Code.NO_PICTURE: Meaning("view", True, "The camera sends no picture."),
    Code.CLEAR: Meaning("view", False, "The view is clear again."),
    Code.NO_SOUND: Meaning("sound", True, "The sound has stopped. Alarms cannot be heard."),
    Code.SOUND_BACK: Meaning("sound", False, "The sound is back."),
    Code.VIDEO_PAUSED: Meaning(
        "load", True, "The server is full. Video is paused, and sound goes on."
    ),
    Code.VIDEO_RESUMED: Meaning("load", False, "Video is back."),
    # A new connection has a new view, so these take the place of a fault of the old one.
    Code.OFFLINE: Meaning("view", True, "The camera is not answering."),
    Code.ONLINE: Meaning("view", False, "The camera is back."),
    Code.MISSED: Meaning("history", False, "Some events were missed."),
    Code.NOT_STORING: Meaning("store", True, "Events are not being stored. Live ones go on."),
    Code.STORING: Meaning("store", False, "Events are being stored again."),
    Code.FOUND: Meaning("found", False, ""),  # Its text says what, and where.
}


def status(code: str, start: float) -> pb.Status:
    return pb.Status(start=start, code=code, text=MEANINGS[code].text)


def topic_of(code: str) -> str:
    """A code that is newer than this program is a topic of its own."""
    return MEANINGS[code].topic if code in MEANINGS else code

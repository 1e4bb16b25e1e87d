"""Where a thing lies, as the wearer of the camera faces."""

from enum import StrEnum, auto

from earsight_server.media.box import Box

# Of the view's width, to either side of its middle. That is about 7 degrees on most cameras.
AHEAD_WITHIN = 0.1


class Side(StrEnum):
    LEFT = auto()
    AHEAD = auto()
    RIGHT = auto()


def side_of(box: Box) -> Side:
    offset = box.centre[0] - 0.5
    if abs(offset) <= AHEAD_WITHIN:
        return Side.AHEAD
    return Side.LEFT if offset < 0 else Side.RIGHT

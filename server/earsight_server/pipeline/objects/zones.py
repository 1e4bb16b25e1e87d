"""Which of a camera's zones an object is in. Plain policy."""

from collections.abc import Mapping

from earsight_server.media.box import Box
from earsight_server.media.framing import Polygon

INSET = 0.005  # So that feet at the bottom of the view are in a zone that reaches it.


def zones_of(box: Box, zones: Mapping[str, Polygon]) -> tuple[str, ...]:
    """It goes by the middle of the box's lower edge, which is where a thing stands."""
    x, y = box.centre[0], min(box.bottom, 1) - INSET
    return tuple(name for name, corners in zones.items() if _holds(corners, x, y))


def _holds(corners: Polygon, x: float, y: float) -> bool:
    crossings = sum(
        (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)
        for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1], strict=True)
    )
    return crossings % 2 == 1

"""What makes a stored picture upright."""

import struct
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import av
import av.filter
from av.sidedata.sidedata import Type as SideData


@dataclass(frozen=True)
class Orientation:
    """The steps that make a picture upright, in the order in which they are taken."""

    transposed: bool = False
    mirrored: bool = False
    flipped: bool = False

    @classmethod
    def from_options(cls, clockwise: int | None, mirror: bool) -> Self | None:
        """None if the choice is left to the metadata."""
        if clockwise is None and not mirror:
            return None
        quarters = (clockwise or 0) // 90
        return cls(quarters % 2 == 1, (quarters in (1, 2)) != mirror, quarters >= 2)

    @classmethod
    def from_metadata(cls, frame: av.VideoFrame) -> Self:
        matrix = frame.side_data.get(SideData.DISPLAYMATRIX)
        if matrix is None:
            return cls()
        # The matrix shows pixel (x, y) at (a x + c y, b x + d y).
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, frame: av.VideoFrame) -> av.VideoFrame:
        """For frames that are to be encoded again, which loses their metadata."""
        steps = {"transpose": self.transposed, "hflip": self.mirrored, "vflip": self.flipped}
        if not any(steps.values()):
            return frame
        graph = av.filter.Graph()
        base = frame.time_base or Fraction(1)
        source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=base)
        filters = [graph.add(name) for name, taken in steps.items() if taken]
        graph.link_nodes(source, *filters, graph.add("buffersink")).configure()
        graph.vpush(frame)
        return graph.vpull()

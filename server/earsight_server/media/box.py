"""A part of a picture."""

from typing import NamedTuple

from earsight_protos import earsight_pb2 as pb


class Box(NamedTuple):
    """Its sides, as shares of the upright picture's width and height."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return max(self.right - self.left, 0.0)

    @property
    def height(self) -> float:
        return max(self.bottom - self.top, 0.0)

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def shared_area(self, other: "Box") -> float:
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:])).area

    def iou(self, other: "Box") -> float:
        """The intersection over the union."""
        shared = self.shared_area(other)
        return shared and shared / (self.area + other.area - shared)

    def overlap_of_smaller(self, other: "Box") -> float:
        """The share of the smaller that lies in the larger."""
        shared = self.shared_area(other)
        return shared and shared / min(self.area, other.area)

    def around(self, width: float, height: float) -> "Box":
        """A box of that size about the same centre, moved and cut to lie within the picture."""
        (x, y), width, height = self.centre, min(width, 1.0), min(height, 1.0)
        left = min(max(x - width / 2, 0.0), 1 - width)
        top = min(max(y - height / 2, 0.0), 1 - height)
        return Box(left, top, left + width, top + height)

    def pixels(self, width: int, height: int) -> tuple[float, float, float, float]:
        """Its sides in a picture of that size. It lies inside, and covers at least one pixel."""
        left = min(max(self.left * width, 0), width - 1)
        top = min(max(self.top * height, 0), height - 1)
        right = min(max(self.right * width, left + 1), width)
        return left, top, right, min(max(self.bottom * height, top + 1), height)

    def message(self) -> pb.Box:
        """As it is sent: cut to the picture, and rounded."""
        left, top, right, bottom = (round(min(max(float(side), 0), 1), 3) for side in self)
        return pb.Box(left=left, top=top, right=right, bottom=bottom)


WHOLE = Box(0.0, 0.0, 1.0, 1.0)

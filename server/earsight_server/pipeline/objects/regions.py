"""Boxes on a square grid of pixels, and the connected regions of a mask."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from earsight_server.media.box import Box

NEIGHBOURS = [(down, across) for down in range(-2, 3) for across in range(-2, 3)]


def window(box: Box, size: int) -> tuple[slice, slice]:
    left, top, right, bottom = box.pixels(size, size)
    return slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))


def union(boxes: Iterable[Box]) -> Box:
    left, top, right, bottom = zip(*boxes, strict=True)
    return Box(min(left), min(top), max(right), max(bottom))


def covered(boxes: Iterable[Box], size: int, margin: float) -> np.ndarray:
    mask = np.zeros((size, size), bool)
    for box in boxes:
        mask[window(box.around(margin * box.width, margin * box.height), size)] = True
    return mask


def regions(mask: np.ndarray, least_area: float) -> Iterator[Box]:
    """They are traced at half the size, which drops specks and thin lines. Cracks are bridged."""
    side = len(mask) // 2
    coarse = mask.reshape(side, 2, side, 2).sum((1, 3)) >= 3
    left = {(row, column) for row, column in np.argwhere(coarse).tolist()}
    while left:
        region = [min(left)]
        left.remove(region[0])
        for row, column in region:  # It grows as it is read.
            touching = left.intersection((row + down, column + by) for down, by in NEIGHBOURS)
            left -= touching
            region += touching
        if len(region) >= least_area * side**2:
            rows, columns = zip(*region, strict=True)
            sides = min(columns), min(rows), max(columns) + 1, max(rows) + 1
            yield Box(*(each / side for each in sides))

"""Puts pieces of print in reading order. Plain policy.

A piece is its four corners, clockwise from where its first letter's top lies.
"""

from functools import partial
from itertools import chain, groupby

import numpy as np

SAME_ROW = 0.5  # Of the lower piece's height.
# Columns are told from a table by their lines: on both sides of the gap, so many are long.
LONG, COLUMN_LINES, COLUMN_SHARE = 7.0, 3, 0.7  # The first is a length over a height.
WIDE = 1.5  # A piece this many times as long as high shows which way the print runs.


def lengths(pieces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Along the print, and across it."""
    return (
        np.linalg.norm(pieces[:, 1] - pieces[:, 0], axis=1),
        np.linalg.norm(pieces[:, 3] - pieces[:, 0], axis=1),
    )


def turned(pieces: np.ndarray, quarters: int) -> np.ndarray:
    """The same pieces, taken for print that is turned clockwise by so many quarters."""
    return np.roll(pieces, -quarters, 1)


def runs_sideways(pieces: np.ndarray) -> bool:
    along, across = lengths(pieces)
    return bool(across[across > WIDE * along].sum() > along[along > WIDE * across].sum())


def rows(pieces: np.ndarray) -> list[list[int]]:
    """The pieces' numbers, from the first row to the last, and in each from its start. A column of
    prose is read to its end before the next, and a table row by row."""
    direction = (pieces[:, 1] - pieces[:, 0]).sum(0)  # Long pieces count for more.
    direction = direction / (np.linalg.norm(direction) + 1e-9)
    upright = pieces @ np.array([direction, (-direction[1], direction[0])]).T
    return _in_order(upright, [*range(len(pieces))])


def _in_order(pieces: np.ndarray, numbers: list[int]) -> list[list[int]]:
    found = _rows(pieces, numbers)
    along, across = lengths(pieces)
    is_long, starts, ends = along > LONG * across, pieces[..., 0].min(1), pieces[..., 0].max(1)

    def is_prose(side: list[int]) -> bool:
        return bool(is_long[side].sum() >= max(COLUMN_LINES, COLUMN_SHARE * len(side)))

    # A piece has a margin, which may reach into the next column's.
    for gap in sorted(starts[n] + across[n] / 2 for n in numbers if is_long[n]):
        is_left, crosses = ends < gap, (starts + across < gap) & (ends >= gap)
        before = 0
        for is_crossed, group in groupby(found, partial(_holds_any, crosses)):
            run = list(group)
            after = before + len(run)
            left, right = ([n for n in chain(*run) if is_left[n] == s] for s in (True, False))
            if not is_crossed and is_prose(left) and is_prose(right):
                parts = [*chain(*found[:before])], left, right, [*chain(*found[after:])]
                return [row for part in parts for row in _in_order(pieces, part)]
            before = after
    return found


def _holds_any(marked: np.ndarray, row: list[int]) -> bool:
    return any(marked[each] for each in row)


def _rows(pieces: np.ndarray, numbers: list[int]) -> list[list[int]]:
    (x, y), heights = pieces.mean(1).T, lengths(pieces)[1]
    found: list[list[int]] = []
    for each in sorted(numbers, key=y.__getitem__):
        row = found[-1] if found else []
        if row and y[each] - y[row].mean() < SAME_ROW * min(heights[each], heights[row].mean()):
            row.append(each)
        else:
            found.append([each])
    return [sorted(row, key=x.__getitem__) for row in found]


def cut_edges(pieces: np.ndarray, width: int, height: int, margin: float) -> list[str]:
    """The edges of the picture that print runs into."""
    near = margin * lengths(pieces)[1]
    low, high = pieces.min(1).T, pieces.max(1).T
    gaps = {
        "left": low[0],
        "right": width - 1 - high[0],
        "top": low[1],
        "bottom": height - 1 - high[1],
    }
    return [edge for edge, gap in gaps.items() if (gap <= near).any()]

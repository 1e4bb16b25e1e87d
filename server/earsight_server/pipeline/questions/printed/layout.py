"""Puts pieces of print in reading order. Plain policy.

A piece is its four corners, clockwise from where its first letter's top lies.
"""

import numpy as np

SAME_ROW = 0.5  # Of the lower piece's height.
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
    """The pieces' numbers, from the first row to the last, and in each from its start."""
    direction = (pieces[:, 1] - pieces[:, 0]).sum(0)  # Long pieces count for more.
    direction = direction / (np.linalg.norm(direction) + 1e-9)
    centres, heights = pieces.mean(1), lengths(pieces)[1]
    x, y = centres @ direction, centres @ (-direction[1], direction[0])
    found: list[list[int]] = []
    for each in np.argsort(y, kind="stable").tolist():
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

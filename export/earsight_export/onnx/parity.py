"""Refuses graphs whose outputs stray from their originals'."""

import logging
from pathlib import Path

import numpy as np

from earsight_server.errors import BadSetup

log = logging.getLogger(__name__)
FLOAT_TOLERANCE = 1e-3
SAMPLE = Path(__file__).parents[1] / "sample.mp4"  # Made by scripts/make_sample.py.
SAMPLE_WORDS = "Good morning. The cat is awake, and your coffee is on the table."


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.linalg.norm(actual - expected) / (np.linalg.norm(expected) + 1e-12))


def require_close(
    name: str, error: float, tolerance: float = FLOAT_TOLERANCE, original: str = "torch"
) -> None:
    if not error <= tolerance:
        raise BadSetup(
            f"the exported {name} strays from {original}'s output by {error:.3g}, over the "
            f"limit of {tolerance:g}; the bundle was not changed"
        )
    log.info("%s: differs from %s by %.2g (limit %g)", name, original, error, tolerance)

"""Refuses graphs whose outputs stray from torch's."""

import logging

import numpy as np

from earsight_server.pipeline.errors import BadSetup

log = logging.getLogger(__name__)
FLOAT_TOLERANCE = 1e-3


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def require_close(name: str, error: float, tolerance: float = FLOAT_TOLERANCE) -> None:
    if not error <= tolerance:
        raise BadSetup(
            f"the exported {name} strays from torch's output by {error:.3g}, over the limit of "
            f"{tolerance:g}; the bundle was not changed"
        )
    log.info("%s: differs from torch by %.2g (limit %g)", name, error, tolerance)

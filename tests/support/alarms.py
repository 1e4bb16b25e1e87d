"""The standard patterns of home alarms, made apart from those that the network learns from."""

import numpy as np

from tests.support.media import RATE

TIMES = np.arange(4 * RATE) / RATE


def _square(hertz):
    return 0.3 * sum(np.sin(2 * np.pi * n * hertz * TIMES) / n for n in range(1, 8000 // hertz, 2))


def temporal_three(hertz):
    """A smoke alarm."""
    return _square(hertz) * (TIMES % 1 < 0.5) * (TIMES < 3)


def temporal_four(hertz):
    """A carbon monoxide alarm."""
    return _square(hertz) * (TIMES % 0.2 < 0.1) * (TIMES < 0.8)

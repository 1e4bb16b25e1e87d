"""Brings HDR pictures into the range that the models learnt from. Read as it is, one is grey and
flat. The curves and the level of white are those of ITU-R BT.2100 and BT.2408."""

import numpy as np

LEVELS = 1024
WHITE_NITS, HLG_PEAK_NITS = 203, 1000
KNEE = 0.8  # Of white. Brighter light is squeezed into what is left.
DISPLAY_GAMMA = 2.4
TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def _pq(signal: np.ndarray) -> np.ndarray:
    power = signal ** (1 / 78.84375)
    ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
    return 10_000 * ratio ** (1 / 0.1593017578125)


def _hlg(signal: np.ndarray) -> np.ndarray:
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return HLG_PEAK_NITS * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2


_SIGNAL = np.linspace(0, 1, LEVELS, dtype=np.float32)
# By FFmpeg's number for the transfer: each level's light, as a share of white.
CURVES = {16: _pq(_SIGNAL) / WHITE_NITS, 18: _hlg(_SIGNAL) / WHITE_NITS}


def standard(pixels: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """uint16 in BT.2020 -> uint8 in BT.709."""
    light = np.maximum(curve[pixels // (2**16 // LEVELS)] @ TO_BT709.T, 0)
    over = np.maximum(light - KNEE, 0)
    light += over / (1 + over / (1 - KNEE)) - over
    return (255 * light ** (1 / DISPLAY_GAMMA) + 0.5).astype(np.uint8)

"""Makes one channel of several, without the faults that would hide a sound from the models."""

import numpy as np

BAND_BINS = 25  # 100 Hz, in a block of a quarter of a second.
CANCELLED_BELOW = 0.4  # Of the power that the mean of unrelated channels would have.
LEAST_OFFSET = 1e-4  # Of full scale.


def downmix(block: np.ndarray) -> np.ndarray:
    """(samples, channels) -> (samples,): their mean, except in bands where they cancel. Crossed
    wires cancel everything, and two microphones can cancel an alarm's one tone."""
    samples, channels = block.shape
    if channels == 1:
        return block[:, 0]
    rows = np.ascontiguousarray(block.T)
    mean, spectra = rows.mean(0), np.fft.rfft(rows)
    mixed, edges = spectra.mean(0), np.arange(0, spectra.shape[1], BAND_BINS)
    own, kept = (np.add.reduceat(np.abs(each) ** 2, edges, -1) for each in (spectra, mixed))
    cancelled = kept < CANCELLED_BELOW * own.mean(0) / channels
    if not cancelled.any():
        return mean
    # The first loud one, since a choice that wavered between equals would click.
    lost = own[:, cancelled].sum(1)
    chosen = spectra[np.argmax(lost >= lost.max() / 2)]
    mended = np.where(np.repeat(cancelled, BAND_BINS)[: len(mixed)], chosen, mixed)
    return np.fft.irfft(mended, samples).astype(np.float32)


class OffsetRemover:
    """Takes out the constant that a cheap microphone adds. Other sound is left as it is."""

    def __init__(self) -> None:
        self._offset: float | None = None

    def remove(self, block: np.ndarray) -> np.ndarray:
        offset = float(block.mean())
        # A rumble has a mean too, but one that is small beside it, and keeps changing its sign.
        goes_on = offset * (self._offset or 0) > 0
        if abs(offset) < LEAST_OFFSET or not (goes_on or abs(offset) > block.std()):
            offset = 0.0
        before, self._offset = offset if self._offset is None else self._offset, offset
        if not (before or offset):
            return block
        return block - np.linspace(
            before, offset, len(block), dtype=np.float32
        )  # A step would click.

"""Tells one chime from another by its notes and their order, which a room leaves as they are."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, normalize

from earsight_server.media.audio import SAMPLE_RATE

from .features import at_one_level, half_overlapping

FRAME, HOP, FRAMES = 2048, 1024, 30
LOWEST_HERTZ, BANDS, BANDS_PER_OCTAVE = 250, 120, 24
STEADY_FRAMES = 4
FLOOR_BINS, PROMINENCE = 31, 8.0  # A tone has this many times the power of the bins around it.
FAINTEST = 1e-3  # As a share of the power of the loudest moment.
ROOT = 1 / 8  # Of a note's power, so that one which the room has weakened still counts.
APART_SECONDS = 0.12  # From the middle of a tune, for a note to count wholly as early or late.
TURN = math.pi / 3
PURE = 0.4  # The share of a chime's power that is in tones, at the least.
ALIKE, MATCH = 0.85, 0.72  # Cosines: between two takes of a tune, and for one to be heard.
PARTLY = 0.6  # The cosine between the notes of a tune and some of them, whatever their order.
EXACT = 0.7  # The share of a sound's answers that must repeat, for it to be known by its tune.
STEEPNESS = 30.0


class Tune(nn.Module):
    """(batch, samples) -> (batch, 2 * BANDS), from the last two seconds.

    Each quarter tone has a point in a plane. Its length is how loud that note is, and its angle how
    early it comes beside the others, so the result holds still while the window slides. The whole
    is as long as the share of the sound's power that is in tones."""

    window = FRAME + HOP * (FRAMES - 1)
    taper: Tensor
    bands: Tensor
    times: Tensor

    def __init__(self) -> None:
        super().__init__()
        hertz = torch.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE).clamp(min=1)
        places = BANDS_PER_OCTAVE * (hertz / LOWEST_HERTZ).log2()
        self.register_buffer("taper", torch.hann_window(FRAME))
        self.register_buffer("bands", (1 - (places[:, None] - torch.arange(BANDS)).abs()).relu())
        self.register_buffer("times", torch.arange(FRAMES - STEADY_FRAMES + 1) * HOP / SAMPLE_RATE)

    def forward(self, samples: Tensor) -> Tensor:
        samples = samples[:, -self.window :]
        frames = half_overlapping(at_one_level(samples), FRAME)
        parts = torch.view_as_real(torch.fft.rfft(frames * self.taper))
        power = avg_pool1d((parts * parts).sum(3).mT + 1e-3, STEADY_FRAMES, 1).mT
        floor = avg_pool1d(power.log(), FLOOR_BINS, 1, FLOOR_BINS // 2, count_include_pad=False)
        # Sums, since ONNX Runtime fuses a transpose wrongly into a product with a vector.
        loudest = (power * self.bands.sum(1)).sum(2).amax(1)[:, None, None]
        tones = (power - PROMINENCE * floor.exp()).relu() @ self.bands / loudest
        # (batch, BANDS) from here.
        sizes = (tones.amax(1) ** ROOT - FAINTEST**ROOT).relu()
        times = (self.times[:, None] * normalize(tones * tones, p=1, eps=1e-8)).sum(1)
        middle = (times * normalize(sizes, p=1, eps=1e-6)).sum(1, keepdim=True)
        angles = TURN * ((times - middle) / APART_SECONDS).clamp(-1, 1)
        points = torch.cat([sizes * angles.cos(), sizes * angles.sin()], 1)
        return normalize(points, eps=1e-2) * tones.sum(2).amax(1, keepdim=True)

    @torch.no_grad()
    def of(self, clips: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(clips)).numpy()


def _notes(tune: Tensor) -> Tensor:
    return tune.view(2, BANDS).norm(dim=0)


def repeated(takes: Tensor) -> Tensor:
    """The tunes of one sound's answers, as (tunes, 2 * BANDS). A sound that is not made of tones,
    or that differs each time as a cry does, has none."""
    left = normalize(takes[takes.norm(dim=1) >= PURE])
    tunes: list[Tensor] = []
    repeats = 0
    while len(left):
        alike = left @ left.T >= ALIKE
        group = alike[alike.sum(1).argmax()]
        tune, count, left = normalize(left[group].mean(0), dim=0), int(group.sum()), left[~group]
        # A lone take with some of a known tune's notes has lost the others, and is no new tune.
        is_flawed = count == 1 and any(_notes(tune) @ _notes(each) > PARTLY for each in tunes)
        tunes += [] if is_flawed else [tune]
        repeats += count if is_flawed or count >= min(2, len(takes)) else 0
    return torch.stack(tunes) if repeats >= EXACT * len(takes) else takes[:0]


class TuneCheck(nn.Module):
    """(batch, 2 * BANDS) -> (batch, labels): over 0.5 where a label's tune is heard, and 1 for a
    label that has no tune."""

    tunes: Tensor
    owners: Tensor

    def __init__(self, tunes: Sequence[Tensor]) -> None:
        """Takes each label's tunes."""
        super().__init__()
        counts = torch.tensor([len(each) for each in tunes])
        self.register_buffer("tunes", torch.cat(list(tunes)))
        self.register_buffer("owners", torch.eye(len(tunes)).repeat_interleave(counts, 0))

    def forward(self, heard: Tensor) -> Tensor:
        matches = torch.sigmoid(STEEPNESS * (normalize(heard, eps=1e-2) @ self.tunes.T - MATCH))
        return (matches[..., None] * self.owners).amax(1) + 1 - self.owners.amax(0)

"""The real clips, stills and cut-outs from which streams are composed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy.ndimage import median_filter

from earsight_models.data.clips import msvd_clips, read_msrvtt, sampled_frames

SIZE = 224
RATE = 8
CUT_LEVELS, CUT_RATIO = 18, 2.0  # A cut changes pixels this much, and this much more than usual.
EXTRA_STILLS = 0.03  # The share of stills that come from the fixed cameras' videos.

Random = np.random.Generator
Source = Callable[[float], Image.Image]  # What it shows at a time.


def _pick(rng: Random, paths: Sequence[Path]) -> Path:
    return paths[int(rng.integers(len(paths)))]


@cache
def _clip(path: Path) -> np.ndarray:
    """The clip's longest shot. A cut inside a view would be an event without a label."""
    frames = sampled_frames(path, RATE, SIZE)
    change = np.abs(np.diff(frames[:, ::8, ::8].astype(np.float32), axis=0)).mean((1, 2, 3))
    cuts = (change > CUT_LEVELS) & (change > CUT_RATIO * median_filter(change, 7, mode="mirror"))
    return max(np.split(frames, cuts.nonzero()[0] + 1), key=len)


@dataclass(frozen=True)
class Footage:
    clips: Sequence[Path]
    stills: Sequence[Path]
    cutouts: Sequence[Path]
    # Fixed cameras' videos hold events that nobody has timed, so they give only stills.
    cameras: Sequence[Path] = ()

    def view(self, rng: Random, moving: bool) -> Source:
        if moving:
            frames = _clip(_pick(rng, self.clips))
            start, last = rng.integers(len(frames)), max(1, len(frames) - 1)
            # Played back and forth, since a loop would put a cut in.
            return lambda t: Image.fromarray(
                frames[min(abs(int(start + t * RATE) % (2 * last) - last), len(frames) - 1)]
            )
        if self.cameras and rng.random() < EXTRA_STILLS:
            frames = _clip(_pick(rng, self.cameras))
        else:
            frames = sampled_frames(_pick(rng, self.stills), 1, SIZE)
        still = Image.fromarray(frames[rng.integers(len(frames))])
        return lambda _: still

    def thing(self, rng: Random) -> Source:
        """Something with an outline: a cut-out photograph, or a figure cut from a clip or still."""
        if self.cutouts and rng.random() < 0.35:
            cutout = Image.open(_pick(rng, self.cutouts)).convert("RGBA")
            cutout.thumbnail((SIZE, SIZE))
            return lambda _: cutout
        view, outline = self.view(rng, rng.random() < 0.6), _figure(rng)
        margin = rng.uniform(0.15, 0.35) * SIZE

        def shown(time: float) -> Image.Image:
            figure = view(time).resize(outline.size, box=(margin, 0, SIZE - margin, SIZE))
            figure.putalpha(outline)
            return figure

        return shown


def _figure(rng: Random) -> Image.Image:
    width = int(SIZE * rng.uniform(0.3, 0.7))
    outline = Image.new("L", (width, SIZE))
    draw = ImageDraw.Draw(outline)
    for top, bottom, inset in ((0, 0.25, 0.28), (0.15, 0.7, 0.03), (0.45, 1, 0.15)):
        left, right = width * inset * rng.uniform(0.5, 1.3, 2)
        draw.ellipse((left, top * SIZE, width - right, bottom * SIZE), fill=255)
    return outline.filter(ImageFilter.GaussianBlur(1))


def footage(
    split: str, msvd: Path, msrvtt: Path, cutouts: Path | None, cameras: Sequence[Path] = ()
) -> Footage:
    """The "test" split shares no clip, still or cut-out with "train" and "validate"."""
    seen, unseen = msvd_clips(msvd)
    stills = [video.path for video in read_msrvtt(msrvtt, split)]
    shapes = sorted(cutouts.glob("*.png")) if cutouts else []
    if split == "test":
        return Footage(unseen, stills, shapes[::4])
    return Footage(seen, stills, [path for i, path in enumerate(shapes) if i % 4], cameras)

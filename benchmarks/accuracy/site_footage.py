"""Composes footage to try `earsight learn` on: a fixed view, which the same few things visit."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from PIL import Image

from earsight_models.data.clips import pictures
from earsight_models.proposer.composer import Composition
from earsight_models.proposer.footage import SIZE, Footage, Random, Source

SECONDS, RATE, THINGS = 480, 2, 6


@dataclass(frozen=True)
class Site(Footage):
    def view(self, rng: Random, moving: bool) -> Source:
        _, first = next(pictures(self.cameras[0]))
        return lambda _: Image.fromarray(first.rgb(SIZE))

    def thing(self, rng: Random) -> Source:
        cutout = Image.open(self.cutouts[rng.integers(len(self.cutouts))]).convert("RGBA")
        return lambda _: cutout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camera", type=Path, help="its first frame is the view")
    parser.add_argument("cutouts", type=Path, help="PNG pictures with transparent backgrounds")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    rng, cutouts = np.random.default_rng(0), sorted(args.cutouts.glob("*.png"))
    site = Site((), (), list(rng.choice(cutouts, THINGS, replace=False)), [args.camera])
    with av.open(args.out, "w") as output:
        video = output.add_stream("libx264", RATE, width=SIZE, height=SIZE)
        for _, pixels in Composition(site, "fixed", rng, SECONDS).frames(RATE):
            output.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
        output.mux(video.encode(None))


if __name__ == "__main__":
    main()

"""Times `earsight teach` on a large pile of recordings, and measures its memory."""

import argparse
import csv
import shutil
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

import numpy as np

from benchmarks.support.harness import PeakMemory
from earsight_models.sound.recordings import Recording, read_urbansound8k
from earsight_models.teaching.methods import DEFAULT, METHODS
from earsight_server.media.audio import SAMPLE_RATE
from earsight_server.runtime.bundle import default_folder

SLOT, PER_FILE = 3 * SAMPLE_RATE, 1000


def pile(clips: list[Recording], count: int, folder: Path) -> list[str]:
    """Recordings with a second of some clip in every slot, over noise. Returns each one's label."""
    rng = np.random.default_rng(0)
    whole = [clip for clip in clips if len(clip.samples) > SAMPLE_RATE]
    chosen = [whole[i] for i in rng.integers(len(whole), size=count)]
    for first in range(0, count, PER_FILE):
        with wave.open(str(folder / f"{first}.wav"), "w") as file:
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            for clip in chosen[first : first + PER_FILE]:
                slot = rng.normal(0, 1e-4, SLOT)
                piece = clip.samples[rng.integers(len(clip.samples) - SAMPLE_RATE) :][:SAMPLE_RATE]
                slot[SAMPLE_RATE:-SAMPLE_RATE] += 0.5 * piece / (np.abs(piece).max() + 1e-9)
                file.writeframes((slot * 32767).astype("<i2").tobytes())
    return [clip.label for clip in chosen]


def answer(sheet: Path, labels: list[str]) -> None:
    with sheet.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    with sheet.open("w", encoding="utf-8") as file:
        file.write("clip,label\n")
        for row in rows:
            first, place = Path(row["recording"]).stem, Path(row["clip"]).stem.split("-")[-1]
            file.write(f"{row['clip']},{labels[int(first) + int(place) // SLOT]}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--urbansound8k", type=Path, required=True, metavar="DIR")
    add("--models", type=Path, default=default_folder(), metavar="DIR")
    add("--clips", type=int, default=20_000, metavar="N")
    add("--method", choices=[name for name in METHODS if name != "crtal"], default=DEFAULT)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        recordings, sheet = Path(scratch, "recordings"), Path(scratch, "labels.csv")
        recordings.mkdir()
        labels = pile(read_urbansound8k(args.urbansound8k), args.clips, recordings)
        models = shutil.copytree(args.models, Path(scratch, "bundle"))
        command = [sys.executable, "-m", "earsight", "teach", str(recordings), "--labels=100"]
        command += [f"--csv={sheet}", f"--models={models}", f"--method={args.method}"]
        for step in ("Asking", "Learning"):
            began = time.monotonic()
            with subprocess.Popen(command) as run, PeakMemory(run.pid) as memory:
                run.wait()
            if run.returncode:
                sys.exit(run.returncode)
            print(f"{step}: {time.monotonic() - began:.0f} s, with at most {memory.gb:.2f} GB")
            if step == "Asking":
                answer(sheet, labels)


if __name__ == "__main__":
    main()

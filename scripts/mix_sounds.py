"""Makes a synthetic set for SCN: MSR-VTT's silent videos, some with real sounds mixed in.

A quarter get an ESC-10 sound, which all their captions then name. A tenth get speech, music or
another sound that no caption names. Test videos take theirs from ESC-10's fifth fold.

    python scripts/mix_sounds.py MSRVTT ESC10 SOUNDS OUT
"""

import argparse
import csv
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from earsight_models.data.published import msrvtt
from earsight_models.sound.recordings import Recording, read_esc10, read_folders
from earsight_server.media.audio import SAMPLE_RATE

PHRASES = {
    "Dog": "a dog barks as",
    "Rooster": "a rooster crows as",
    "Rain": "rain falls as",
    "Sea waves": "waves crash as",
    "Crackling fire": "a fire crackles as",
    "Crying baby": "a baby cries as",
    "Sneeze": "someone sneezes as",
    "Clock tick": "a clock ticks as",
    "Helicopter": "a helicopter drones as",
    "Chainsaw": "a chainsaw runs as",
}
NAMED, UNNAMED = 0.25, 0.1
TEST_FOLD = 5


def loudest(recording: Recording, seconds: float) -> np.ndarray:
    samples, size = recording.samples, round(seconds * SAMPLE_RATE)
    starts = range(0, max(len(samples) - size, 0) + 1, SAMPLE_RATE // 4)
    return max((samples[at : at + size] for at in starts), key=lambda part: part @ part)


def with_sound(source: Path, target: Path, recording: Recording, gain: float) -> None:
    with av.open(source) as silent, av.open(target, "w") as output:
        video = output.add_stream_from_template(silent.streams.video[0])
        audio = output.add_stream("flac", SAMPLE_RATE, layout="mono")
        samples = gain * loudest(recording, silent.duration / av.time_base)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts, frame.time_base = SAMPLE_RATE, 0, Fraction(1, SAMPLE_RATE)
        for packet in silent.demux(silent.streams.video[0]):
            if packet.size:
                packet.stream = video
                output.mux(packet)
        output.mux([*audio.encode(frame), *audio.encode(None)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("msrvtt", "esc10", "sounds", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    rng, esc10 = np.random.default_rng(0), read_esc10(args.esc10)
    others = [each for each in read_folders(args.sounds) if len(each.samples) >= SAMPLE_RATE]
    unnamed = [
        [each for each in others if each.label == kind] for kind in ("Speech", "Music", "other")
    ]
    args.out.mkdir(parents=True, exist_ok=True)
    with (args.out / "captions.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["video", "split", "caption"])
        for video in msrvtt(args.msrvtt):
            path, phrase, draw = video.path.resolve(), "", rng.random()
            if draw < NAMED + UNNAMED:
                named = [e for e in esc10 if (e.fold == TEST_FOLD) == (video.split == "test")]
                choices = named if draw < NAMED else unnamed[rng.integers(len(unnamed))]
                sound = choices[rng.integers(len(choices))]
                path, phrase = (
                    args.out.resolve() / f"{video.name}.mp4",
                    PHRASES.get(sound.label, ""),
                )
                with_sound(video.path, path, sound, rng.uniform(0.2, 1))
            writer.writerows((path, video.split, f"{phrase} {text}") for text in video.captions)


if __name__ == "__main__":
    main()

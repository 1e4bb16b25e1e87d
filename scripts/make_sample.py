"""Makes the sample video. Needs `pip install piper-tts`.

The photographs come with scikit-image: the astronaut (NASA) and the rocket (SpaceX) are in the
public domain; the cat (Stefan van der Walt) and the coffee (Rachel Michetti) are CC0. The voice is
Piper's, trained on the public-domain LJ Speech recordings.
"""

from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from piper import PiperVoice
from scipy import signal
from skimage import data

from earsight_export.onnx.parity import SAMPLE_WORDS

OUTPUT = Path(__file__).parents[1] / "export/earsight_export/sample.mp4"
PHOTOS = ("chelsea", "coffee", "astronaut", "rocket")
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
WIDTH, HEIGHT, FPS, RATE = 480, 360, 12, 16_000
SHOT_SECONDS, PAN_SECONDS = 5, 1
SECONDS = SHOT_SECONDS * len(PHOTOS)


def frames() -> list[np.ndarray]:
    """The camera rests on each photograph, then pans to the next."""
    photos = [Image.fromarray(getattr(data, name)()) for name in PHOTOS]
    strip = np.hstack([ImageOps.fit(p, (WIDTH, HEIGHT), centering=(0.5, 0.2)) for p in photos])
    times = np.arange(SECONDS * FPS)[:, None] / FPS
    turns = SHOT_SECONDS * np.arange(1, len(PHOTOS))
    lefts = (WIDTH * ((times - turns) / PAN_SECONDS + 0.5).clip(0, 1).sum(1)).astype(int)
    return [np.ascontiguousarray(strip[:, left : left + WIDTH]) for left in lefts]


def sound() -> np.ndarray:
    """Speech from 1 s, and a smoke alarm's beeps from 11 s."""
    track = np.random.default_rng(0).normal(0, 0.001, SECONDS * RATE)
    hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
    voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", VOICE))
    speech = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(SAMPLE_WORDS)])
    speech = signal.resample_poly(speech, RATE, voice.config.sample_rate)
    track[RATE : RATE + len(speech)] += 0.5 * speech
    t = np.arange(4 * RATE) / RATE
    track[11 * RATE : 15 * RATE] += 0.2 * np.sin(2 * np.pi * 3100 * t) * (t % 0.5 < 0.3)
    return track.astype(np.float32)


def main() -> None:
    with av.open(OUTPUT, "w") as output:
        video = output.add_stream("libx264", FPS, {"crf": "25"}, width=WIDTH, height=HEIGHT)
        audio = output.add_stream(
            "aac", RATE, {"aac_coder": "twoloop"}, layout="mono", bit_rate=32_000
        )
        for pixels in frames():
            output.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
        samples = av.AudioFrame.from_ndarray(sound()[None], "fltp", "mono")
        samples.sample_rate, samples.pts = RATE, 0
        output.mux([*audio.encode(samples), *audio.encode(), *video.encode()])


if __name__ == "__main__":
    main()

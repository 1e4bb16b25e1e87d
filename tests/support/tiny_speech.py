"""Small ONNX graphs with Whisper's interface, and sounds whose words they know.

`spoken(text)` is the sample's voice, so that the sound model hears speech, with a faint tone that
stands for the text. Any other speech is written down as the sample's words.
"""

from functools import cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, decoders, models

from earsight_export.onnx.parity import SAMPLE, SAMPLE_WORDS
from earsight_protos.bundle_pb2 import Manifest, SpeechModel
from earsight_server.inference.speech.padding import PLACE_SAMPLES
from earsight_server.media.audio import SAMPLE_RATE, read_audio
from tests.support.tiny_graphs import save_graph

LOOP = "Hello" + " again" * 40
# With the language of each.
TEXTS = {
    SAMPLE_WORDS: "en",
    "Who is it?": "en",
    "Is there a cat?": "en",
    "Is there a dog?": "en",
    "What did they say?": "en",
    "What do you see?": "en",
    "Où est le chat ?": "fr",
    LOOP: "en",
}
LANGUAGES = ["de", "en", "fr"]
SPECIAL = ["endoftext", "startoftranscript", *LANGUAGES, "transcribe", "nocaptions", "notimestamps"]
TOKENS = [*dict.fromkeys(f"▁{word}" for text in TEXTS for word in text.split())]
TOKENS += [f"<|{name}|>" for name in SPECIAL]
PROMPT, LONGEST = 4, 64
TONES = 4000 + 250 * np.arange(len(TEXTS) - 1)  # For all but the first text.
TONE_LEVEL, TONE_SHARE = 0.25, 0.008  # Of the voice's amplitude, and the least of its power.


@cache
def spoken(text: str) -> np.ndarray:
    """16 kHz samples, with no silence around them: 3.8 s of the sample's words, or else 1.6 s."""
    voice = read_audio(SAMPLE, 5)[SAMPLE_RATE : round(4.8 * SAMPLE_RATE)]
    if text == SAMPLE_WORDS:
        return voice
    voice, hertz = voice[-round(1.6 * SAMPLE_RATE) :], TONES[[*TEXTS].index(text) - 1]
    loudness = np.sqrt(np.convolve(voice**2, np.full(PLACE_SAMPLES, 1 / PLACE_SAMPLES), "same"))
    tone = np.sin(2 * np.pi * hertz * np.arange(len(voice)) / SAMPLE_RATE)
    return (voice + TONE_LEVEL * loudness * tone).astype(np.float32)


def write_speech(folder: Path) -> Manifest:
    tokenizer = Tokenizer(models.WordLevel({name: n for n, name in enumerate(TOKENS)}, TOKENS[0]))
    tokenizer.decoder = decoders.Replace("▁", " ")
    tokenizer.save(str(folder / "spoken.json"))
    model = SpeechModel(
        source="tiny",
        encoder_graph=_encoder(folder),
        decoder_graph=_decoder(folder),
        tokenizer="spoken.json",
        languages=LANGUAGES,
    )
    return Manifest(speech=model)


def _encoder(folder: Path) -> str:
    """It gives the `text`'s number, and how much of the sound has `passed` at each place."""
    text = """(float[count] samples, int64[n] places, float[n] bias)
        => (int64 text, float[n] passed) {
        frames = Reshape(samples, by_place)
        parts = MatMul(frames, waves)
        powers = ReduceSumSquare<keepdims = 0>(parts, places_and_phases)
        total = ReduceSumSquare(samples)
        least = Mul(total, share)
        choices = Concat<axis = 0>(least, powers)
        text = ArgMax<keepdims = 0>(choices)
        levels = ReduceL2<keepdims = 0>(frames, last)
        sums = CumSum(levels, zero)
        whole = ReduceMax(sums)
        safe = Add(whole, tiny)
        shares = Div(sums, safe)
        padded = Pad(shares, room, one)
        passed = Gather(padded, places)
    }"""
    angles = 2 * np.pi * np.arange(PLACE_SAMPLES)[:, None] * TONES / SAMPLE_RATE
    return save_graph(
        folder / "speech-encoder.onnx",
        text,
        waves=np.stack([np.cos(angles), np.sin(angles)]) * (2 / PLACE_SAMPLES) ** 0.5,
        by_place=[-1, PLACE_SAMPLES],
        places_and_phases=[0, 1],
        **{"share": TONE_SHARE, "last": [-1], "zero": 0, "tiny": 1e-9, "one": 1.0},
        room=[0, 1500],
    )


def _decoder(folder: Path) -> str:
    """The words are spread evenly over the sound. After context it writes none, and so is asked
    again without."""
    text = """(int64[1, new] tokens, int32[1] last, int32[1] length, float[n] bias, int64 text,
        float[n] passed) => (float[1, width] next) {
        script = Gather(scripts, text)
        count = Shape<start = 1>(tokens)
        has_context = Greater(count, prompt)
        wide = Cast<to = 7>(last)
        index = Where(has_context, ended, wide)
        token = Gather(script, index)
        scores = Gather(sure_of, token)
        timing = Gather(timings, text)
        due = Gather(timing, last)
        early = Sub(passed, due)
        off = Abs(early)
        attention = Neg(off)
        next = Concat<axis = 1>(scores, attention)
    }"""
    scripts = np.full((len(TEXTS), LONGEST), TOKENS.index("<|endoftext|>"))
    timings = np.ones((len(TEXTS), LONGEST, 1))
    for row, (words, language) in enumerate(TEXTS.items()):
        tokens = [TOKENS.index(f"▁{word}") for word in words.split()]
        scripts[row, 0] = TOKENS.index(f"<|{language}|>")
        scripts[row, PROMPT - 1 :][: len(tokens)] = tokens
        timings[row, PROMPT - 1 :, 0][: len(tokens)] = np.linspace(0.02, 0.9, len(tokens))
    sure_of = 20 * (np.eye(len(TOKENS)) - 1)
    return save_graph(
        folder / "speech-decoder.onnx",
        text,
        scripts=scripts,
        timings=timings,
        sure_of=sure_of,
        prompt=PROMPT,
        ended=LONGEST - 1,
    )

"""Small ONNX graphs with the interfaces of the detector, the image-text model and the sentence
encoder.

The first two know a few photographs when they fill the view, and a patch of pure red, blue or green
as a person, a car or a dog. To the third, texts are alike if they are spelt alike.
"""

from pathlib import Path

import numpy as np
from skimage import data
from tokenizers import Tokenizer, models, pre_tokenizers

from earsight_protos.bundle_pb2 import DetectorModel, ImageTextModel, Manifest, SentenceModel
from earsight_server.pipeline.grounding.vocabulary import DETECTED, prompt
from tests.support import media
from tests.support.tiny_graphs import CELL_CONSTANTS, CELLS, GRID, layout, save_graph

PATCHES = {"person": (255, 0, 0), "car": (0, 0, 255), "dog": (0, 255, 0)}
# By scikit-image's name for the photograph. The detector has no label for the last two.
PHOTOGRAPHS = {
    "chelsea": "cat",
    "coffee": "cup",
    "astronaut": "person",
    "camera": "person",
    "rocket": "rocket",
    "coins": "coin",
}
BACKGROUND = "wall"
# The first stands for every other word, and the last tells a hot dog from a dog.
WORDS = [*dict.fromkeys(["<unk>", BACKGROUND, *PATCHES, *PHOTOGRAPHS.values(), "hot"])]
SIDE = 8 * GRID
TEXT_TOKENS, SENTENCE_UNITS, TRIGRAMS = 16, 96, 2039

# (batch, SIDE, SIDE, 3) `pixels` -> `masks` (batch, SIDE, SIDE, patches), and whether it shows each
# of the `patches` and is each of the `photographs`, joined as `shown`.
SHOWN = f"""
    {CELLS}
    length = ReduceL2(layout, last)
    safe = Add(length, one)
    direction = Div(layout, safe)
    cosines = MatMul(direction, layouts)
    nearest = ReduceMax<keepdims = 0>(cosines, views)
    alike = Greater(nearest, alike_above)
    photographs = Cast<to = 1>(alike)
    purity = MatMul(real, hues)
    pure = Greater(purity, pure_above)
    masks = Cast<to = 1>(pure)
    patches = ReduceMax<keepdims = 0>(masks, across)
    shown = Concat<axis = 1>(patches, photographs)
"""
THINGS = [*PATCHES, *PHOTOGRAPHS.values()]


def write_witnesses(folder: Path) -> Manifest:
    return Manifest(
        detector=_detector(folder),
        image_text=_image_text(folder),
        sentence_encoder=_sentence_encoder(folder),
    )


def _shown_constants() -> dict[str, object]:
    views = [(getattr(data, name)(), media.photo(name)) for name in PHOTOGRAPHS]
    layouts = np.transpose([[*map(layout, each)] for each in views], (1, 2, 0))
    hues = np.array([*PATCHES.values()]).T / 127.5 - 1
    limits = {"alike_above": 0.8, "pure_above": 215.0, "one": 1.0, "last": [-1]}
    return {"layouts": layouts, "views": [0], "hues": hues, **limits, **CELL_CONSTANTS}


def _one_hot(names: list[str], among: list[str] | tuple[str, ...]) -> np.ndarray:
    return np.array([[name == each for each in among] for name in names], float)


def _detector(folder: Path) -> DetectorModel:
    count = len(THINGS)
    text = f"""(uint8[batch, height, width, 3] pixels)
        => (float[batch, {count}, 4] boxes, float[batch, {count}, {len(DETECTED)}] chances) {{
        small = Resize<axes = [1, 2]>(pixels, "", "", sides)
        {SHOWN.replace("pixels", "small")}
        each = Unsqueeze(shown, last)
        chances = Mul(each, labels)
        masked = Unsqueeze(masks, last)
        reaches = Mul(masked, reach)
        farthest = ReduceMax<keepdims = 0>(reaches, across)
        signed = Mul(farthest, signs)
        found = Add(signed, origins)
        padded = Pad(found, more)
        boxes = Add(padded, fixed)
    }}"""
    # How far each pixel lies from the right, the bottom, the left and the top.
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE
    reach = np.stack([1 - x, 1 - y, x + 1 / SIDE, y + 1 / SIDE], -1)[:, :, None]
    graph = save_graph(
        folder / "detector.onnx",
        text,
        sides=[SIDE, SIDE],
        labels=0.99 * _one_hot(THINGS, DETECTED),
        reach=reach,
        signs=[-1.0, -1.0, 1.0, 1.0],
        origins=[1.0, 1.0, 0.0, 0.0],
        more=[0, 0, 0, 0, len(PHOTOGRAPHS), 0],
        fixed=[[0.0] * 4] * len(PATCHES) + [[0.05, 0.05, 0.95, 0.95]] * len(PHOTOGRAPHS),
        **_shown_constants(),
    )
    return DetectorModel(source="tiny", graph=graph, labels=DETECTED, area=128 * 96)


def _image_text(folder: Path) -> ImageTextModel:
    ending = f"""=> (float[batch, {len(WORDS)}] vector) {{
        %s
        total = Add(things, always)
        norm = ReduceL2(total, last)
        vector = Div(total, norm)
    }}"""
    image = save_graph(
        folder / "image.onnx",
        f"(uint8[batch, {SIDE}, {SIDE}, 3] pixels) "
        + ending % f"{SHOWN} things = MatMul(shown, meanings)",
        meanings=_one_hot(THINGS, WORDS),
        always=0.5 * _one_hot([BACKGROUND], WORDS),
        **_shown_constants(),
    )
    text = save_graph(
        folder / "text.onnx",
        f"(int64[batch, {TEXT_TOKENS}] tokens) "
        + ending % "rows = Gather(table, tokens) things = ReduceMax<keepdims = 0>(rows, along)",
        table=np.diag([0.01] + [1.0] * (len(WORDS) - 1)),
        always=0.01 * _one_hot(WORDS[:1], WORDS),
        along=[1],
        last=[-1],
    )
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, WORDS[0]))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.enable_truncation(TEXT_TOKENS)
    tokenizer.enable_padding(length=TEXT_TOKENS)
    tokenizer.save(str(folder / "words.json"))
    np.savez(folder / "known.npz", texts=[prompt("cat")], vectors=_one_hot(["cat"], WORDS))
    return ImageTextModel(
        source="tiny",
        image_graph=image,
        text_graph=text,
        tokenizer="words.json",
        vocabulary="known.npz",
        size=SIDE,
        scale=30,
        bias=-15,
    )


def _sentence_encoder(folder: Path) -> SentenceModel:
    text = f"""(int64[batch, length] tokens) => (float[batch, {SENTENCE_UNITS}] vector) {{
        padded = Pad(tokens, room)
        first = Slice(padded, zero, minus_two, along)
        second = Slice(padded, along, last, along)
        third = Slice(padded, two, far, along)
        a = Mul(first, first_weight)
        b = Mul(second, second_weight)
        ab = Add(a, b)
        abc = Add(ab, third)
        trigrams = Mod(abc, count)
        rows = Gather(table, trigrams)
        total = ReduceSum<keepdims = 0>(rows, along)
        norm = ReduceL2(total, last)
        vector = Div(total, norm)
    }}"""
    table = np.random.default_rng(0).normal(size=(TRIGRAMS, SENTENCE_UNITS))
    table[0] *= 1e-6  # Padding.
    graph = save_graph(
        folder / "sentence.onnx",
        text,
        table=table,
        count=TRIGRAMS,
        first_weight=257**2,
        second_weight=257,
        room=[0, 2, 0, 2],
        **{"zero": [0], "along": [1], "two": [2], "far": [10**6], "last": [-1], "minus_two": [-2]},
    )
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({each: n for n, each in enumerate(["[PAD]", *letters])}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    tokenizer.enable_padding()
    tokenizer.save(str(folder / "letters.json"))
    return SentenceModel(source="tiny", graph=graph, tokenizer="letters.json")

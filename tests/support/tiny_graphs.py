"""Small ONNX graphs with the interfaces of the models that see, written without torch.

The captioner finds the nearest of a few photographs, and then recites that one's lines.
"""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnx.parser
from PIL import Image
from skimage import data
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

from earsight_protos.bundle_pb2 import CaptionModel, FeatureModel, Manifest, ProposerModel
from earsight_server.inference.features import CLIP_FRAMES
from earsight_server.inference.proposer import AGES, HISTORY
from earsight_server.runtime.migration import SMOLVLM_TEMPLATE
from tests.support import media


class Subject(NamedTuple):
    caption: str
    more: str  # What a description adds.
    also: str = ""  # Things that it shows, and that neither sentence names.


# By scikit-image's name for the photograph.
SUBJECTS = {
    "chelsea": Subject(
        "A cat looks at the camera.", "Its fur is brown with dark stripes and its eyes are green."
    ),
    "coffee": Subject(
        "A cup of coffee on a saucer.", "A small spoon lies beside it on a brown wooden table."
    ),
    "astronaut": Subject(
        "A woman in an orange space suit.",
        "She smiles in front of a flag and a model of a shuttle.",
        "person astronaut",
    ),
    "rocket": Subject(
        "A rocket stands on its launch pad.", "Tall towers rise around it into a dark blue sky."
    ),
    "camera": Subject(
        "A man looks through a camera.", "He wears a dark coat in a wide field of grass.", "person"
    ),
    "coins": Subject("Rows of old coins on a cloth.", "Each one has a worn picture stamped in it."),
    "brick": Subject("A wall of gray bricks.", "They are laid in long rows with thin joints."),
}
PLAIN = Subject("A plain and empty surface.", "Nothing stands out from its one even color.")
GRID = 6  # A picture is known by the mean colors of GRID x GRID cells.
UNITS = GRID * GRID * 3
ANCHORS = (4.0, 8.0, 16.0)
UNKNOWN, IMAGE, END = "<unk>", "<image>", "<end_of_utterance>"
PIECE = r" ?\w+|[^\w]"
# Each subject's lines. A prompt gets the last that it has a cue for, or else one of the captions.
STOCK_CAPTION, ADAPTED_CAPTION, MORE, NO_PRINT, NO, YES = LINES = range(6)
CUES = {"Describe": MORE, " say": NO_PRINT, " yes": NO}
SMALL_WORDS = {"a", "an", "the", "is", "are", "in", "on", "at", "of", "and", "with", "it", "its"}

# (batch, size, size, 3) pixels -> (batch, UNITS) cells, and `layout`: those less their mean color.
CELLS = f"""
    side = Shape<start = 1, end = 2>(pixels)
    cell = Div(side, grid)
    cut = Concat<axis = 0>(same, grid, cell, grid, cell, colors)
    real = Cast<to = 1>(pixels)
    parts = Reshape(real, cut)
    within = Constant<value_ints = [2, 4]>()
    cells = ReduceMean<keepdims = 0>(parts, within)
    across = Constant<value_ints = [1, 2]>()
    color = ReduceMean(cells, across)
    centred = Sub(cells, color)
    rows = Constant<value_ints = [0, {UNITS}]>()
    layout = Reshape(centred, rows)
"""
CELL_CONSTANTS = {"grid": [GRID], "same": [0], "colors": [3]}


def save_graph(path: Path, text: str, **constants: object) -> str:
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> tiny {text}')
    for name, value in constants.items():
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, path)
    return path.name


def layout(pixels: np.ndarray) -> np.ndarray:
    picture = Image.fromarray(pixels).convert("RGB").resize((GRID, GRID), Image.Resampling.BOX)
    cells = np.asarray(picture, np.float32)
    centred = (cells - cells.mean((0, 1))).ravel()
    return centred / np.linalg.norm(centred)


def write_sight(folder: Path) -> Manifest:
    """All of a bundle but its sound models."""
    appearance, motion = _appearance(folder), _motion(folder)
    return Manifest(
        target="cpu",
        appearance=appearance,
        motion=motion,
        proposer=_proposer(folder, appearance, motion),
        captioners=_captioners(folder),
    )


def _appearance(folder: Path) -> FeatureModel:
    size = 4 * GRID
    text = f"""(uint8[batch, {size}, {size}, 3] pixels) => (float[batch, {UNITS}] features) {{
        {CELLS}
        features = Add(layout, floor)
    }}"""
    # The floor gives a plain view a direction too.
    graph = save_graph(folder / "appearance.onnx", text, floor=1.0, **CELL_CONSTANTS)
    return FeatureModel(name="tiny-layout", graph=graph, size=size, precision="fp32")


def _motion(folder: Path) -> FeatureModel:
    size = 16
    text = f"""(uint8[batch, {CLIP_FRAMES}, {size}, {size}, 3] pixels)
        => (float[batch, 3] features) {{
        real = Cast<to = 1>(pixels)
        mean = ReduceMean(real, time)
        change = Sub(real, mean)
        amount = Abs(change)
        features = ReduceMean<keepdims = 0>(amount, clip)
    }}"""
    graph = save_graph(folder / "motion.onnx", text, time=[1], clip=[1, 2, 3])
    return FeatureModel(
        name="tiny-change", graph=graph, size=size, frames_per_step=4, precision="fp32"
    )


def _proposer(folder: Path, appearance: FeatureModel, motion: FeatureModel) -> ProposerModel:
    """An event began where two steps in a row are unlike. That reads the same in each direction."""
    text = f"""(float[batch, {HISTORY}, {UNITS}] appearance, float[batch, 2, 3] motion,
        float[batch, 1] state)
        => (float[batch, {AGES}] ages, float[batch, {len(ANCHORS)}] spans,
        float[batch, 1] next_state) {{
        after = Gather<axis = 1>(appearance, steps)
        before = Gather<axis = 1>(appearance, steps_before)
        products = Mul(after, before)
        cosines = ReduceSum<keepdims = 0>(products, units)
        unlike = Sub(cut_below, cosines)
        logits = Mul(unlike, sharpness)
        ages = Sigmoid(logits)
        spans = Add(state, any_span)
        next_state = Identity(state)
    }}"""
    forward = save_graph(
        folder / "forward.onnx",
        text,
        steps=np.arange(AGES),
        steps_before=np.arange(AGES) + 1,
        units=[2],
        cut_below=0.8,  # A visitor gives up to 0.71, and a switch to infrared 0.9.
        sharpness=60.0,
        any_span=[0.25] * len(ANCHORS),
    )
    backward = shutil.copyfile(folder / forward, folder / "backward.onnx").name  # Its own stage.
    return ProposerModel(
        name="tiny-cuts",
        forward_graph=forward,
        backward_graph=backward,
        appearance=appearance.name,
        motion=motion.name,
        anchors=ANCHORS,
        open_threshold=0.7,
        keep_threshold=0.3,
        drift_threshold=0.2,
        span_threshold=0.5,
    )


def _captioners(folder: Path) -> list[CaptionModel]:
    subjects = [*SUBJECTS.values(), PLAIN]
    tokenizer = _tokenizer(subjects)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    vision, decoder = _vision(folder), _decoder(folder, tokenizer, subjects)
    return [
        CaptionModel(
            name=name,
            source="tiny",
            vision_graph=vision,
            decoder_graph=decoder,
            tokenizer="tokenizer.json",
            size=size,
            prompt=tokenizer.encode(f"{IMAGE}{END}").ids,
            end_token=tokenizer.token_to_id(END),
            adapter=adapter,
            context=2048,
            architecture="smolvlm",
            template=SMOLVLM_TEMPLATE,
            answers=not adapter,
        )
        # As with the real ones, a picture of `media`'s size is too small to be cut into tiles.
        for name, size, adapter in (("vlm", 8 * GRID, 0.65), ("vlm-stock", 44 * GRID, 0))
    ]


def _tokenizer(subjects: list[Subject]) -> Tokenizer:
    said = " ".join(" ".join([*subject, subject.caption.lower()]) for subject in subjects)
    pieces = dict.fromkeys([UNKNOWN, *CUES, *re.findall(PIECE, f' {said} Here, Yes No no"')])
    numbers = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordLevel(numbers, UNKNOWN))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(PIECE), "isolated")
    tokenizer.decoder = decoders.Fuse()
    tokenizer.add_special_tokens([IMAGE, END])
    return tokenizer


def _vision(folder: Path) -> str:
    """Its one image token holds how near the picture is to each subject's nearest view."""

    def shown(name: str) -> list[np.ndarray]:
        """Whole, as `media` crops it, and beside a mask, which takes its mean color."""
        photo = media.photo(name)
        mask = np.full_like(photo, photo.mean((0, 1)))
        return [getattr(data, name)(), photo, np.hstack([photo, mask]), np.hstack([mask, photo])]

    views = [list(map(layout, shown(name))) for name in SUBJECTS]
    text = f"""(uint8[batch, size, size, 3] pixels)
        => (float[batch, 1, {len(SUBJECTS) + 1}] image) {{
        {CELLS}
        each = MatMul(layout, views)
        nearest = ReduceMax<keepdims = 0>(each, first)
        with_plain = Pad(nearest, one_more, plain)
        image = Unsqueeze(with_plain, second)
    }}"""
    return save_graph(
        folder / "vision.onnx",
        text,
        views=np.transpose(views, (1, 2, 0)),
        first=[0],
        second=[1],
        one_more=[0, 0, 0, 1],
        plain=10.0,  # A photograph's own views score in the hundreds.
        **CELL_CONSTANTS,
    )


def _decoder(folder: Path, tokenizer: Tokenizer, subjects: list[Subject]) -> str:
    """All lines lie end to end in a script. A prompt picks one, and the cache keeps the place."""
    size = tokenizer.get_vocab_size()
    script: list[int] = []
    starts = np.zeros((len(subjects), len(LINES)), int)
    shows, cues = np.zeros((len(subjects), size), int), np.zeros(size, int)
    cues[[tokenizer.token_to_id(cue) for cue in CUES]] = list(CUES.values())
    for row, subject in enumerate(subjects):
        # A plain picture leans neither way, since other answers are measured against its own.
        verdicts = ("", "") if subject is PLAIN else (" No.", " Yes.")
        captions = f" Here, {subject.caption.lower()}", f" {subject.caption}"
        for column, line in zip(
            LINES, [*captions, f" {subject.more}", '"', *verdicts], strict=True
        ):
            starts[row, column] = len(script)
            script += tokenizer.encode(line + END).ids
        things = [w for w in re.findall(r"\w+", " ".join(subject)) if w.lower() not in SMALL_WORDS]
        shows[row, tokenizer.encode(f" {' '.join(things)}").ids] = 1
    cache = "float[batch, 1, room, 1]"
    text = f"""(float[1] adapter, int64[batch, new] tokens,
        float[batch, patches, {len(subjects)}] image, int32[batch] last, int32[1] length,
        {cache} past_place) => ({cache} next_past_place, float[batch, {size}] chances) {{
        nearness = ReduceSum<keepdims = 0>(image, second)
        subject = ArgMax<axis = 1, keepdims = 0>(nearness)
        cued = Gather(cues, tokens)
        last_cue = ReduceMax(cued, second)
        strength = Ceil(adapter)
        caption = Cast<to = 7>(strength)
        line = Max(last_cue, caption)
        things = Gather(shows, subject)
        named = GatherElements<axis = 1>(things, tokens)
        any_named = ReduceMax(named, second)
        is_yes_or_no = Equal(line, no_line)
        verdict = Add(line, any_named)
        chosen = Where(is_yes_or_no, verdict, line)
        lines = Gather(starts, subject)
        start = GatherElements<axis = 1>(lines, chosen)

        kept = ReduceMax<keepdims = 0>(past_place, last_two)
        previous = Cast<to = 7>(kept)
        following = Add(previous, second)
        new = Shape<start = 1>(tokens)
        read = Cast<to = 7>(length)
        is_prompt = Equal(new, read)
        unbounded = Where(is_prompt, start, following)
        place = Min(unbounded, script_end)
        real_place = Cast<to = 1>(place)
        one_place = Unsqueeze(real_place, last_two)
        room = Shape(past_place)
        next_past_place = Expand(one_place, room)

        token = Gather(script, place)
        is_next = Equal(token, vocabulary)
        chances = Where(is_next, likely, unlikely)
    }}"""
    return save_graph(
        folder / "decoder.onnx",
        text,
        script=script,
        script_end=len(script) - 1,  # A row that has ended is read on while its batch is.
        starts=starts,
        shows=shows,
        cues=cues,
        no_line=NO,
        vocabulary=np.arange(size),
        likely=0.99,
        unlikely=0.01 / (size - 1),
        second=[1],
        last_two=[2, 3],
    )

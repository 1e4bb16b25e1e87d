"""Calibrates, writes and checks the `vlm` and `vlm-stock` captioners, which share their graphs."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from earsight_export.onnx.linear import observed
from earsight_export.onnx.parity import require_close
from earsight_export.onnx.photos import CALIBRATION, CHECK, photos
from earsight_models.checkpoint import fingerprint
from earsight_models.vlm.adapter import QUESTION, Adapter
from earsight_models.vlm.stock import SOURCE, StockVlm
from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.inference.vlm.model import VisionLanguageModel
from earsight_server.inference.vlm.registry import open_vlm
from earsight_server.runtime.device import Device, usable_cores

from .decoder import MAX_POSITIONS, write_decoder
from .vision import write_vision

TOKENS = 12
# Mean KL divergence of the next token, in nats.
INT8_TOLERANCE = 0.05
HALF_TOLERANCE = 0.002


def export_vlm(
    folder: Path, quantise: bool, source: str, checkpoint: Path | None
) -> list[CaptionModel]:
    """Without an adapter's checkpoint, both captioners are the stock model."""
    adapter = Adapter.load(checkpoint) if checkpoint else None
    stock = StockVlm(source)
    described = partial(
        CaptionModel,
        source=source,
        custom=source != SOURCE,
        architecture=stock.architecture,
        template=stock.template,
        vision_graph="vlm-vision.onnx",
        decoder_graph="vlm-decoder.onnx",
        tokenizer="vlm-tokenizer.json",
        size=stock.size,
        prompt=stock.prompt(),
        end_token=stock.end_token,
        context=MAX_POSITIONS,
    )
    default, plain = described(name="vlm"), described(name="vlm-stock", answers=True)
    if checkpoint and adapter:
        default = described(
            name="vlm",
            source=f"{source} with adapter-{fingerprint(checkpoint)}",
            size=adapter.settings.size,
            prompt=stock.prompt(QUESTION),
            adapter=adapter.settings.strength,
            # On a GPU a step's time is in launching its nodes, and most are the adapter's.
            merged_graph="" if quantise else "vlm-merged-decoder.onnx",
        )
    statistics = None
    if quantise:
        with observed(stock.model) as statistics:
            for photo in photos(CALIBRATION, stock.size):
                stock.answer(stock.prompt(), stock.see(photo), TOKENS)
    write_vision(stock.model, statistics, folder / plain.vision_graph)
    write_decoder(stock, adapter, statistics, folder / plain.decoder_graph)
    if default.merged_graph:
        write_decoder(stock, adapter, None, folder / default.merged_graph, merged=True)
    stock.tokenizer.backend_tokenizer.save(str(folder / plain.tokenizer))

    def check(opened: CaptionModel, *models: CaptionModel) -> None:
        exported = open_vlm(folder, opened, Device(threads=usable_cores()))
        for model in models:
            error = divergence(exported, model, stock, adapter if model.adapter else None)
            require_close(model.name, error, INT8_TOLERANCE if quantise else HALF_TOLERANCE)

    check(plain, *([default, plain] if adapter else [plain]))
    if default.merged_graph:
        check(default, default)
    return [default, plain]


@torch.no_grad()
def divergence(
    exported: VisionLanguageModel, model: CaptionModel, stock: StockVlm, adapter: Adapter | None
) -> float:
    """How far the graphs' predictions lie from torch's, along torch's own answers."""
    actual: list[np.ndarray] = []
    expected: list[Tensor] = []
    for pixels in photos(CHECK, model.size):
        image = adapter.image(stock.see(pixels)) if adapter else stock.see(pixels)
        with adapter.applied(stock) if adapter else nullcontext():
            tokens, logits = stock.answer(list(model.prompt), image, TOKENS)
        read = exported.begin(exported.see([pixels]), model.adapter)
        actual += [read(np.array([piece])) for piece in [model.prompt, *zip(tokens[:-1])]]
        expected.append(logits.softmax(1))
    chances = torch.from_numpy(np.concatenate(actual)).clamp(min=1e-30)
    return float(
        torch.nn.functional.kl_div(chances.log(), torch.cat(expected), reduction="batchmean")
    )

"""Calibrates, writes and checks the `vlm` captioner."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from earsight_models.stock_vlm import SOURCE, StockVlm
from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.pipeline.graph import usable_cores
from earsight_server.pipeline.vlm import Vlm

from ..parity import FLOAT_TOLERANCE, require_close
from ..photos import CALIBRATION, CHECK, photos
from .decoder import write_decoder
from .linear import observed
from .vision import write_vision

TOKENS = 12
INT8_TOLERANCE = 0.05  # Mean KL divergence of the next token, in nats.


def export_vlm(folder: Path, quantise: bool) -> CaptionModel:
    stock = StockVlm()
    model = CaptionModel(
        name="vlm",
        source=SOURCE,
        vision_graph="vlm-vision.onnx",
        decoder_graph="vlm-decoder.onnx",
        tokenizer="vlm-tokenizer.json",
        size=stock.size,
        prompt=stock.prompt,
        end_token=stock.end_token,
    )
    statistics = None
    if quantise:
        with observed(stock.model) as statistics:
            for photo in photos(CALIBRATION, stock.size):
                stock.answer(photo, TOKENS)
    write_vision(stock.model, statistics, folder / model.vision_graph)
    write_decoder(stock.model, statistics, folder / model.decoder_graph)
    stock.tokenizer.backend_tokenizer.save(str(folder / model.tokenizer))

    exported = Vlm(folder, model, "cpu", usable_cores())
    errors = [
        divergence(exported, photo, *stock.answer(photo, TOKENS))
        for photo in photos(CHECK, stock.size)
    ]
    require_close("vlm", float(np.mean(errors)), INT8_TOLERANCE if quantise else FLOAT_TOLERANCE)
    return model


def divergence(exported: Vlm, pixels: np.ndarray, tokens: list[int], expected: Tensor) -> float:
    """How far the graphs' predictions lie from torch's, along torch's own answer."""
    state, rows = exported.see(pixels), []
    for piece in [exported.model.prompt, *([token] for token in tokens[:-1])]:
        state, logits = exported.read(state, piece)
        rows.append(logits)
    actual = torch.from_numpy(np.stack(rows)).log_softmax(1)
    return float(torch.nn.functional.kl_div(actual, expected.softmax(1), reduction="batchmean"))

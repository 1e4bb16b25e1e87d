"""Finds and reads print with RapidOCR, which brings its own models, and codes with zxing-cpp."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from earsight_server.errors import BadSetup
from earsight_server.runtime.engine import Engine, Model
from earsight_server.runtime.runner import Runner

OWN_FILES = {"Det.model_path": "det.onnx", "Rec.model_path": "rec.onnx"}
MAX_SIDE = 4000  # So that the library scales nothing itself.


class TextReader(Model):
    """Its work comes as an answer's steps. Pictures are RGB."""

    at_start = False

    def __init__(self, engine: Engine) -> None:
        self.runner: Runner[Any, Any] = engine.runner("print", list)
        self._threads = engine.device.threads
        self._own: dict[str, str] = {}

    def use_models_in(self, folder: Path) -> None:
        for setting, name in OWN_FILES.items():
            if not (folder / name).is_file():
                raise BadSetup(f"ocr_models: {folder} must hold {' and '.join(OWN_FILES.values())}")
            self._own[setting] = str(folder / name)

    def find(self, pixels: np.ndarray, scale: float) -> np.ndarray:
        """(pieces, 4, 2): the corners of each piece of print, clockwise from the top left."""
        import cv2

        height, width, _ = pixels.shape
        size = [max(round(scale * side / 32), 1) * 32 for side in (width, height)]
        how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        small = cv2.resize(pixels, size, interpolation=how)[..., ::-1]
        boxes = self._library[0](small).boxes
        return np.zeros((0, 4, 2)) if boxes is None else boxes * (width, height) / size

    def recognise(self, pixels: np.ndarray, corners: np.ndarray) -> tuple[str, float]:
        """The text that runs from the first corner to the second, and its letters' mean chance."""
        from rapidocr.ch_ppocr_rec import TextRecInput
        from rapidocr.utils.process_img import get_rotate_crop_image

        crop = get_rotate_crop_image(pixels, corners.astype(np.float32))
        found = self._library[1](TextRecInput(np.ascontiguousarray(crop[..., ::-1])))
        return " ".join(found.txts[0].split()), float(found.scores[0])

    def codes(self, pixels: np.ndarray) -> list[tuple[str, str]]:
        """The kind and the text of each QR code or barcode."""
        import zxingcpp

        found = zxingcpp.read_barcodes(pixels)
        return [("QR code" if "QR" in each.format.name else "Barcode", each.text) for each in found]

    @cached_property
    def _library(self) -> tuple[Any, Any]:
        """Imported here, since OpenCV takes time and memory that most servers never need."""
        from rapidocr import RapidOCR

        settings = {
            "Global.log_level": "critical",
            "EngineConfig.onnxruntime.intra_op_num_threads": self._threads,
            "Det.limit_type": "max",
            "Det.limit_side_len": MAX_SIDE,
            "Rec.rec_img_shape": [3, 48, 96],  # It pads each piece to this width.
        }
        ocr = RapidOCR(params=settings | self._own)
        return ocr._load_det_model(), ocr._load_rec_model()

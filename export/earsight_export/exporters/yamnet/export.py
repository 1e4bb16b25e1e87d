"""Converts YAMNet, checks the graph against LiteRT, and joins the SED network to it."""

import io
import zipfile
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from earsight_export.onnx.parity import SAMPLE, relative_error, require_close
from earsight_protos.bundle_pb2 import SoundModel
from earsight_server.inference.sound import SoundScorer, at_rest
from earsight_server.media.audio import HOP_SAMPLES, Windows, read_audio
from earsight_server.runtime.graph import Graph

from .fusion import fuse
from .graph import PATCH, WINDOW, Source, write_graph
from .labels import sound_labels

NAME = "yamnet"
EMBEDDING = 115  # The tensor's number.
TOLERANCE = 0.15  # Two int8 runtimes round differently, and LiteRT's scores move in coarse steps.


def export_yamnet(folder: Path, content: bytes) -> SoundModel:
    model = convert(folder, content)
    fuse(folder, model)
    return model


def convert(folder: Path, content: bytes) -> SoundModel:
    """YAMNet alone. The bundle keeps the file, so that later exports can convert it again."""
    with zipfile.ZipFile(io.BytesIO(content)) as attached:
        names = attached.read("yamnet_label_list.txt").decode().splitlines()
    model = SoundModel(
        name=NAME,
        graph="yamnet.onnx",
        source="yamnet.tflite",
        window=WINDOW,
        memory=PATCH - WINDOW,
        labels=sound_labels(names),
    )
    (folder / model.source).write_bytes(content)
    write_graph(Source(content), folder / model.graph)
    errors = strays(folder, model, read_audio(SAMPLE))
    require_close("YAMNet", max(errors.values()), TOLERANCE, "LiteRT")
    return model


def strays(folder: Path, model: SoundModel, samples: np.ndarray) -> dict[str, float]:
    """Each output's relative error: streamed through the graph, against whole patches in LiteRT."""
    peer = Interpreter(
        str(folder / model.source),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=True,
    )
    peer.allocate_tensors()
    [given], [result] = peer.get_input_details(), peer.get_output_details()
    scale, zero = peer.get_tensor_details()[EMBEDDING]["quantization"]
    graph = Graph(folder / model.graph)
    ear = SoundScorer(model, graph.one, at_rest(model, graph))
    ours, theirs = [], []
    for _, patch in Windows(PATCH, HOP_SAMPLES).add(samples):
        peer.set_tensor(given["index"], patch)
        peer.invoke()
        embedding = scale * (peer.get_tensor(EMBEDDING).ravel().astype(float) - zero)
        theirs.append({"scores": peer.get_tensor(result["index"])[0], "embedding": embedding})
        ours.append(ear.hear(patch))
    return {
        name: relative_error(*(np.array([row[name] for row in rows]) for rows in (ours, theirs)))
        for name in ("scores", "embedding")
    }

"""Runs composed streams through the server's own feature pipeline, and caches the result."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from safetensors.numpy import load_file, save

from earsight_models.checkpoint import write_whole
from earsight_protos.bundle_pb2 import Features
from earsight_server.inference.features import STEP_SECONDS, Observation, proposer_features
from earsight_server.media.picture import Picture
from earsight_server.pipeline.video.features import FeatureExtractor
from earsight_server.pipeline.video.steps import StepSampler
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device, usable_cores
from earsight_server.runtime.graph import Graph, Infer

from .composer import STYLES, Composition
from .footage import RATE, Footage

log = logging.getLogger(__name__)
SEEDS = {"train": 0, "validate": 1, "test": 2}
COLUMNS = ("time", "appearance", "motion", "usable", "settled")

Span = tuple[float, float]


@dataclass(frozen=True)
class ComposedStream:
    observations: list[Observation]
    events: list[Span]


def composed_streams(
    footage: Footage, split: str, count: int, bundle: Bundle, cache: Path
) -> list[ComposedStream]:
    features = proposer_features(bundle.manifest)
    appearance, motion = features.appearance, features.motion
    device = Device(threads=usable_cores())
    graphs = {m.graph: Graph(bundle.folder / m.graph, device).one for m in (appearance, motion)}
    key = hashlib.sha256(repr((appearance.name, motion.name, footage)).encode()).hexdigest()[:12]
    cache.mkdir(parents=True, exist_ok=True)
    streams = []
    for number in range(count):
        path = cache / f"{split}-{key}-{number}.safetensors"
        if not path.exists():
            log.info("composing %s stream %d of %d", split, number + 1, count)
            rng = np.random.default_rng([SEEDS[split], number])
            composition = Composition(footage, STYLES[number % len(STYLES)], rng)
            _save(_observe(composition, features, graphs), composition.events, path)
        if stream := _load(path):
            streams.append(stream)
    return streams


def _observe(
    composition: Composition, features: Features, graphs: Mapping[str, Infer]
) -> list[Observation]:
    sampler, track = StepSampler.of(features), FeatureExtractor(features, graphs)
    return [
        observation
        for time, pixels in composition.frames(RATE)
        for step in sampler.add(time, Picture(av.VideoFrame.from_ndarray(pixels)))
        if (observation := track.add(step))
    ]


def _save(observations: list[Observation], events: list[Span], path: Path) -> None:
    columns = {name: np.array([getattr(each, name) for each in observations]) for name in COLUMNS}
    write_whole(path, save({**columns, "events": np.array(events)}))


def _load(path: Path) -> ComposedStream | None:
    """None for a stream that is dark or blank for long: the server would not propose on it."""
    columns = load_file(path)
    if not len(columns["time"]) or columns["time"][0] > STEP_SECONDS / 2:
        return None
    if columns["usable"].mean() < 0.95:
        return None
    rows = zip(*(columns[name] for name in COLUMNS), strict=True)
    events = [(start, end) for start, end in columns["events"].tolist()]
    return ComposedStream([Observation(*row) for row in rows], events)

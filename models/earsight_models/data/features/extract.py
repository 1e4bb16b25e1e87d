"""Computes a video's features with the server's own decoding, sampling and graphs."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
import h5py
import numpy as np

from earsight_models.checkpoint import fingerprint
from earsight_models.data.video import STILLS, Video
from earsight_protos.bundle_pb2 import FeatureModel, Features
from earsight_server.errors import BadInput
from earsight_server.inference.features import EMBEDDING, visual_roles
from earsight_server.media.decode import TimedFrame, decode_file
from earsight_server.media.picture import Picture
from earsight_server.media.stills import still
from earsight_server.pipeline.video.captioners.audio_features import AudioFeatures
from earsight_server.pipeline.video.features import FeatureExtractor
from earsight_server.pipeline.video.steps import StepSampler
from earsight_server.pipeline.view import CLEAR
from earsight_server.runtime.device import Device
from earsight_server.runtime.graph import Graph, Infer

from .towers import Towers

Arrays = dict[str, np.ndarray]
PUBLISHED_KEY = "c3d_features"


def stamp(path: Path) -> str:
    """Changes when the file does, without reading it."""
    status = path.stat()
    return fingerprint(repr((path.resolve(), status.st_size, status.st_mtime_ns)).encode())


class Decoded:
    """Features from each video's file."""

    def __init__(
        self,
        folder: Path,
        features: Features,
        glance: FeatureModel,
        device: Device,
        towers: Towers | None,
    ) -> None:
        self._features, self._glance, self.towers = features, glance, towers
        self._graphs: dict[str, Infer] = {
            model.graph: Graph(folder / model.graph, device.for_precision(model.precision)).one
            for model in (features.appearance, features.motion, features.audio, glance)
            if model.graph
        }
        if towers:
            self._graphs[EMBEDDING] = towers.see

    def key(self, video: Video) -> str:
        if not video.path.is_file():
            raise BadInput("the video is missing")
        return stamp(video.path)

    def arrays(self, video: Video) -> Arrays:
        features, audio = self._features, self._features.audio
        sampler, extractor = StepSampler.of(features), FeatureExtractor(features, self._graphs)
        audio_features = AudioFeatures(audio, self._graphs[audio.graph]) if audio.graph else None
        glancing = FeatureExtractor(Features(appearance=self._glance), self._graphs)
        seen: list[dict[str, np.ndarray]] = []
        end = 0.0
        for time, duration, frame in _frames(video, features.step):
            if isinstance(frame, Picture):
                end = time + duration
                for step in sampler.add(time, frame):
                    # The server is silent on a dark view, but a data set's are all scored.
                    clear = replace(step, view=replace(step.view, condition=CLEAR))
                    own, glanced = extractor.add(clear), glancing.add(clear)
                    assert own
                    assert glanced
                    row = {role: own.features(role) for role in visual_roles(features)}
                    row |= {"glance": glanced.look()} if self._glance.graph else {}
                    # The first fills the time before it, if the sound began sooner.
                    seen += [row] * (round(step.time / features.step) + 1 - len(seen))
            elif audio_features:
                audio_features.add(TimedFrame(time, duration, frame))
        if not seen:
            raise BadInput("it has no video track")
        arrays = {role: np.stack([row[role] for row in seen]) for role in seen[0]}
        if audio_features:
            audio_features.finish()
            if audio_features.patches:
                times, scores = zip(*audio_features.patches, strict=True)
                arrays |= {"audio_times": np.array(times), "audio": np.stack(scores)}
        return arrays | {"seconds": np.array([end])}


def _frames(video: Video, step: float) -> Iterator[tuple[float, float, Any]]:
    """Times, durations, and pictures or frames of sound. A photograph lasts for one step."""
    if video.split == STILLS:
        yield 0, step, still(video.path.read_bytes())
        return
    for time, duration, frame in decode_file(video.path):
        yield time, duration, Picture(frame) if isinstance(frame, av.VideoFrame) else frame


class Published:
    """Motion features from ActivityNet's HDF5 file, resampled to steps."""

    def __init__(self, path: Path, step: float) -> None:
        if not h5py.is_hdf5(path):
            raise BadInput(f"{path} is not an HDF5 file")
        self._file, self._stamp, self._step = h5py.File(path), stamp(path), step
        first = self._file.get(f"{next(iter(self._file), '')}/{PUBLISHED_KEY}")
        if first is None:
            raise BadInput(f"{path} has no {PUBLISHED_KEY} for its videos")
        self.units: int = first.shape[1]

    def key(self, video: Video) -> str:
        if f"{video.name}/{PUBLISHED_KEY}" not in self._file:
            raise BadInput("its features are missing")
        return fingerprint(f"{self._stamp} {video.name} {video.until}".encode())

    def arrays(self, video: Video) -> Arrays:
        rows = self._file[video.name][PUBLISHED_KEY][:].astype(np.float32)
        if not len(rows) or not np.isfinite(rows).all():
            raise BadInput("its features are empty, or not numbers")
        times = np.arange(max(math.ceil(video.until / self._step), 1)) * self._step
        picked = (times / max(video.until, self._step) * len(rows)).astype(int)
        return {"motion": rows[picked], "seconds": np.array([video.until])}

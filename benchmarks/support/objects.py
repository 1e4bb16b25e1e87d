"""Runs the object track by itself, so that no captioner's time is spent or counted."""

from collections.abc import Iterable
from pathlib import Path

import av

from earsight_protos import earsight_pb2 as pb
from earsight_server.events.emitter import Emitter
from earsight_server.media.decode import TimedFrame
from earsight_server.media.picture import Picture
from earsight_server.metrics import Metrics
from earsight_server.pipeline.objects.track import ObjectTrack
from earsight_server.pipeline.state import StreamState
from earsight_server.pipeline.track import StreamContext
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device
from earsight_server.runtime.engine import Engine


def lazy_engine(models: Path) -> Engine:
    """On one CPU thread. It loads only the models that are used."""
    return Engine(Bundle.open(models), Device(threads=1), Metrics(), [])


def object_events(engine: Engine, frames: Iterable[TimedFrame]) -> list[pb.Object]:
    config, state = pb.StreamConfig(mode=pb.MODE_FILE, objects={}), StreamState()
    told: list[pb.Object] = []
    emitter = Emitter("", False, lambda r, _: told.append(r.object), engine.metrics, state.clock)
    track = ObjectTrack(StreamContext(engine, config, emitter, state), lambda _: None)
    for each in frames:
        if isinstance(each.frame, av.VideoFrame):
            state.picture.show(Picture(each.frame))
            track.add(each)
    track.finish()
    return told

"""The pipeline for one stream."""

from collections.abc import Iterable, Iterator

import av

from earsight_protos.earsight_pb2 import Ready, StreamConfig

from .decode import TimedFrame
from .engine import Engine
from .errors import BadInput
from .hearing import Hearing
from .outlet import Outlet
from .seeing import Seeing


def run_stream(
    engine: Engine, config: StreamConfig, frames: Iterable[TimedFrame], outlet: Outlet
) -> None:
    """Blocks until the frames end. Open events are closed even if they end in bad input."""
    captioner = config.captioner or next(iter(engine.captioners))
    if captioner not in engine.captioners:
        names = ", ".join(engine.captioners)
        raise BadInput(f"there is no captioner {captioner[:40]!r}; this server has: {names}")
    hearing = Hearing(engine, config.sounds, outlet)
    outlet.emit(_ready(engine, captioner, hearing.names))
    seeing: Seeing | None = None
    faults: list[BadInput] = []
    try:
        for time, duration, frame in _until_fault(frames, faults):
            outlet.reached(time)
            if isinstance(frame, av.AudioFrame):
                hearing.add(time, frame)
            else:
                hearing.reached(time)
                seeing = seeing or Seeing(engine, captioner, outlet)
                seeing.add(time, duration, frame)
        hearing.finish()
        if seeing:
            seeing.finish()
    finally:
        if seeing:
            seeing.abandon()
    if faults:
        raise faults[0]


def _until_fault(frames: Iterable[TimedFrame], faults: list[BadInput]) -> Iterator[TimedFrame]:
    try:
        yield from frames
    except BadInput as fault:
        faults.append(fault)


def _ready(engine: Engine, captioner: str, sounds: list[str]) -> Ready:
    manifest = engine.manifest
    roles = ("appearance", "motion", "proposer", "sound")
    models = {role: getattr(manifest, role).name for role in roles} | {"captioner": captioner}
    if manifest.HasField("scene"):
        models["scene"] = manifest.scene.name
    return Ready(device=engine.device, models=models, sounds=sounds)

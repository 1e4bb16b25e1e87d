"""The pipeline for one stream."""

from collections.abc import Iterable, Iterator
from time import thread_time

import av

from earsight_protos.bundle_pb2 import Manifest
from earsight_protos.earsight_pb2 import MODE_LIVE, Ready, StreamConfig
from earsight_protos.statuses import Code, status

from .clip_requests import REMEMBERED_SECONDS
from .decode import TimedFrame
from .device import usable_cores
from .engine import Engine
from .errors import BadInput, CutShort
from .framing import AS_STORED, Framing
from .hearing import Hearing
from .outlet import Outlet
from .picture import Picture
from .seeing import Seeing
from .soundtrack import Soundtrack
from .vocabulary import Vocabulary


def run_stream(
    engine: Engine,
    config: StreamConfig,
    frames: Iterable[TimedFrame],
    outlet: Outlet,
    framing: Framing = AS_STORED,
) -> None:
    """Blocks until the frames end. Open events are closed even if they end in bad input."""
    ready = ready_for(engine.manifest, engine.device, config)
    captioner = ready.models["captioner"]
    soundtrack = _soundtrack(engine, captioner, config)
    hearing = Hearing(engine, config.sounds, outlet)
    outlet.emit(ready)
    seeing: Seeing | None = None
    faults: list[Exception] = []
    present, paused = outlet.present, False
    spent, cores = thread_time(), usable_cores()
    try:
        for time, duration, frame in _until_fault(frames, faults):
            outlet.reached(time)
            spent, before = thread_time(), spent
            outlet.present.charge((spent - before) / cores)
            if isinstance(frame, av.AudioFrame):
                hearing.add(time, frame)
                if soundtrack:
                    soundtrack.add(time, frame)
            else:
                hearing.reached(time)
                seeing = seeing or Seeing(engine, captioner, config.overlapping, soundtrack, outlet)
                present.show(picture := Picture(frame, framing) if frame else None)
                if paused != present.video_paused:
                    paused = not paused
                    if paused:
                        seeing.pause(time)
                    outlet.emit(status(Code.VIDEO_PAUSED if paused else Code.VIDEO_RESUMED, time))
                if picture and not paused:
                    seeing.add(time, duration, picture)
        hearing.finish()
        if soundtrack:
            soundtrack.finish()
        if seeing:
            seeing.finish()
    finally:
        if seeing:
            seeing.abandon()
    if faults:
        raise faults[0]


def _captioner(manifest: Manifest, config: StreamConfig) -> str:
    names = [each.name for each in manifest.captioners]
    names += [each.name for each in manifest.clip_captioners]
    if (name := config.captioner or names[0]) not in names:
        raise BadInput(f"there is no captioner {name[:40]!r}; this server has: {', '.join(names)}")
    dense = [each.name for each in manifest.clip_captioners if each.HasField("proposer")]
    if config.overlapping and name not in dense:
        choices = ", ".join(dense) or "none"
        raise BadInput(f"{name} gives no overlapping events; of this server's, these do: {choices}")
    return name


def _soundtrack(engine: Engine, captioner: str, config: StreamConfig) -> Soundtrack | None:
    writer = engine.writers.get(captioner)
    if not writer or not (model := writer.model.features.audio).graph:
        return None
    infer = engine.stages[model.graph].caller(config.mode == MODE_LIVE)
    return Soundtrack(model, infer, None if config.overlapping else REMEMBERED_SECONDS)


def _until_fault(frames: Iterable[TimedFrame], faults: list[Exception]) -> Iterator[TimedFrame]:
    try:
        yield from frames
    except (BadInput, CutShort) as fault:
        faults.append(fault)


def ready_for(manifest: Manifest, device: str, config: StreamConfig) -> Ready:
    """Refuses a configuration that asks for what the bundle lacks."""
    captioner = _captioner(manifest, config)
    sounds = Vocabulary(manifest.sound, manifest.taught, config.sounds).names
    roles = ("appearance", "motion", "proposer", "sound")
    models = {role: getattr(manifest, role).name for role in roles} | {"captioner": captioner}
    for each in manifest.clip_captioners:
        if each.name == captioner and each.HasField("proposer"):
            models["proposer"] = each.proposer.name
    if manifest.HasField("scene"):
        models["scene"] = manifest.scene.name
    return Ready(device=device, models=models, sounds=sounds)

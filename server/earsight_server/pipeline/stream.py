"""The pipeline for one stream: it hands each frame to every track."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from time import thread_time

from earsight_protos import earsight_pb2 as pb
from earsight_server.config.tuning import TUNING, Tuning
from earsight_server.errors import BadInput, CutShort
from earsight_server.events.emitter import Emitter
from earsight_server.media.decode import TimedFrame, decode_file
from earsight_server.runtime.device import usable_cores
from earsight_server.runtime.engine import Engine

from .audio.track import AudioTrack
from .objects.track import ObjectTrack
from .questions.track import QuestionTrack
from .ready import ready_for
from .speech.track import SpeechTrack
from .state import StreamState
from .track import StreamContext, Track
from .video.captioners.choice import open_captioner
from .video.track import VideoTrack


class Stream:
    def __init__(self, context: StreamContext) -> None:
        engine, self._context = context.engine, context
        self._ready = ready_for(engine.manifest, engine.device.name, context.config)
        captioner = open_captioner(self._ready.models["captioner"], context)
        video = VideoTrack(context, captioner)
        # Sound comes first, so that a danger does. Objects take the picture that video has shown.
        self._tracks: list[Track[TimedFrame]] = [
            AudioTrack(context),
            *captioner.tracks,
            video,
        ]
        if context.config.HasField("objects"):
            self._tracks.append(ObjectTrack(context, video.cue))
        if context.config.HasField("speech"):
            self._tracks.append(SpeechTrack(context))
        self._questions: Track[pb.Ask | TimedFrame] = QuestionTrack(context)

    def ask(self, ask: pb.Ask) -> None:
        """Call it from the thread that gives the frames."""
        self._questions.add(ask)

    def run(self, frames: Iterable[TimedFrame]) -> None:
        """Blocks until the frames end. Open events are closed even if they end in bad input."""
        self._context.emitter.emit(self._ready)
        try:
            fault = self._feed(iter(frames))
            for track in self._tracks:
                track.finish()
            if fault:
                raise fault
            self._questions.finish()
        finally:
            self._questions.abandon()
            for track in self._tracks:
                track.abandon()

    def _feed(self, frames: Iterator[TimedFrame]) -> Exception | None:
        state, spent, cores = self._context.state, thread_time(), usable_cores()
        while True:
            try:
                frame = next(frames)
            except StopIteration:
                return None
            except (BadInput, CutShort) as fault:
                return fault
            state.clock.reach(frame.time)
            spent, before = thread_time(), spent
            state.usage.charge((spent - before) / cores)
            for track in self._tracks:
                track.add(frame)
            self._questions.add(frame)


def run_file(
    engine: Engine,
    path: Path,
    captioner: str = "",
    tuning: Tuning = TUNING,
    objects: pb.ObjectOptions | None = None,
    speech: pb.SpeechOptions | None = None,
) -> list[pb.WatchResponse]:
    """A file's events, without a server."""
    config = pb.StreamConfig(mode=pb.MODE_FILE, captioner=captioner, objects=objects, speech=speech)
    state = StreamState()
    told: list[pb.WatchResponse] = []
    emitter = Emitter(
        path.name, False, lambda each, _: told.append(each), engine.metrics, state.clock
    )
    Stream(StreamContext(engine, config, emitter, state, tuning=tuning)).run(decode_file(path))
    return told

"""Teaching from one folder of recordings: its clips, the questions, and what the answers teach."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from rich.console import Console
from rich.progress import track

from earsight_models.checkpoint import fingerprint, write_whole
from earsight_models.sound.recordings import media_files
from earsight_server.errors import BadInput
from earsight_server.media.audio import SAMPLE_RATE
from earsight_server.runtime.bundle import Bundle

from . import clips
from .answers import AnswerFile
from .classifier import Classifier
from .methods import Method, Pool, describer

log = logging.getLogger(__name__)
WORK = "earsight-teach"
MAX_CLIPS, MAX_ANSWERS = 25_000, 5_000  # k-medoids holds a distance for each pair of clips.
MAX_FOLDS = 10


class Clip(NamedTuple):
    name: str  # Stays the same when its recording is moved or renamed.
    path: Path
    place: int  # In samples.

    @property
    def clock(self) -> str:
        minutes, seconds = divmod(self.place // SAMPLE_RATE, 60)
        return f"{minutes} min {seconds} s"


class Lesson:
    def __init__(
        self, recordings: Path, work: Path, method: Method, bundle: Bundle, budget: int, seed: int
    ) -> None:
        self.recordings, self.work = recordings, work
        self.answer_file = AnswerFile(work / "answers.json")
        paths = [
            path
            for path in media_files(recordings)
            if WORK not in path.relative_to(recordings).parts and work not in path.parents
        ]
        self.features = describer(method, bundle, _audio(paths))
        self.clips: list[Clip] = []
        self.pool = Pool(method, self._describe(paths), self.features.embedded)
        self._numbers = {clip.name: number for number, clip in enumerate(self.clips)}
        self._selection = self.pool.selection(seed)
        self.budget = min(max(budget, len(self.answers)), len(self.clips))
        if lost := len(self.answer_file.answers) - len(self.answers):
            log.warning("%d answers are kept but not used: their recordings have gone.", lost)

    @property
    def answers(self) -> dict[int, str]:
        given = self.answer_file.answers.items()
        return {self._numbers[name]: label for name, label in given if name in self._numbers}

    def questions(self) -> list[Clip]:
        """Each has its WAV file."""
        asked = [self.clips[n] for n in self._selection.questions(self.answers, self.budget)]
        self.write_excerpts(asked)
        return asked

    def excerpt(self, clip: Clip) -> Path:
        return self.work / "clips" / f"{clip.name}.wav"

    def write_excerpts(self, wanted: list[Clip]) -> None:
        missing: dict[Path, dict[int, Clip]] = defaultdict(dict)
        for clip in wanted:
            if not self.excerpt(clip).exists():
                missing[clip.path][clip.place] = clip
        for path, own in missing.items():
            for place, content in clips.excerpts(path, own):
                write_whole(self.excerpt(own[place]), content)

    def learn(self) -> tuple[Classifier, list[bool]]:
        """The classifier, and for each answer whether one that was not taught it gets it right."""
        answers = self.answers
        witnesses = self._selection.witnesses(answers, self.budget)
        if not set(answers.values()) & set(self.answer_file.labels):
            raise BadInput("no answer names a sound yet: ask for more clips with `--labels N`")
        labelled = sorted((n for n in answers if answers[n]), key=answers.__getitem__)
        right = []
        for fold in range(min(MAX_FOLDS, len(labelled))):
            held = set(labelled[fold::MAX_FOLDS])
            rest = {clip: witness for clip, witness in witnesses.items() if witness not in held}
            partial = self.pool.classifier(answers, rest)
            right += [partial.verdict(self.pool.scaled([n])[0]) == answers[n] for n in held]
        return self.pool.classifier(answers, witnesses), right

    def _describe(self, paths: list[Path]) -> np.ndarray:
        views, seen = [], set()
        for path in track(paths, "Listening", console=Console(stderr=True), transient=True):
            try:
                if (recording := fingerprint(path)) in seen:
                    continue
                seen.add(recording)
                places, own = self._described(path, recording)
            except (BadInput, OSError) as error:
                log.warning("Skipped %s", error)
                continue
            self.clips += [Clip(f"clip-{recording}-{place}", path, place) for place in places]
            views += list(own)
            if len(self.clips) > MAX_CLIPS:
                raise BadInput(f"there are over {MAX_CLIPS} clips: teach from fewer recordings")
        if not views:
            raise BadInput(f"{self.recordings} holds no recording with any sound in it")
        return np.stack(views)

    def _described(self, path: Path, recording: str) -> tuple[list[int], np.ndarray]:
        kind = "-".join(part.name for part in self.features.parts)
        cache = self.work / "cache" / kind / f"{recording}.safetensors"
        with suppress(OSError, safetensors.SafetensorError):
            tensors = safetensors.numpy.load_file(cache)
            return tensors["places"].tolist(), tensors["views"]
        places, parts = [], []
        for found, samples in clips.cut(path):
            places += found
            parts += list(self.features.at(samples, clips.VIEW_ENDS))
            if len(places) > MAX_CLIPS:
                return places, np.array(parts)
        views = np.array(parts, np.float32)
        write_whole(cache, safetensors.numpy.save({"places": np.array(places), "views": views}))
        return places, views


def _audio(paths: list[Path]) -> Iterator[np.ndarray]:
    for path in paths:
        with suppress(BadInput, OSError):  # It is reported when it is described.
            for _, samples in clips.cut(path):
                yield from samples

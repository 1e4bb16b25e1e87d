"""Teaching from one folder of recordings: its clips, the questions, and what the answers teach."""

import logging
from collections import Counter, defaultdict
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
from .answers import AnswerFile, recording_of
from .methods import Method, Pool, describer
from .neighbours import Neighbours
from .recogniser import Accuracy, Recogniser, accuracies
from .tunes import Tune

log = logging.getLogger(__name__)
WORK = "earsight-teach"
MAX_CLIPS, MAX_ANSWERS = 25_000, 5_000  # k-medoids holds a distance for each pair of clips.
MAX_CHECKS = 24  # Follow-up questions about one sound, until recordings are added.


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
        views, tunes = self._describe(paths)
        self.pool = Pool(method, views, self.features.embedded, tunes)
        self.numbers = {clip.name: number for number, clip in enumerate(self.clips)}
        self._selection, self._budget = self.pool.selection(seed), min(budget, len(self.clips))
        if lost := len(self.answer_file.stored.answers) - len(self.answers):
            log.warning("%d answers are kept but not used: their recordings have gone.", lost)

    @property
    def answers(self) -> dict[int, str]:
        given = self.answer_file.stored.answers.items()
        return {self.numbers[name]: label for name, label in given if name in self.numbers}

    @property
    def names_a_sound(self) -> bool:
        return not self.answer_file.labels.keys().isdisjoint(self.answers.values())

    def questions(self) -> list[Clip]:
        """The method's own, and those about new recordings. When all are answered, those that check
        each named sound. Each has its WAV file."""
        answers = self.answers
        is_spent = len(answers) >= self._budget
        first = [] if is_spent else self._selection.questions(answers, self._budget)
        self._ask_about_new_recordings()
        if not (first or self._waiting()):
            self._ask_for_checks()
        asked = [self.clips[number] for number in dict.fromkeys(first + self._waiting())]
        self.write_excerpts(asked)
        return asked

    def ask_more(self, count: int) -> None:
        found = self._neighbours().unfamiliar(np.arange(len(self.clips)), count)
        self.answer_file.ask({self.clips[number].name: "" for number in found})

    def _neighbours(self) -> Neighbours:
        """A clip that waits for its answer counts as skipped, so that it is not chosen again."""
        return Neighbours(self.pool.points, dict.fromkeys(self._waiting(), "") | self.answers)

    def _waiting(self) -> list[int]:
        stored = self.answer_file.stored
        names = (name for name in stored.follow_ups if name not in stored.answers)
        return [self.numbers[name] for name in names if name in self.numbers]

    def _ask_about_new_recordings(self) -> None:
        recordings = [recording_of(clip.name) for clip in self.clips]
        if new := set(recordings) - set(self.answer_file.stored.recordings):
            clips = np.flatnonzero([each in new for each in recordings])
            found = self._neighbours().unfamiliar(clips, self._budget) if self.answers else []
            self.answer_file.ask({self.clips[number].name: "" for number in found}, new)

    def _ask_for_checks(self) -> None:
        neighbours, spent = self._neighbours(), Counter(self.answer_file.stored.follow_ups.values())
        checks = neighbours.checks(n for n in neighbours.clusters if spent[n] < MAX_CHECKS)
        self.answer_file.ask(
            {
                self.clips[n].name: name
                for name, own in checks
                for n in own[: MAX_CHECKS - spent[name]]
            }
        )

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

    def learn(self) -> tuple[Recogniser, list[Accuracy]]:
        if not self.names_a_sound:
            raise BadInput("no answer names a sound yet: name one, or ask for more clips")
        return Recogniser(self.pool, self.answers), list(accuracies(self.pool, self.answers))

    def _describe(self, paths: list[Path]) -> tuple[np.ndarray, np.ndarray]:
        """Each clip's views, and its tune."""
        views, tunes, seen = [], [], set()
        for path in track(paths, "Listening", console=Console(stderr=True), transient=True):
            try:
                if (recording := fingerprint(path)) in seen:
                    continue
                seen.add(recording)
                own = self._described(path, recording)
            except (BadInput, OSError) as error:
                log.warning("Skipped %s", error)
                continue
            places = own["places"].tolist()
            self.clips += [Clip(f"clip-{recording}-{place}", path, place) for place in places]
            views += list(own["views"])
            tunes += list(own["tunes"])
            if len(self.clips) > MAX_CLIPS:
                raise BadInput(f"there are over {MAX_CLIPS} clips: teach from fewer recordings")
        if not views:
            raise BadInput(f"{self.recordings} holds no recording with any sound in it")
        return np.stack(views), np.stack(tunes)

    def _described(self, path: Path, recording: str) -> dict[str, np.ndarray]:
        kind = "-".join(part.name for part in self.features.parts)
        cache = self.work / "cache" / kind / f"{recording}.safetensors"
        with suppress(OSError, safetensors.SafetensorError):
            if "tunes" in (tensors := safetensors.numpy.load_file(cache)):
                return tensors
        places, views, tunes, tune = [], [], [], Tune()
        for found, samples in clips.cut(path):
            places += found
            views += list(self.features.at(samples, clips.VIEW_ENDS))
            tunes += list(tune.of(samples))
            if len(places) > MAX_CLIPS:
                break
        tensors = {"places": np.array(places), "views": np.array(views), "tunes": np.array(tunes)}
        if len(places) <= MAX_CLIPS:
            write_whole(cache, safetensors.numpy.save(tensors))
        return tensors


def _audio(paths: list[Path]) -> Iterator[np.ndarray]:
    for path in paths:
        with suppress(BadInput, OSError):  # It is reported when it is described.
            for _, samples in clips.cut(path):
                yield from samples

"""A folder of features: a file for each video, the networks that made them, and an index."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
from pydantic import TypeAdapter, ValidationError
from rich.console import Console
from rich.progress import track

from earsight_models.checkpoint import fingerprint, write_whole
from earsight_models.data.video import SPLITS, STILLS, Event, Video
from earsight_models.data.words import split_words
from earsight_server.errors import BadInput, BadSetup
from earsight_server.inference.small_captioners.inputs import clip_inputs, steps_of
from earsight_server.pipeline.video.captioners.audio_features import Patch
from earsight_server.runtime.graph import Tensors

from .extract import Decoded, Published
from .kinds import VISUAL_ROLES, FeatureKinds

log = logging.getLogger(__name__)
FORMAT = 1
INDEX, SKIPPED = "earsight-features.json", "earsight-skipped.txt"
SKIPS_SHOWN, REPORT_EVERY = 10, 500
SENTENCES_IN_A_FILE = 500


@dataclass(frozen=True)
class Entry:
    name: str
    split: str
    file: str
    since: float
    until: float
    events: tuple[Event, ...]


@dataclass(frozen=True)
class Index:
    format: int
    kinds: FeatureKinds
    videos: tuple[Entry, ...]
    sentences: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recording:
    """A video's features, and its events. Times are from its first step."""

    name: str
    kinds: FeatureKinds
    rows: dict[str, np.ndarray]  # (steps, units), by role
    patches: Sequence[Patch]
    seconds: float
    events: Sequence[Event]

    def __len__(self) -> int:
        return len(next(iter(self.rows.values())))

    def steps(self, start: float, end: float) -> range:
        return steps_of(range(len(self)), start, end, lambda at: at * self.kinds.step)

    def spans(self) -> list[range]:
        """The steps of each event."""
        return [self.steps(event.start, event.end) for event in self.events]

    def inputs(self, roles: Sequence[str], steps: range, frames: int) -> Tensors:
        """A captioner's, as the server would give them."""
        return clip_inputs(lambda role, at: self.rows[role][at], roles, steps, frames)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self._index = TypeAdapter(Index).validate_json((folder / INDEX).read_bytes())
        except (OSError, ValidationError) as error:
            cause = "is damaged, or from a later Earsight" if (folder / INDEX).exists() else ""
            raise BadSetup(
                f"{folder / INDEX} {cause or 'is missing'}: run `earsight features` to its end"
            ) from error
        if self._index.format > FORMAT:
            raise BadSetup(f"{folder} has features format {self._index.format}: upgrade Earsight")
        self.kinds = self._index.kinds
        self.name = fingerprint(folder / INDEX)

    def networks(self, kinds: FeatureKinds) -> dict[str, bytes]:
        return {name: _network(self.folder, name).read_bytes() for name in kinds.networks}

    def has(self, split: str) -> bool:
        return any(entry.split == split for entry in self._index.videos)

    def split(self, name: str, kinds: FeatureKinds) -> list[Recording]:
        """With only the features that `kinds` names."""
        self.kinds.require(kinds)
        if not self.has(name):
            raise BadInput(f"{self.folder} has no {name} videos")
        return [self._recording(each, kinds) for each in self._index.videos if each.split == name]

    def sentences(self) -> dict[str, np.ndarray]:
        """Captions that have no picture, each with its vector from the text tower."""
        found: dict[str, np.ndarray] = {}
        for path, texts in _sentence_files(self.folder, self._index.sentences).items():
            if (vectors := _stored_vectors(path)) is None:
                raise BadSetup(f"{path} is missing or damaged: run `earsight features` again")
            found.update(zip(texts, vectors, strict=True))
        return found

    def _recording(self, entry: Entry, kinds: FeatureKinds) -> Recording:
        # Mapped, and not read: a whole data set may be larger than the memory.
        try:
            tensors = safetensors.torch.load_file(self.folder / "videos" / entry.file)
        except (FileNotFoundError, safetensors.SafetensorError) as error:
            cause = f"the features of {entry.name} are missing or damaged"
            raise BadSetup(f"{cause}: run `earsight features` again") from error
        arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
        rows = {role: arrays[role] for role in VISUAL_ROLES if kinds.units(role)}
        own = Recording("", kinds, rows, (), 0, ()).steps(entry.since, entry.until)
        since = own.start * kinds.step
        heard = zip(arrays.get("audio_times", ()), arrays.get("audio", ()), strict=True)
        return Recording(
            entry.name,
            kinds,
            {role: each[own.start : own.stop] for role, each in rows.items()},
            [(float(time) - since, scores) for time, scores in heard],
            entry.until - since,
            [replace(e, start=max(e.start - since, 0), end=e.end - since) for e in entry.events],
        )


def _network(folder: Path, name: str) -> Path:
    return folder / "networks" / f"{name}.safetensors"


def _sentence_files(folder: Path, sentences: Sequence[str]) -> dict[Path, Sequence[str]]:
    starts = range(0, len(sentences), SENTENCES_IN_A_FILE)
    parts = (tuple(sentences[at : at + SENTENCES_IN_A_FILE]) for at in starts)
    return {folder / "sentences" / f"{fingerprint(repr(p).encode())}.safetensors": p for p in parts}


def _stored_vectors(path: Path) -> np.ndarray | None:
    try:
        return safetensors.numpy.load_file(path)["vectors"]
    except (FileNotFoundError, safetensors.SafetensorError):
        return None


def fill_sentences(
    folder: Path, sentences: Sequence[str], read: Callable[[Sequence[str]], np.ndarray]
) -> None:
    """Computes the vectors that the folder lacks. `fill` then lists the sentences."""
    done = 0
    for path, texts in _sentence_files(folder, sentences).items():
        if _stored_vectors(path) is None:
            write_whole(path, safetensors.numpy.save({"vectors": read(texts)}))
        log.info("features of %d of %d sentences", done := done + len(texts), len(sentences))


def fill(
    folder: Path,
    videos: Sequence[Video],
    source: Decoded | Published,
    kinds: FeatureKinds,
    networks: dict[str, bytes],
    workers: int,
    sentences: Sequence[str] = (),
) -> dict[str, int]:
    """Computes what the folder lacks. Returns how many videos each split has, and the skipped."""
    parts: dict[str, list[Video]] = {}
    for video in videos:
        parts.setdefault(video.name, []).append(video)
    prefix = fingerprint(repr(kinds).encode())

    def entries(own: list[Video]) -> list[Entry] | str:
        try:
            return _entries(folder, own, source, prefix)
        except (BadInput, PermissionError) as error:
            return f"{own[0].name}: {str(error).removeprefix(f'{own[0].path}: ')}"

    pool = ThreadPoolExecutor(workers)
    try:
        results = list(_with_progress(pool.map(entries, parts.values()), len(parts)))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    found = [entry for result in results if isinstance(result, list) for entry in result]
    skipped = [result for result in results if isinstance(result, str)]
    write_whole(folder / SKIPPED, "".join(f"{line}\n" for line in skipped).encode())
    for line in skipped[:SKIPS_SHOWN]:
        log.warning("Skipped %s", line)
    if len(skipped) > SKIPS_SHOWN:
        log.warning("All %d skipped videos are listed in %s", len(skipped), folder / SKIPPED)
    if not found:
        raise BadInput("none of the videos can be used")
    for name, content in networks.items():
        write_whole(_network(folder, name), content)
    index = Index(FORMAT, kinds, tuple(found), tuple(sentences))
    write_whole(folder / INDEX, TypeAdapter(Index).dump_json(index))
    counts = Counter(entry.split for entry in found)
    others = +Counter({STILLS: counts[STILLS], "sentences": len(sentences)})
    return {**{split: counts[split] for split in SPLITS}, **others, "skipped": len(skipped)}


def _entries(
    folder: Path, parts: list[Video], source: Decoded | Published, prefix: str
) -> list[Entry]:
    path = folder / "videos" / f"{prefix}-{source.key(parts[0])}.safetensors"
    if not any(split_words(caption) for part in parts for caption in part.captions):
        raise BadInput("it has no captions")
    try:
        with safetensors.safe_open(path, "np") as file:
            [seconds] = file.get_tensor("seconds").tolist()
    except (FileNotFoundError, safetensors.SafetensorError):
        arrays = source.arrays(parts[0])
        write_whole(path, safetensors.numpy.save(arrays))
        [seconds] = arrays["seconds"].tolist()
    entries = []
    for part in parts:
        events = [
            replace(event, captions=said, end=min(event.end, seconds))
            for event in part.events
            if (said := tuple(filter(split_words, event.captions))) and event.start < seconds
        ]
        if late := sum(event.start >= seconds for event in part.events):
            log.warning("%s ends at %.1f s, before %d of its captions", part.name, seconds, late)
        if events:
            until = min(part.until, seconds)
            entries.append(Entry(part.name, part.split, path.name, part.since, until, (*events,)))
    if not entries:
        raise BadInput("it ends before its captions begin")
    return entries


def _with_progress(results: Iterable[list[Entry] | str], total: int) -> Iterable[list[Entry] | str]:
    console = Console(stderr=True)
    bar = track(results, "Features", total, console=console, disable=not console.is_terminal)
    for number, result in enumerate(bar, 1):
        if not console.is_terminal and (number % REPORT_EVERY == 0 or number == total):
            log.info("features of %d of %d videos", number, total)
        yield result

"""Learns a site: the VLM captions its footage, and ADL learns to say the same."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from earsight_models.data.clips import pictures
from earsight_models.data.features.store import Store
from earsight_models.data.folder import seconds_of
from earsight_models.data.table import Table
from earsight_models.scores.captions import agreement
from earsight_models.vlm.examples import captioner
from earsight_server.errors import BadInput
from earsight_server.inference.vlm.model import CaptionRequest
from earsight_server.media.picture import Picture
from earsight_server.pipeline.view import CLEAR, View
from earsight_server.runtime.bundle import Bundle

from .adl import Adl
from .examples import examples_of, written

log = logging.getLogger(__name__)
NEEDED = ("video", "start", "end", "caption")
COLUMNS = (*NEEDED, "video_size")
MOMENT_SECONDS = 1.0
REPORT_EVERY = 50


def label(videos: Sequence[Path], file: Path, bundle: Bundle) -> None:
    """Adds to the CSV file what it lacks. Its rows, which the user may have corrected, stay."""
    if not file.exists():
        file.write_text(",".join(COLUMNS) + "\n", "utf-8-sig")
    table, reached = Table(file, NEEDED), defaultdict[str, float](float)
    for row in table.rows:
        video = Path(row["video"])
        if video.is_file() and row.get("video_size") not in (None, "", _size(video)):
            raise BadInput(f"{video} has changed since it was labelled: delete its rows in {file}")
        reached[row["video"]] = max(reached[row["video"]], seconds_of(row["end"], math.inf))
    (vlm, model), count = captioner(bundle, "vlm"), 0
    for path in videos:
        try:
            for start, picture in _changed_moments(path):
                if start >= reached[str(path)]:
                    [text] = vlm.captions([CaptionRequest(model, picture.rgb(model.size))])
                    text = text.lstrip("=+-@ ")  # A spreadsheet would run it.
                    cells = (path, start, start + MOMENT_SECONDS, text, _size(path))
                    table.append([dict(zip(COLUMNS, cells, strict=True))])
                    if (count := count + 1) % REPORT_EVERY == 0:
                        log.info("captioned %d views, up to %.0f s of %s", count, start, path.name)
        except BadInput as error:
            log.warning("Skipped %s", error)


def _size(path: Path) -> str:
    """With its unit, or a spreadsheet might round it."""
    return f"{path.stat().st_size} bytes"


def _changed_moments(path: Path) -> Iterator[tuple[float, Picture]]:
    """A frame from within each moment whose view is clear, and unlike the last one taken."""
    taken: View | None = None
    moment, before = 0, 0.0
    for time, picture in pictures(path):
        alone, before = time - before >= MOMENT_SECONDS, time  # No other frame may come in it.
        if alone or time >= (moment + 0.25) * MOMENT_SECONDS:
            moment, view = int(time / MOMENT_SECONDS), View.of(picture)
            if view.condition == CLEAR and (not taken or view.differs_from(taken)):
                taken = view
                yield moment * MOMENT_SECONDS, picture
            moment += 1


def report(network: Adl, shipped: Adl, store: Store) -> dict[str, Any]:
    """Agreement with the labels on footage that was held out, beside two baselines."""
    taught, held = (examples_of(store.split(name, store.kinds)) for name in ("train", "test"))
    [(commonest, _)] = Counter(each.event.captions[0] for each in taught).most_common(1)
    labels = [each.event.captions for each in held]
    return {
        "taught_views": len(taught),
        "held_out_views": len(held),
        "learnt": agreement(labels, written(network, held)),
        "shipped_adl": agreement(labels, written(shipped, held)),
        "commonest_caption": agreement(labels, [commonest] * len(held)),
    }

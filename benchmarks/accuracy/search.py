"""How often a search of the store finds an MSR-VTT video by one of its people's captions.

Each video is a camera. Its events are the pictures of its middle frame and, if it has over two,
of its first, both with the middle one's caption. The query is the first of its people's captions.
Captioning takes about 0.4 s a video, so `--cache` keeps the results.
"""

import argparse
import asyncio
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.support.filling import Filler
from earsight_models.data.clips import pictures, read_msrvtt
from earsight_models.data.video import Video
from earsight_protos import earsight_pb2 as pb
from earsight_server.config.search_tuning import SearchTuning
from earsight_server.history import meaning, reading, writing
from earsight_server.history.search import search
from earsight_server.history.selection import Selection
from earsight_server.history.vectors import Vector
from earsight_server.inference.image_text import ImageText
from earsight_server.inference.registry import load_engine
from earsight_server.pipeline.questions.answering import answer
from earsight_server.pipeline.questions.inquiry import Inquiry
from earsight_server.runtime.bundle import Bundle, default_folder
from earsight_server.runtime.device import Device, usable_cores
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.scheduler import Asker, Priority

OTHERS = 20  # A query for what never happened is put to so many other videos.


def seen(engine: Engine, videos: Sequence[Video], cache: Path) -> Iterator[dict]:
    with cache.open("a+") as file:
        file.seek(0)
        known = {each["name"]: each for each in map(json.loads, file)}
        for video in videos:
            frames, model = [each for _, each in pictures(video.path)], engine.model(ImageText)
            if video.name not in known:
                picture = frames[len(frames) // 2]
                reply, _ = answer(engine, Inquiry(picture, brief=True), Asker("", ""), lambda: True)
                [view] = model.see([picture.rgb(model.size)], Priority.LIVE).tolist()
                known[video.name] = {"name": video.name, "caption": reply.text, "view": view}
                print(json.dumps(known[video.name]), file=file, flush=True)
            yield known[video.name]
            if len(frames) > 2:
                [view] = model.see([frames[0].rgb(model.size)], Priority.LIVE)
                yield known[video.name] | {"view": view}


def fill(engine: Engine, store: Filler, events: Sequence[dict]) -> None:
    models = engine.manifest
    for id, each in enumerate(events, 1):
        caption = pb.Caption(id=id, start=id, end=id + 1, final=True, text=each["caption"])
        store.add(each["name"], caption, Vector(models.image_text.source, np.array(each["view"])))
    source = models.sentence_encoder.source
    ids, texts = zip(*reading.unread_phrases(store.db, source, len(events)), strict=True)
    vectors = meaning.embed(engine, "sentence_encoder", texts, Priority.LIVE)
    writing.add_meanings(store.db, zip(ids, (Vector(source, v) for v in vectors), strict=True))
    store.finish()


def queries(engine: Engine, videos: Sequence[Video]) -> list[meaning.Query]:
    async def embed(*request: object) -> np.ndarray:
        return meaning.embed(engine, *request)

    texts = (video.captions[0] for video in videos)
    return [
        asyncio.run(meaning.read_query(t, engine.manifest, embed, SearchTuning())) for t in texts
    ]


def scores(
    store: Filler, names: list[str], asked: list[meaning.Query], tuning: SearchTuning
) -> dict:
    def found(query: meaning.Query, cameras: list[str]) -> list[str]:
        rows = search(store.db, Selection(cameras, "", 0, 2**50), query, tuning)
        return [*dict.fromkeys(row.response.stream for row in rows)]

    results = [found(query, names) for query in asked]
    others = [(names * 2)[number + 1 :][:OTHERS] for number in range(len(names))]
    return {
        "first": np.mean([name in each[:1] for name, each in zip(names, results, strict=True)]),
        "first five": np.mean([n in each[:5] for n, each in zip(names, results, strict=True)]),
        f"nothing among {OTHERS} others": np.mean(
            [set(each).isdisjoint(few) for each, few in zip(results, others, strict=True)]
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--msrvtt", type=Path, required=True, metavar="DIR")
    parser.add_argument("--split", choices=["validate", "test"], default="test")
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    parser.add_argument("--cache", type=Path, metavar="FILE")
    args = parser.parse_args()
    videos, device = read_msrvtt(args.msrvtt, args.split), Device(threads=usable_cores())
    with (
        closing(load_engine(Bundle.open(args.models), device)) as engine,
        tempfile.TemporaryDirectory() as folder,
    ):
        store = Filler(Path(folder))
        fill(engine, store, [*seen(engine, videos, args.cache or Path(folder, "seen"))])
        names, asked = [video.name for video in videos], queries(engine, videos)
        for name, given in {
            "captions and pictures": asked,
            "captions alone": [query._replace(look=None) for query in asked],
        }.items():
            figures = scores(store, names, given, SearchTuning())
            print(f"{name}:", ", ".join(f"{key} {share:.1%}" for key, share in figures.items()))


if __name__ == "__main__":
    main()

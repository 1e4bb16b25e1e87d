"""Times lists and searches of a large store, through gRPC, and the server's memory meanwhile.

The store holds 29 days of 8 cameras. Half of its events are captions: MSR-VTT's sentences, of which
one in five is new. Their vectors are random, which is the hardest case for a search.
"""

import argparse
import random
import statistics
import time
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

from benchmarks.support.filling import Filler
from earsight import Client, Filter
from earsight.commands.local_server import local_server
from earsight_models.data.clips import read_msrvtt
from earsight_protos import earsight_pb2 as pb
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.history import database, reading, writing
from earsight_server.history.vectors import Vector
from earsight_server.runtime.bundle import default_folder, read_manifest

SECONDS, CAMERAS, NEW_SHARE = 29 * 86_400, 8, 0.2
LISTS = {
    "the latest": {},
    "one camera, an hour last week": {"camera": "camera3", "since": "7d1h", "until": "7d"},
    "a rare danger": {"only": Filter(dangers_only=True)},
    "a label in a zone": {"camera": "camera3", "only": Filter(objects=["animal"], zones=["gate"])},
}
SEARCHES = ["man", "parcel", "barking", "a woman is cooking in a kitchen", "an elephant on skis"]


def fill(folder: Path, count: int, sentences: list[str], models: Manifest) -> None:
    store, rng, noise = (
        Filler(folder, time.time() - SECONDS),
        random.Random(0),
        np.random.default_rng(0),
    )
    for id in range(1, count + 1):
        start, camera = SECONDS * id / count, f"camera{rng.randrange(CAMERAS)}"
        span = {"id": id, "start": start, "end": start + rng.expovariate(1 / 15), "final": True}
        if id % 2:
            text = sentences[rng.randrange(1 + round(NEW_SHARE * id / 2)) % len(sentences)]
            view = Vector(models.image_text.source, noise.standard_normal(768, np.float32))
            store.add(camera, pb.Caption(text=text, **span), view)
        elif id % 4:
            [label] = rng.choices(["person", "car", "dog"], [500, 500, 1])
            store.add(camera, pb.Object(label=label, zones=[rng.choice(["gate", "porch"])], **span))
        else:
            [label] = rng.choices(["Speech", "Dog", "Siren"], [9000, 999, 1])
            priority = pb.PRIORITY_DANGER if label == "Siren" else pb.PRIORITY_NORMAL
            store.add(camera, pb.Sound(label=label, priority=priority, **span))
        if id % 5000 == 0:
            store.finish()
    source = models.sentence_encoder.source
    phrases = reading.unread_phrases(store.db, source, count)
    meanings = ((id, Vector(source, noise.standard_normal(384))) for id, _ in phrases)
    writing.add_meanings(store.db, meanings)
    store.finish()
    store.db.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="for the store, which is filled if it is not there"
    )
    parser.add_argument("--msrvtt", type=Path, required=True, metavar="DIR")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    args = parser.parse_args()
    if not (file := args.folder / database.FILE).exists():
        sentences = [text for video in read_msrvtt(args.msrvtt, "train") for text in video.captions]
        fill(args.folder, args.events, sentences, read_manifest(args.models))
    config = args.folder / "earsight.toml"
    config.write_text('store.folder = "."\ncameras.idle.url = "lavfi:color=rate=1,realtime"\n')
    flags = [f"--config={config}", f"--models={args.models}"]
    with local_server(flags) as address, Client(address) as client:
        [server] = psutil.Process().children()
        print(f"The file has {file.stat().st_size / 1e9:.2f} GB")
        calls = {name: partial(client.history, **each) for name, each in LISTS.items()}
        calls |= {repr(text): partial(client.history, search=text) for text in SEARCHES}
        calls["a day's summary"] = client.summary
        for name, call in calls.items():
            seconds = []
            for _ in range(6):
                began = time.perf_counter()
                count = len([*islice(call(), 100)])
                seconds.append(time.perf_counter() - began)
            first, median = 1000 * seconds[0], 1000 * statistics.median(seconds[1:])
            held = server.memory_info().rss / 1e6
            print(f"{name}: {median:.0f} ms (first {first:.0f}), {count} results, {held:.0f} MB")


if __name__ == "__main__":
    main()

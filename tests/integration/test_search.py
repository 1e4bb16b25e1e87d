"""Searches of a store, with the real models."""

import asyncio
from contextlib import closing

import av
import pytest

from benchmarks.support.objects import lazy_engine
from earsight_protos import earsight_pb2 as pb
from earsight_server.config.search_tuning import SearchTuning
from earsight_server.history import meaning
from earsight_server.history.vectors import Vector
from earsight_server.inference.image_text import ImageText
from earsight_server.media.picture import Picture
from earsight_server.runtime.scheduler import Priority
from tests.support import media
from tests.support.stored import Stored


@pytest.fixture(scope="module")
def search(full_models, tmp_path_factory):
    store = Stored(tmp_path_factory.mktemp("store"))
    with closing(lazy_engine(full_models)) as engine, closing(store.db):
        model = engine.model(ImageText)
        for id, (photo, text) in enumerate({"rocket": "A tower.", "coffee": "A table."}.items(), 1):
            picture = Picture(av.VideoFrame.from_ndarray(media.photo(photo)))
            [view] = model.see([picture.rgb(model.size)], Priority.LIVE)
            store.add(pb.Caption(id=id, start=id, text=text), view=Vector(model.source, view))
        for id, label in enumerate(["Dog", "Scream", "Speech"], 3):
            store.add(pb.Sound(id=id, start=id, label=label))
        store.add(pb.Object(id=6, start=6, label="cat"))

        async def embed(*request):
            return meaning.embed(engine, *request)

        def found(text):
            query = meaning.read_query(text, engine.manifest, embed, SearchTuning())
            return store.words(query=asyncio.run(query))

        yield found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rocket", ["A tower."]),
        ("a cup of espresso on a saucer", ["A table."]),
        ("kitten", ["cat"]),
        ("barking", ["Dog"]),
        ("a dog barked", ["Dog"]),
        ("yelling", ["Scream"]),
        ("talking", ["Speech"]),
        ("rabbit", []),
        ("fire", []),
        ("a man riding a horse", []),
    ],
)
def test_a_search_finds_by_picture_and_meaning_only_what_happened(search, text, expected):
    assert search(text) == expected

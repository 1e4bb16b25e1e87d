"""The detector, the image-text model and the sentence encoder: loading, lacking and upgrading."""

from contextlib import closing

import av
import numpy as np
import pytest

from earsight_export.bundle import pretrained
from earsight_export.bundle import upgrade as upgrading
from earsight_export.bundle.publish import amend
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.errors import MissingModel
from earsight_server.inference.detector import Detector
from earsight_server.inference.image_text import ImageText
from earsight_server.inference.registry import load_engine
from earsight_server.inference.sentence_encoder import SentenceEncoder
from earsight_server.media.picture import Picture
from earsight_server.pipeline.grounding.evidence import Evidence
from earsight_server.pipeline.grounding.weighing import Verdict
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device
from earsight_server.runtime.graph import Graph
from earsight_server.runtime.scheduler import Priority
from tests.support import media
from tests.support.tiny_witnesses import PATCHES

ROLES = {"detector": Detector, "image_text": ImageText, "sentence_encoder": SentenceEncoder}


def opened(folder, device=None):
    return closing(load_engine(Bundle.open(folder), device or Device()))


def evidence(engine, pixels):
    return Evidence(engine, Picture(av.VideoFrame.from_ndarray(pixels)), Priority.LIVE)


@pytest.mark.parametrize("role", ROLES)
def test_a_bundle_without_a_model_is_served_and_names_the_line_that_adds_it(own_models, role):
    amend(own_models, lambda _, manifest: manifest.ClearField(role))
    with opened(own_models) as engine:
        engine.try_out()
        with pytest.raises(MissingModel, match="run `earsight export --upgrade`"):
            engine.model(ROLES[role])


def test_a_model_is_still_loaded_after_an_export_has_removed_its_folder(own_models):
    with opened(own_models) as engine:
        amend(own_models, lambda _, manifest: manifest.ClearField("detector"))
        assert not engine.folder.exists()
        assert engine.model(SentenceEncoder).encode(["a door"]).shape[0] == 1
        with pytest.raises(MissingModel, match="connect again"):
            engine.model(Detector)


def test_what_a_camera_needs_counts_towards_the_capacity(models):
    with opened(models) as engine:
        engine.try_out()
        assert engine.camera_cost > engine.model(Detector).camera_cost > 0
        assert engine.model(ImageText).camera_cost > 0


def test_padding_in_a_batch_leaves_a_sentence_as_it_is(models):
    texts = ["stop", "is there a door?", "stop", "how many people are standing over there?"]
    with opened(models) as alone, opened(models, Device(buckets=(1, 2, 4))) as batched:
        expected = alone.model(SentenceEncoder).encode(texts)
        assert batched.model(SentenceEncoder).encode(texts) == pytest.approx(expected, abs=1e-4)


def test_a_thing_is_found_by_its_box_or_else_by_the_second_witness_alone(models):
    room = np.full((240, 320, 3), 120, np.uint8)
    room[60:180, 20:80] = PATCHES["person"]
    with opened(models) as engine:
        seen = evidence(engine, room)
        [person] = seen.find("anyone").objects
        assert person.box == pytest.approx((20 / 320, 0.25, 0.25, 0.75), abs=0.03)
        assert seen.name(person.box).name == "person"
        assert {seen.find(noun).verdict for noun in ("a dog", "the door")} == {Verdict.ABSENT}
        assert evidence(engine, media.photo("rocket")).find("a rocket").verdict == Verdict.PRESENT


def test_a_users_own_weights_are_never_exported_over():
    released = Manifest(
        motion={"name": "c3d-1c6d0a82f4b5"}, proposer={"name": "birrnn-baa058cc8f0e"}
    )
    assert upgrading.has_only_released_weights(released)
    released.proposer.name = "birrnn-0123456789ab"
    assert not upgrading.has_only_released_weights(released)


@pytest.mark.slow
def test_an_upgrade_adds_what_is_missing_and_changes_nothing_else(own_models):
    amend(own_models, lambda _, manifest: manifest.ClearField("sentence_encoder"))
    before = Bundle.open(own_models).manifest
    upgrading.upgrade(own_models)
    assert dict(Bundle.open(own_models).manifest.checksums).items() > dict(before.checksums).items()
    with opened(own_models) as engine:
        texts = ["Can I cross now?", "Is it safe to cross the road?", "Read this label."]
        asked, alike, unlike = engine.model(SentenceEncoder).encode(texts)
    assert asked @ alike > asked @ unlike + 0.2


@pytest.mark.slow
@pytest.mark.parametrize("model", pretrained.PRETRAINED, ids=lambda each: each.role)
def test_the_graphs_for_cuda_pass_their_parity_checks_on_a_cpu(tmp_path, model):
    assert model.export(tmp_path, False).HasField(model.role)


def test_a_real_picture_has_the_same_result_beside_any_other(full_models):
    cat, rocket = (
        Picture(av.VideoFrame.from_ndarray(media.photo(n))) for n in ("chelsea", "rocket")
    )
    with opened(full_models) as engine:
        detector, model = engine.model(Detector), engine.model(ImageText)
        assert detector.detect(cat, Priority.LIVE).found(0.9)[0].label == "cat"
        files = engine.manifest.detector.graph, engine.manifest.image_text.image_graph
        for graph in (Graph(engine.folder / name) for name in files):
            items = [{"pixels": each.rgb(model.size)} for each in (cat, rocket)]
            for name, alone in graph.one(items[0]).items():
                assert graph.batch(items)[0][name] == pytest.approx(alone, abs=1e-3)

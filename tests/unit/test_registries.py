"""A model, a VLM's architecture and an answerer are each found without being listed."""

from importlib import import_module

import pytest

from earsight_protos.bundle_pb2 import CaptionModel
from earsight_server.errors import BadSetup
from earsight_server.inference.discovery import implementations
from earsight_server.inference.vlm.registry import architecture_of
from earsight_server.pipeline.questions.answerers.answerer import answerer_for
from earsight_server.pipeline.questions.intents import Intent


@pytest.mark.parametrize("intent", Intent)
def test_every_intent_has_its_answerer(intent):
    assert answerer_for(intent).intent == intent


def test_a_manifest_names_its_architecture():
    assert architecture_of(CaptionModel(architecture="smolvlm")).architecture == "smolvlm"
    with pytest.raises(BadSetup, match=r"'llava'.*only smolvlm"):
        architecture_of(CaptionModel(architecture="llava"))


def test_one_new_file_is_enough_to_be_found(tmp_path, monkeypatch):
    (package := tmp_path / "plugged").mkdir()
    (package / "__init__.py").write_text("class Base: ...")
    (package / "new.py").write_text("from . import Base\nclass New(Base): ...")
    monkeypatch.syspath_prepend(tmp_path)
    found = implementations(import_module("plugged").Base, "plugged")
    assert [each.__name__ for each in found] == ["New"]

"""Writing a bundle's folder, and refusing one that cannot be served."""

import json

import pytest

from earsight_export.bundle.publish import publish
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import Bundle


def writing(text):
    def write(folder, _):
        (folder / "graph.onnx").write_text(text)
        if text == "bad":
            raise BadSetup("it strays")
        return Manifest(motion={"graph": "graph.onnx"})

    return write


def test_a_failed_export_leaves_the_old_bundle_and_a_good_one_replaces_it(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    publish(tmp_path, writing("old"))
    with pytest.raises(BadSetup):
        publish(tmp_path, writing("bad"))
    assert (Bundle.open(tmp_path).folder / "graph.onnx").read_text() == "old"
    publish(tmp_path, writing("new"))
    assert [path.read_text() for path in tmp_path.rglob("*.onnx")] == ["new"]
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_another_programs_manifest_is_not_overwritten(tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(BadSetup, match="not Earsight's"):
        publish(tmp_path, writing("new"))


def test_a_damaged_or_newer_bundle_is_refused(tmp_path):
    publish(tmp_path, writing("whole"))
    (Bundle.open(tmp_path).folder / "graph.onnx").write_text("cut")
    with pytest.raises(BadSetup, match=r"graph\.onnx is missing or damaged"):
        Bundle.open(tmp_path)
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99, "novelty": 1}))
    with pytest.raises(BadSetup, match="format 99"):
        Bundle.open(tmp_path)


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_an_unreleased_format_is_refused_with_the_line_that_exports_again(tmp_path, number):
    folder = tmp_path / "my bundle"
    publish(folder, writing("old"))
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format": number}))
    with pytest.raises(BadSetup) as refusal:
        Bundle.open(folder)
    assert str(refusal.value).endswith(f": run `earsight export --models '{folder}'`")

    def anew(graphs, old):
        assert old is None
        return writing("new")(graphs, old)

    publish(folder, anew)
    assert (Bundle.open(folder).folder / "graph.onnx").read_text() == "new"

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from earsight_export import trained
from earsight_export.parity import require_close
from earsight_export.photos import CHECK, photos
from earsight_export.publish import publish
from earsight_export.tracing import stray
from earsight_export.vlm.export import export_vlm
from earsight_models.motion.network import C3d
from earsight_models.proposer.network import Proposer
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.pipeline.bundle import Bundle
from earsight_server.pipeline.errors import BadSetup
from earsight_server.pipeline.graph import has_cuda_provider
from earsight_server.pipeline.vlm import Vlm
from running import earsight


def writing(text):
    def build(folder):
        (folder / "graph.onnx").write_text(text)
        if text == "bad":
            raise BadSetup("it strays")
        return Manifest()

    return build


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


def test_a_graph_that_strays_from_torch_fails_the_check(tmp_path):
    model = trained.export_motion(tmp_path, C3d.shipped())
    network = C3d.load(C3d.shipped())
    with torch.no_grad():
        network.layers.fc7.weight *= 1.02
    clip = {"pixels": photos(CHECK, model.size, crops=8)[None]}
    with pytest.raises(BadSetup, match="strays"):
        require_close("motion", stray(network, clip, tmp_path / model.graph))


def test_a_proposer_is_never_fed_features_that_it_was_not_trained_on(tmp_path):
    proposer = Proposer.load(Proposer.shipped())
    proposer.settings = replace(proposer.settings, motion="c3d-other")
    proposer.save(tmp_path / "proposer.safetensors")
    result = earsight(
        "export", "--models", tmp_path, "--proposer", tmp_path / "proposer.safetensors"
    )
    assert result.returncode == 1
    assert "trained on motion features from c3d-other" in result.stderr


@pytest.fixture(scope="module")
def float_vlm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("float")
    yield folder, export_vlm(folder, quantise=False)
    shutil.rmtree(folder)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_float_captioner_that_cuda_uses(float_vlm, device):
    if device == "cuda" and not (has_cuda_provider() and torch.cuda.is_available()):
        pytest.skip("needs a GPU and onnxruntime-gpu")
    folder, model = float_vlm
    cat = np.ascontiguousarray(photos(CHECK, model.size)[0])
    assert "cat" in Vlm(folder, model, device, 2).caption(cat)


@pytest.mark.skipif(has_cuda_provider(), reason="needs an ONNX Runtime without CUDA")
def test_cuda_is_never_silently_replaced_by_the_cpu(models, server):
    result = earsight("serve", "--models", models, "--device", "cuda")
    assert result.returncode == 1
    assert "no CUDA provider" in result.stderr
    assert "Using the CPU, because" in server.log()

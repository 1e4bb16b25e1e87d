import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import media
from earsight_export import trained
from earsight_export.parity import require_close
from earsight_export.photos import CHECK, photos
from earsight_export.publish import publish
from earsight_export.tracing import stray
from earsight_models.motion.network import C3d
from earsight_models.proposer.network import Proposer
from earsight_models.sound import synthesis
from earsight_models.sound.network import Sed, StreamingSed
from earsight_models.sound.recordings import DANGER, LABELS, THRESHOLDS
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.pipeline.audio import Windows
from earsight_server.pipeline.bundle import Bundle
from earsight_server.pipeline.device import Device
from earsight_server.pipeline.engine import Engine
from earsight_server.pipeline.errors import BadSetup
from earsight_server.pipeline.graph import has_cuda_provider
from earsight_server.pipeline.hearing import Hearing
from earsight_server.pipeline.outlet import Outlet
from earsight_server.pipeline.vlm import Request, Vlm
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


def test_a_format_1_bundle_says_what_it_said_under_its_own_release():
    """The fixture is a tiny captioner with random weights, exported by Earsight 0.1.0."""
    bundle = Bundle.open(Path(__file__).with_name("format1"))
    [model] = bundle.manifest.captioners
    frames = [np.random.default_rng(s).integers(0, 256, (16, 16, 3), np.uint8) for s in range(4)]
    texts = Vlm(bundle.folder, model, Device()).captions([Request(model, each) for each in frames])
    assert texts == [
        "Sits a sits.",
        "The.",
        "The runs.",
        "Sits the the red sits red a sits the red.",
    ]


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


@pytest.mark.skipif(has_cuda_provider(), reason="needs an ONNX Runtime without CUDA")
def test_cuda_is_never_silently_replaced_by_the_cpu(models, server):
    result = earsight("serve", "--models", models, "--device", "cuda")
    assert result.returncode == 1
    assert "no CUDA provider" in result.stderr
    assert "Using the CPU, because" in server.log()


def test_the_served_sound_graph_scores_as_torch_does_on_whole_patches(models):
    hiss = np.random.default_rng(0).normal(0, 1e-5, 4 * media.RATE)  # Too quiet to be scored.
    parts = [media.beeps(1), hiss[: media.RATE], media.beeps(1), hiss, media.beeps(1)]
    samples, network = np.concatenate(parts).astype(np.float32), Sed.load(Sed.shipped())
    with closing(Engine(Bundle.open(models), Device())) as engine:
        hearing = Hearing(engine, Outlet("", False, print, engine.metrics))
        patches = Windows(network.settings.samples, media.RATE // 4).add(samples)
        scored = [(hearing._scores(patch), patch) for _, patch in patches]
    heard = [(scores, patch) for scores, patch in scored if any(scores)]
    assert 12 <= len(heard) < len(scored)
    for scores, patch in heard:
        patch, nothing = torch.tensor(patch)[None], torch.zeros(1, network.settings.bands, 0)
        expected = StreamingSed(network, DANGER)(patch, nothing)[0][0]
        assert scores == pytest.approx(expected.tolist(), abs=1e-3)
        assert scores[:-2] == pytest.approx(network(patch)[0, :-2].tolist(), abs=1e-3)


def test_a_siren_after_quiet_is_heard_sooner_as_a_danger():
    network, rng = Sed.load(Sed.shipped()), np.random.default_rng(0)
    patches = rng.normal(0, 0.005, (20, network.settings.samples)).astype(np.float32)
    patches[:, -media.RATE * 3 // 4 :] += [0.2 * synthesis.siren(rng, 0.75) for _ in patches]
    nothing, siren = torch.zeros(20, network.settings.bands, 0), LABELS.index("Siren")
    plain, urgent = (
        StreamingSed(network, labels)(torch.tensor(patches), nothing)[0][:, siren]
        for labels in ((), DANGER)
    )
    assert (urgent > THRESHOLDS["Siren"]).sum() > (plain > THRESHOLDS["Siren"]).sum()

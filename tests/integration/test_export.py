"""Real networks become graphs that agree with torch."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from earsight_export.bundle import build
from earsight_export.exporters import appearance, sound
from earsight_export.exporters import video as trained
from earsight_export.exporters.vlm import worker
from earsight_export.onnx.parity import require_close
from earsight_export.onnx.photos import CHECK, photos
from earsight_export.onnx.tracing import stray
from earsight_models.data.features.kinds import Appearance
from earsight_models.motion.network import C3d
from earsight_models.proposer.network import Proposer
from earsight_models.scene.network import Asc
from earsight_models.sound.network import Layer, Sed, SedSettings
from earsight_models.vlm.stock import SOURCE
from earsight_server.errors import BadSetup
from earsight_server.inference.sound import SoundScorer, at_rest
from earsight_server.media.audio import HOP_SAMPLES, Windows, read_audio
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.graph import Graph, has_cuda_provider
from tests.support import media
from tests.support.running import earsight


@pytest.mark.parametrize(("fault", "target"), [("", "cuda"), ("no GPU was found", "cpu")])
def test_the_default_target_is_cuda_only_where_a_session_has_run(monkeypatch, fault, target):
    monkeypatch.setattr(build, "cuda_fault", lambda: fault)
    assert build.Recipe().target == target


def test_a_fault_in_the_vlms_process_is_told_in_its_own_words(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "SIDE_BY_SIDE_BYTES", 0)
    with (
        worker.exporting_vlm(tmp_path, True, SOURCE, media.SAMPLE) as result,
        pytest.raises(BadSetup, match="is not an Earsight checkpoint"),
    ):
        result()


def test_in_a_small_container_the_vlm_ends_before_other_parts_begin(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "limit").write_text("5000000000\n")
    monkeypatch.setattr(worker, "CONTAINER_LIMITS", [tmp_path / "none", tmp_path / "limit"])
    with (
        pytest.raises(BadSetup, match="is not an Earsight checkpoint"),
        worker.exporting_vlm(tmp_path, True, SOURCE, media.SAMPLE),
    ):
        pytest.fail("the other parts began")


def test_a_graph_that_strays_from_torch_fails_the_check(tmp_path):
    model = trained.export_motion(tmp_path, C3d.shipped())
    network = C3d.load(C3d.shipped())
    with torch.no_grad():
        network.layers.fc7.weight *= 1.02
    clip = {"pixels": photos(CHECK, model.size, crops=8)[None]}
    with pytest.raises(BadSetup, match="strays"):
        require_close("motion", stray(network, clip, tmp_path / model.graph))


def test_inception_is_traced_once_and_is_right_at_another_size(tmp_path, monkeypatch):
    appearance.export_appearance(tmp_path, Appearance(size=107, precision="fp32"))
    monkeypatch.delattr(appearance, "trace")
    model = appearance.export_appearance(tmp_path, Appearance(size=150, precision="fp32"))
    backbone = appearance.Backbone(Appearance().backbone).eval()
    assert stray(backbone, {"pixels": photos(CHECK, 150)}, tmp_path / model.graph) < 1e-4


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


def test_the_served_sound_graph_scores_as_torch_does_on_all_that_it_has_heard(full_models):
    bundle, network = Bundle.open(full_models), Sed.load(Sed.shipped())
    model, settings = bundle.manifest.sound, network.settings
    graph = Graph(bundle.folder / model.graph)
    ear = SoundScorer(model, graph.one, at_rest(model, graph))
    samples = np.concatenate([media.beeps(2), read_audio(media.SAMPLE, 8)]).astype(np.float32)
    longer = settings.samples + 8 * HOP_SAMPLES
    for number, (_, window) in enumerate(Windows(longer, HOP_SAMPLES).add(samples)):
        if number in (3, *range(8, 30)):
            ear.skip(window)
            continue
        power = network.mel(torch.tensor(window)[None])
        heard = network.embedded(power)[..., -settings.outputs :]
        scores, embedding = network.judged(heard, network.spectra(power))
        served = ear.hear(window)
        assert served["scores"] == pytest.approx(scores[0].tolist(), abs=1e-3)
        assert served["embedding"] == pytest.approx(embedding[0].tolist(), abs=1e-3)


def test_sound_graphs_give_numbers_for_silence(tmp_path):
    model = sound.export_audio(tmp_path, Sed.shipped(), Asc.shipped())
    graph = Graph(tmp_path / model.graph)
    assert np.isfinite(graph.one(graph.blank())["features"]).all()


def test_a_sound_checkpoint_with_the_first_releases_sizes_is_still_served(tmp_path):
    first = Layer(24, (5, 8), (2, 1), stride=(1, 4))
    settings = SedSettings(
        ("Music", "Siren", "Alarm"), 48, 400, 160, 256, (first, *SedSettings().layers[1:])
    )
    Sed(settings).save(tmp_path / "sed")
    model = sound.export_sed(tmp_path, tmp_path / "sed")
    graph = Graph(tmp_path / model.graph)
    patch = read_audio(media.SAMPLE)[: model.window]
    expected, _ = Sed.load(tmp_path / "sed")(torch.tensor(patch)[None])
    scores = SoundScorer(model, graph.one, at_rest(model, graph)).hear(patch)["scores"]
    assert scores == pytest.approx(expected[0].tolist(), abs=1e-3)

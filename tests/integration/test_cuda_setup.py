"""Choosing CUDA, falling back from it, and dividing its memory. No test here needs a GPU: where
ONNX Runtime's CUDA build is called for, a stand-in runs the same graphs on the CPU."""

import logging
import os
import shutil
import threading
from contextlib import closing
from copy import deepcopy
from pathlib import Path

import onnxruntime
import pytest

from earsight_server.config.settings import Settings
from earsight_server.errors import BadSetup
from earsight_server.inference.registry import load_on_best_device
from earsight_server.inference.vlm.model import CaptionRequest
from earsight_server.inference.vlm.shared import SharedVlm
from earsight_server.media.stills import still
from earsight_server.metrics import Metrics
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import GB, Device
from earsight_server.runtime.graph import cuda_fault
from earsight_server.runtime.scheduler import Priority
from tests.support import cuda_stand_in, media
from tests.support.running import Server

# The bytes of the shipped models' graphs for CUDA: two for each weight, but four in C3D.
WEIGHTS = {"vision": 188e6, "decoder": 335e6, "appearance": 83e6, "motion": 3.5e6}
LATER = {"detector": 83e6, "image": 185e6, "text": 381e6, "sentence": 34e6}
CUDNN_WORKSPACE = 32 * 2**20


@pytest.fixture(scope="module")
def bundle(models, tmp_path_factory):
    folder = shutil.copytree(models, tmp_path_factory.mktemp("cuda") / "bundle")
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"target": "cpu"', '"target": "cuda"'))
    return Bundle.open(folder)


@pytest.fixture
def cuda(monkeypatch, tmp_path):
    """Installs the stand-in here and in child processes, and returns each session's options."""

    def install(fault=""):
        (tmp_path / "sitecustomize.py").write_text(
            f"import cuda_stand_in\ncuda_stand_in.install(setattr, {fault!r})"
        )
        paths = (tmp_path, Path(cuda_stand_in.__file__).parent)
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, paths)))
        cuda_fault.cache_clear()
        return cuda_stand_in.install(monkeypatch.setattr, fault)

    yield install
    cuda_fault.cache_clear()


def best(bundle, name="auto", gpu_gb=4):
    return closing(load_on_best_device(bundle, name, 1, gpu_gb, Metrics()))


def test_a_runtime_without_cuda_names_the_extra(cuda, monkeypatch):
    cuda_fault.cache_clear()
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    assert "install earsight[gpu]" in cuda_fault()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("no card", "found no GPU"), ("no cuDNN", "libcudnn"), ("abort", "Cannot load symbol")],
)
def test_auto_goes_by_a_session_that_ran(bundle, cuda, caplog, fault, cause):
    sessions = cuda(fault)
    with caplog.at_level(logging.INFO), best(bundle) as engine:
        assert (engine.device.name, sessions) == ("cpu", {})
    assert cause in caplog.text
    with pytest.raises(BadSetup, match=f"{cause}.*compute capability 7.5"):
        best(bundle, "cuda")


def test_a_failed_warm_up_is_told_or_fallen_back_from_and_leaves_no_thread(bundle, cuda):
    cuda("no kernel")
    assert cuda_fault() == ""
    before = set(threading.enumerate())
    with pytest.raises(BadSetup, match="appearance model does not run on cuda: no kernel image"):
        best(bundle, "cuda")
    with best(bundle) as engine:
        assert engine.device.name == "cpu"
    assert set(threading.enumerate()) <= before


def test_a_server_on_cuda_prints_its_address_first(bundle, cuda):
    cuda()
    with Server(bundle.folder.parent, "--capacity=0") as server:
        assert server.address.startswith("127.0.0.1:")
        assert "Using CUDA" in server.log()


def test_no_session_may_take_cudnns_attention(bundle, cuda):
    sessions = cuda()
    with best(bundle, "cuda"):
        assert {name: each["sdpa_kernel"] for name, each in sessions.items()} == dict.fromkeys(
            WEIGHTS, "19"
        )


def with_weights(bundle, folder, weights):
    """The graphs take no room on the disk, and are good only for their sizes."""
    shutil.copytree(bundle.folder, folder)
    for name, size in weights.items():
        os.truncate(folder / f"{name}.onnx", int(size))
    return Bundle(folder, bundle.manifest)


def test_the_least_memory_holds_each_shipped_graph_with_room_to_run(bundle, cuda, tmp_path):
    sessions, least = cuda(), Settings(gpu_memory=2).gpu_memory
    cuda_stand_in.real_graphs[tmp_path / "large"] = bundle.folder
    with best(with_weights(bundle, tmp_path / "large", WEIGHTS), "cuda", least):
        limits = {name: int(each["gpu_mem_limit"]) for name, each in sessions.items()}
    assert all(limits[name] - size > 2 * CUDNN_WORKSPACE for name, size in WEIGHTS.items())
    assert sum(limits.values()) <= Device.named("cuda", 1, least).memory


@pytest.mark.parametrize(("gpu_gb", "decoder"), [(2, "decoder"), (3, "decoder"), (4, "merged")])
def test_captions_take_the_merged_decoder_where_it_fits(bundle, cuda, tmp_path, gpu_gb, decoder):
    sessions, small = cuda(), Bundle(tmp_path / "small", deepcopy(bundle.manifest))
    shutil.copytree(bundle.folder, small.folder)
    shutil.copy(small.folder / "decoder.onnx", small.folder / "merged.onnx")
    small.manifest.captioners[0].merged_graph = "merged.onnx"
    cuda_stand_in.real_graphs[tmp_path / "large"] = small.folder
    large = with_weights(small, tmp_path / "large", WEIGHTS | LATER | {"merged": 327e6})
    with best(large, "cuda", gpu_gb) as engine:
        shared, cat = engine.model(SharedVlm), still(media.jpeg(media.photo("chelsea")))
        for model, wanted in ((shared.default, decoder), (shared.stock, "decoder")):
            cuda_stand_in.bound_runs.clear()
            request = CaptionRequest(model, cat.rgb(model.size))
            assert "cat" in shared.runner.caller(Priority.LIVE)(request)
            assert set(cuda_stand_in.bound_runs) == {"vision", wanted}
        assert engine.part("detector").name == ("cpu" if gpu_gb == 2 else "cuda")
    assert ("merged" in sessions) == (decoder == "merged")


def test_models_too_large_for_the_cap_name_one_that_holds_them(bundle, cuda, tmp_path):
    cuda()
    cuda_stand_in.real_graphs[tmp_path / "large"] = bundle.folder
    large = with_weights(bundle, tmp_path / "large", WEIGHTS | {"decoder": GB})
    with pytest.raises(BadSetup, match=r"`gpu_memory` of at least 2\.5"):
        best(large, "cuda", 2)
    with best(large, "cuda", 2.5) as engine:
        assert engine.device.name == "cuda"


@pytest.mark.parametrize(("gpu_gb", "device"), [(2, "cpu"), (3, "cuda"), (4, "cuda")])
def test_models_that_load_later_take_the_cpu_if_the_cap_is_small(
    bundle, cuda, tmp_path, gpu_gb, device
):
    sessions = cuda()
    cuda_stand_in.real_graphs[tmp_path / "large"] = bundle.folder
    with best(with_weights(bundle, tmp_path / "large", WEIGHTS | LATER), "cuda", gpu_gb) as engine:
        assert {engine.part(name).name for name in LATER} == {device}
        engine.try_out()
    assert ("detector" in sessions) == (device == "cuda")
    limits = [int(each["gpu_mem_limit"]) for each in sessions.values()]
    assert sum(limits) <= Device.named("cuda", 1, gpu_gb).memory

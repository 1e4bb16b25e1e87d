"""What a killed or failed export leaves, the next run removes."""

import os
import subprocess
import tempfile
from contextlib import suppress

import huggingface_hub
import psutil
import pytest
from filelock import FileLock
from onnxruntime import quantization

from earsight_export.bundle.publish import GRAPHS, publish
from earsight_export.exporters import appearance
from earsight_export.exporters.features import extractor
from earsight_export.exporters.vlm import worker
from earsight_models.checkpoint import write_whole
from earsight_models.data.features.kinds import FeatureKinds
from earsight_models.vlm.stock import SOURCE
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device
from tests.support.running import COMMAND, eventually, in_process


def workers_of(export):
    with suppress(psutil.NoSuchProcess):  # An import may run a short-lived program.
        children = psutil.Process(export.pid).children()
        return [each for each in children if worker.__name__ in each.cmdline()]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_export_takes_its_worker_along_and_the_next_run_cleans_up(tmp_path):
    publish(tmp_path, lambda *_: Manifest())
    whole = Bundle.open(tmp_path).folder
    with subprocess.Popen([*COMMAND, "export", "--device=cpu", "--models", tmp_path]) as export:
        try:
            eventually(lambda: workers_of(export), 120)
            workers = workers_of(export)
        finally:
            export.kill()
    eventually(lambda: all(map(has_ended, workers)), 20)
    assert len(list(tmp_path.glob(f"{GRAPHS}*"))) == 2
    in_process("export", "--if-missing", "--models", tmp_path)
    assert list(tmp_path.glob(f"{GRAPHS}*")) == [whole]


def test_leftovers_go_before_the_work_begins_unless_they_may_be_the_bundle(tmp_path):
    def failing(*_):
        raise BadSetup("the disk is full")

    (left := tmp_path / f"{GRAPHS}left").mkdir()
    (tmp_path / "manifest.json").write_text("{ damaged")
    with pytest.raises(BadSetup, match="full"):
        publish(tmp_path, failing)
    assert left.exists()
    (tmp_path / "manifest.json").unlink()
    with pytest.raises(BadSetup, match="full"):
        publish(tmp_path, failing)
    assert not left.exists()


def test_a_dead_download_is_removed_and_a_live_or_foreign_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(hub := tmp_path / "hub"))
    ours = f"models--{SOURCE.replace('/', '--')}"
    kept = {
        hub / ours / "blobs/whole",
        hub / ours / "blobs/live.0a1b2c3d.incomplete",
        hub / "models--another--model/blobs/dead.0a1b2c3d.incomplete",
    }
    for path in (*kept, hub / ours / "blobs/dead.0a1b2c3d.incomplete"):
        write_whole(path, b"weights")
    publish(tmp_path / "bundle", lambda *_: Manifest())
    with FileLock(hub / ".locks" / ours / "live.lock"):
        in_process("export", "--if-missing", "--models", tmp_path / "bundle")
    assert set(hub.glob("*/blobs/*")) == kept


def test_the_quantisers_copies_of_a_model_lie_among_the_graphs(tmp_path, monkeypatch):
    def killed(*_, **__):
        assert tempfile.gettempdir().startswith(f"{tmp_path}{os.sep}")
        raise KeyboardInterrupt

    usual = tempfile.gettempdir()
    monkeypatch.setattr(quantization, "quant_pre_process", killed)
    with pytest.raises(KeyboardInterrupt):
        appearance._quantise(tmp_path / "graph.onnx", 32)
    assert (tempfile.gettempdir(), list(tmp_path.iterdir())) == (usual, [])


def test_partial_feature_graphs_of_other_kinds_are_removed(tmp_path):
    write_whole(tmp_path / "graphs-0a1b2c3d4e5f.partial/graph.onnx", b"half")
    extractor(tmp_path, FeatureKinds(), {}, tmp_path / "no bundle", Device())
    assert [path.suffix for path in tmp_path.iterdir()] == [""]


def test_a_write_that_fails_leaves_the_old_file_and_no_part_of_the_new(tmp_path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    write_whole(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_whole(tmp_path / "file", b"new", durable=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]

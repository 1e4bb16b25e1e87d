"""The networks, and `earsight train` and `eval` on tiny data sets."""

import json
from functools import partial

import numpy as np
import pytest
import torch

from earsight_export.bundle.publish import amend
from earsight_export.exporters.sound import export_asc
from earsight_models.motion.network import PAPER, C3d
from earsight_models.proposer.network import Proposer
from earsight_models.sound import synthesis
from earsight_models.sound.network import Sed
from earsight_models.sound.recordings import synthesise
from earsight_models.teaching.methods import METHODS
from earsight_models.vlm.adapter import Adapter
from earsight_server.errors import BadSetup
from earsight_server.media.audio import read_audio
from tests.support import household, media
from tests.support.running import earsight, in_process

PHOTOS = ("chelsea", "coffee", "astronaut", "rocket")


@pytest.fixture
def sound_flags(tmp_path_factory, monkeypatch):
    # The usual synthetic clips take far longer to make than two steps do.
    monkeypatch.setattr("earsight_models.sound.train.synthesise", partial(synthesise, count=2))
    root = tmp_path_factory.mktemp("sounds")
    for name in ("audio/1.wav", "audio/2.wav", "speech/a.wav", "music/a.wav", "other/a.wav"):
        household.write(root / name, media.beeps(1))
    household.write(root / "home/MaleScream/1.wav", media.beeps(1))
    (root / "meta").mkdir()
    (root / "meta/esc50.csv").write_text(
        "filename,fold,category\n1.wav,1,dog\n2.wav,2,rain\nx,1,cow\n"
    )
    return ["--esc10", root, "--sounds", root, "--household", root / "home", "--steps", 2]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    (root / "clips").mkdir()
    (root / "videos").mkdir()
    clips = [media.container("mp4", media.still(name, 0.5)) for name in PHOTOS]
    for number in range(32):
        (root / f"clips/{number:02}.mp4").write_bytes(clips[number % 4])
        (root / f"videos/v{number}.mp4").write_bytes(clips[number % 4])
    listed = [
        {"video_id": f"v{i}", "split": ("train", "validate", "test")[i % 3]} for i in range(32)
    ]
    sentences = [{"video_id": f"v{i}", "caption": "a cat is on a table"} for i in range(32)]
    for name in ("train_val", "test"):
        (root / f"{name}_videodatainfo.json").write_text(
            json.dumps({"videos": listed, "sentences": sentences})
        )
    return root


def test_the_sound_network_trains_repeatably(sound_flags, tmp_path):
    for name in "ab":
        in_process("train", "sed", *sound_flags, "--out", tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert {"Siren", "Scream"} < set(Sed.load(tmp_path / "a").settings.labels)


def test_the_published_sound_network_is_scored_on_each_fold(sound_flags):
    assert set(in_process("eval", "sed", *sound_flags, "--preset", "paper")["folds"]) == {"1", "2"}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """Both layouts of the same recordings."""
    root, rng, rows = tmp_path_factory.mktemp("scenes"), np.random.default_rng(0), []
    for number in range(8):
        name, make = (("fire_station", synthesis.siren), ("shop", synthesis.machine))[number % 2]
        for path in (f"folders/{name}/{number}.wav", f"tut/audio/{number}.wav"):
            household.write(root / path, make(rng, 4))
        rows.append(f"audio/{number}.wav\t{name}\r\n")
    (root / "tut/evaluation_setup").mkdir()
    (root / "tut/meta.txt").write_text("".join(rows))
    for fold in (1, 2):
        listed = "".join(rows[fold * 4 - 4 : fold * 4])
        (root / f"tut/evaluation_setup/fold{fold}_evaluate.txt").write_text(listed)
    return root


def test_the_published_scene_network_is_scored_on_tuts_folds(scenes):
    scores = in_process("eval", "asc", "--scenes", scenes / "tut", "--preset=paper", "--steps=15")
    assert set(scores["scenes"]) == {"Fire station", "Shop"}
    assert scores["accuracy"] > 0.5


def test_scenes_trained_from_folders_are_exported_and_served(scenes, own_models, tmp_path):
    in_process(
        "train", "asc", "--scenes", scenes / "folders", "--steps=80", "--out", tmp_path / "a"
    )
    amend(own_models, lambda folder, old: old.scene.CopyFrom(export_asc(folder, tmp_path / "a")))
    heard = [np.tile(read_audio(scenes / f"tut/audio/{number}.wav"), 10) for number in (0, 1)]
    path = household.write(tmp_path / "walk.wav", np.concatenate(heard))
    lines = earsight("watch", path, "--models", own_models).stdout.splitlines()
    told = [line.split(maxsplit=2) for line in lines if line.split()[1] == "scene"]
    assert [(span[:4], name) for span, _, name in told] == [
        ("0:00", "Fire station"),
        ("0:40", "Shop"),
    ]


def test_every_teaching_method_gets_a_curve(models, tmp_path):
    rows = ["slice_file_name,fold,class,salience"]
    for number in range(24):
        name, fold = ("Doorbell", "Kettle", "thud")[number % 3], 1 + number % 2
        samples = household.recording([name], number)[2 * media.RATE : 3 * media.RATE]
        household.write(tmp_path / f"audio/fold{fold}/{number}.wav", samples)
        rows.append(f"{number}.wav,{fold},{name},1")
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata/UrbanSound8K.csv").write_text("\n".join(rows))
    flags = ["--urbansound8k", tmp_path, "--models", models, "--plot", tmp_path / "curves.png"]
    [curves] = in_process("eval", "teaching", *flags, "--seeds", 2).values()
    assert set(curves) == set(METHODS)
    assert all(curve["accuracy"]["12"] > 0.6 for curve in curves.values())
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_c3d_trains_at_a_chosen_width(videos, tmp_path):
    flags = ["--msvd", videos, "--steps", 2, "--width", 1 / 32, "--out", tmp_path / "c3d"]
    assert 0 <= in_process("train", "c3d", *flags)["speed_accuracy"] <= 1
    assert C3d.load(tmp_path / "c3d").units == 128


def test_the_proposer_trains_on_the_bundles_features_and_is_scored(videos, full_models, tmp_path):
    flags = ["--msvd", videos, "--msrvtt", videos, "--models", full_models, "--cache", tmp_path]
    flags += ["--streams", 2]
    in_process("train", "proposer", *flags, "--steps", 2, "--out", tmp_path / "proposer")
    scores = in_process("eval", "proposer", *flags, "--checkpoint", tmp_path / "proposer")
    assert scores["events"] > scores["streams"] == 2
    assert all(0 < scores[name] < 1 for name in ("fixed_chunks", "feature_distance"))
    shipped = Proposer.load(Proposer.shipped()).settings
    assert Proposer.load(tmp_path / "proposer").settings.motion == shipped.motion


def test_the_adapter_trains_on_cached_frames_and_a_captioner_is_scored(
    videos, full_models, tmp_path
):
    flags = ["--msrvtt", videos, "--models", full_models]
    in_process(
        "train", "adapter", *flags, "--cache", tmp_path, "--steps", 2, "--out", tmp_path / "a"
    )
    assert len(list(tmp_path.glob("*/*.safetensors"))) == len(PHOTOS)
    assert all(layer.up.any() for layer in Adapter.load(tmp_path / "a").layers)
    scores = in_process("eval", "captioner", *flags)
    assert (scores["videos"], scores["distinct"]) == (10, len(PHOTOS) / 10)


def test_a_sports1m_state_dict_loads_at_full_width_and_a_misfit_is_named(tmp_path):
    weights = C3d(PAPER).layers.state_dict()
    assert weights["fc6.weight"].shape == (4096, 8192)
    torch.save(weights | {"fc8.weight": torch.zeros(487, 4096)}, tmp_path / "c3d.pickle")
    in_process("import", "c3d", tmp_path / "c3d.pickle", "--out", tmp_path / "c3d")
    network = C3d.load(tmp_path / "c3d")
    assert torch.allclose(network.layers.conv3b.weight, weights["conv3b.weight"], atol=1e-4)
    assert network(torch.zeros(1, 16, 112, 112, 3)).shape == (1, 4096)

    torch.save({"conv1.weight": torch.zeros(3)}, tmp_path / "c3d.pickle")
    with pytest.raises(BadSetup, match=r"conv1.weight should be \(64, 3, 3, 3, 3\), and is \(3,\)"):
        in_process("import", "c3d", tmp_path / "c3d.pickle", "--out", tmp_path / "c3d")

"""The networks, and `earsight train` and `eval` on tiny data sets."""

import json
import wave
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import media
from earsight_models.adapter.network import Adapter
from earsight_models.checkpoint import SHIPPED
from earsight_models.motion.network import PAPER, C3d, from_sports1m
from earsight_models.proposer.network import Proposer
from earsight_models.proposer.scoring import tiou
from earsight_models.proposer.train import targets
from earsight_models.sound.network import Sed
from earsight_server.pipeline.errors import BadSetup
from earsight_server.pipeline.proposals import AGES, HISTORY
from running import earsight

PHOTOS = ("chelsea", "coffee", "astronaut", "rocket")


def succeeded(*arguments):
    result = earsight(*arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout or "null")


@pytest.fixture(scope="module")
def sound_flags(tmp_path_factory):
    root = tmp_path_factory.mktemp("sounds")
    for name in ("audio/1.wav", "audio/2.wav", "speech/a.wav", "music/a.wav", "other/a.wav"):
        (root / name).parent.mkdir(exist_ok=True)
        with wave.open(str(root / name), "w") as file:
            file.setparams((1, 2, media.RATE, 0, "NONE", ""))
            file.writeframes(media.pcm(media.beeps(1)))
    (root / "meta").mkdir()
    (root / "meta/esc50.csv").write_text(
        "filename,fold,category\n1.wav,1,dog\n2.wav,2,rain\nx,1,cow\n"
    )
    return ["--esc10", root, "--sounds", root, "--steps", 2]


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
        succeeded("train", "sed", *sound_flags, "--out", tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert "Siren" in Sed.load(tmp_path / "a").settings.labels


def test_the_published_sound_network_is_scored_on_each_fold(sound_flags):
    assert set(succeeded("eval", "sed", *sound_flags, "--preset", "paper")["folds"]) == {"1", "2"}


def test_c3d_trains_at_a_chosen_width(videos, tmp_path):
    flags = ["--msvd", videos, "--steps", 2, "--width", 1 / 32, "--out", tmp_path / "c3d"]
    assert 0 <= succeeded("train", "c3d", *flags)["speed_accuracy"] <= 1
    assert C3d.load(tmp_path / "c3d").units == 128


def test_the_proposer_trains_on_the_bundles_features_and_is_scored(videos, models, tmp_path):
    flags = ["--msvd", videos, "--msrvtt", videos, "--models", models, "--cache", tmp_path]
    flags += ["--streams", 2]
    succeeded("train", "proposer", *flags, "--steps", 2, "--out", tmp_path / "proposer")
    scores = succeeded("eval", "proposer", *flags, "--checkpoint", tmp_path / "proposer")
    assert scores["events"] > scores["streams"] == 2
    assert all(0 < scores[name] < 1 for name in ("fixed_chunks", "feature_distance"))
    shipped = Proposer.load(Proposer.shipped()).settings
    assert Proposer.load(tmp_path / "proposer").settings.motion == shipped.motion


def test_the_adapter_trains_on_cached_frames_and_a_captioner_is_scored(videos, models, tmp_path):
    flags = ["--msrvtt", videos, "--models", models]
    succeeded(
        "train", "adapter", *flags, "--cache", tmp_path, "--steps", 2, "--out", tmp_path / "a"
    )
    assert len(list(tmp_path.glob("*/*.safetensors"))) == len(PHOTOS)
    assert all(layer.up.any() for layer in Adapter.load(tmp_path / "a").layers)
    scores = succeeded("eval", "captioner", *flags)
    assert (scores["videos"], scores["distinct"]) == (10, len(PHOTOS) / 10)


@given(st.lists(st.integers(1, 12), min_size=1, max_size=6))
def test_proposal_targets_match_their_definition(lengths):
    anchors, edges = [2, 5, 11], np.cumsum([0, *lengths]).tolist()
    event = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths))
    ages, spans = targets(event[None], torch.tensor(anchors, dtype=torch.float32))
    events = list(pairwise(edges))
    for step, number in enumerate(event.tolist()):
        assert ages[0, step] == (min(step - edges[number], AGES) if number else AGES)
        assert spans[0, step].tolist() == [
            any(tiou((max(step + 1 - length, 0), step + 1), each) > 0.5 for each in events)
            for length in anchors
        ]


@torch.no_grad()
def test_the_proposer_gives_the_same_scores_step_by_step_as_in_training():
    torch.manual_seed(0)
    network = Proposer.load(Proposer.shipped())
    encoder = network.ahead
    appearance = torch.nn.functional.normalize(torch.rand(1, 9, HISTORY, 32), dim=-1)
    motion = torch.rand(1, 9, 2, network.settings.motion_units)
    _, spans = encoder.sequence(appearance @ appearance.mT, encoder.components(motion))
    state = torch.zeros(1, *encoder.core.state_shape)
    for step in range(9):
        _, served, state = encoder(appearance[:, step], motion[:, step], state)
        assert torch.allclose(served, spans[:, step].sigmoid(), atol=1e-4)


def test_a_sports1m_state_dict_loads_at_full_width_and_a_misfit_is_named(tmp_path):
    weights = C3d(PAPER).layers.state_dict()
    assert weights["fc6.weight"].shape == (4096, 8192)
    torch.save(weights | {"fc8.weight": torch.zeros(487, 4096)}, tmp_path / "c3d.pickle")
    succeeded("import", "c3d", tmp_path / "c3d.pickle", "--out", tmp_path / "c3d")
    network = C3d.load(tmp_path / "c3d")
    assert torch.allclose(network.layers.conv3b.weight, weights["conv3b.weight"], atol=1e-4)
    assert network(torch.zeros(1, 16, 112, 112, 3)).shape == (1, 4096)

    torch.save({"conv1.weight": torch.zeros(3)}, tmp_path / "c3d.pickle")
    with pytest.raises(BadSetup, match=r"conv1.weight should be \(64, 3, 3, 3, 3\), and is \(3,\)"):
        from_sports1m(tmp_path / "c3d.pickle")


def test_the_wrong_file_is_not_taken_for_a_checkpoint():
    with pytest.raises(BadSetup, match="holds a sed model, not a c3d"):
        C3d.load(Sed.shipped())
    with pytest.raises(BadSetup, match="not an Earsight checkpoint"):
        C3d.load(media.SAMPLE)


def test_shipped_weights_are_small_and_each_has_a_card():
    weights = list(SHIPPED.glob("*.safetensors"))
    assert sum(path.stat().st_size for path in weights) < 40e6
    assert [path.with_suffix(".md").exists() for path in weights] == [True] * 4

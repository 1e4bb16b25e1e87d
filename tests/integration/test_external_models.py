"""Weights and graphs that were made apart from ours."""

import json
import re
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper
from torch import nn

from earsight import Client
from earsight_export.exporters.sound import export_sed
from earsight_models.captioners.adl import Adl
from earsight_models.captioners.birrnn import Birrnn
from earsight_models.motion.network import C3d
from earsight_models.sound.network import PAPER, Sed
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import Bundle
from tests.support import media
from tests.support.running import Server, captions, in_process

WORDS = ["<pad>", "<bos>", "<eos>", "<unk>", "a", "red", "blue", "wall"]
RESNET = ["--backbone", "resnet18.a1_in1k", "--size", 96, "--rate", 1]
KEYS = {
    "model.words": "embed",
    "model.q": "attention.query",
    "model.k": "attention.key",
    "model.v": "attention.value",
    "model.o": "attention.out",
    "model.rnn": "lstm",
    "model.logits": "output",
    "optimiser": None,
}


class TheirAdl(nn.Module):
    """From the paper, with torch's own attention and LSTM."""

    def __init__(self):
        super().__init__()
        self.words, self.rnn = nn.Embedding(len(WORDS), 6), nn.LSTMCell(6 + 8, 8)
        self.q, self.k, self.v, self.o = (nn.Linear(n, 8) for n in (8, 512, 512, 8))
        self.logits = nn.Linear(8, len(WORDS))

    def forward(self, frames, words):
        h = c = torch.zeros(1, 8)
        for word in words:
            q, k, v = (
                x.view(-1, 2, 4).transpose(0, 1)
                for x in (self.q(h), self.k(frames), self.v(frames))
            )
            context = self.o(nn.functional.scaled_dot_product_attention(q, k, v).reshape(1, 8))
            h, c = self.rnn(torch.cat([self.words(word)[None], context], 1), (h, c))
        return self.logits(h).log_softmax(1)[0]


@pytest.fixture
def theirs(tmp_path):
    torch.manual_seed(0)
    network = TheirAdl()
    weights = {"model": network.state_dict(), "optimiser": {"step": torch.ones(1)}, "epoch": 3}
    torch.save(weights, tmp_path / "adl.pt")
    settings = {"embedding": 6, "units": 8, "heads": 2, "frames": 3}
    for name, content in {"keys": KEYS, "settings": settings, "vocabulary": WORDS}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    return network


def importing(folder, kind="adl", names=("keys", "settings", "vocabulary")):
    flags = [f"--{name}={folder / name}.json" for name in names]
    return ["import", kind, folder / f"{kind}.pt", "--out", folder / kind, *flags]


@torch.no_grad()
def test_an_imported_adl_scores_as_its_original_and_is_fed_its_own_features(
    theirs, own_full_models, tmp_path
):
    in_process(*importing(tmp_path), *RESNET)
    ours, frames, words = Adl.load(tmp_path / "adl"), torch.rand(3, 512), torch.tensor([1, 4, 5])
    state, memory = ours.begin({"appearance": frames[None], "mask": torch.ones(1, 3)})
    state = state[:, None]
    for word in words:
        scores, state = ours.next_words(word.view(1, 1), state, memory)
    assert torch.allclose(scores[0, 0], theirs(frames, words), atol=1e-6)

    in_process("export", "--models", own_full_models, "--adl", tmp_path / "adl", "--name", "theirs")
    features = Bundle.open(own_full_models).manifest.clip_captioners[-1].features
    assert (features.step, features.appearance.precision) == (1, "fp32")
    frames = media.still("chelsea", 4.5) + media.still("coffee", 4)
    with Server(own_full_models) as server, Client(server.address) as client:
        events = client.stream([media.container("mp4", frames)], live=False, captioner="theirs")
        assert set(captions(events)[0].text.lower().rstrip(".").split()) <= set(WORDS[4:])
        # Each view, by the proposer's Inception and by its own ResNet.
        assert server.metric("stage_items_total", stage="appearance") == 4


def test_every_key_and_shape_that_does_not_fit_is_named(theirs, tmp_path):
    (tmp_path / "keys.json").write_text(json.dumps(KEYS | {"model.q": "attention.querry"}))
    (tmp_path / "vocabulary.json").write_text(json.dumps(WORDS[:-1]))
    with pytest.raises(BadSetup) as error:
        in_process(*importing(tmp_path), *RESNET)
    assert len(faults := str(error.value).split("\n  ")[1:]) == 7
    assert "embed.weight should be (7, 6), and is (8, 6)" in faults
    assert "attention.query.bias should be (8,), and is missing" in faults
    assert "attention.querry.bias (8,) has no place: is it attention.query.bias?" in faults
    assert not (tmp_path / "adl").exists()

    (tmp_path / "settings.json").write_text('{"search": {"beam": 3}}')
    with pytest.raises(BadSetup, match="did you mean 'beams'"):
        in_process(*importing(tmp_path), *RESNET)


def test_a_file_that_would_run_code_is_refused(theirs, tmp_path):
    class Toucher:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"model": Toucher()}, tmp_path / "adl.pt")
    with pytest.raises(BadSetup, match="weights alone"):
        in_process(*importing(tmp_path), *RESNET)
    assert not (tmp_path / "ran").exists()


def test_an_imported_birrnn_gets_its_pca_and_gives_proposals(theirs, own_full_models, tmp_path):
    proposer = {"anchors": [1, 2], "motion_components": 5, "width": 8, "span_threshold": 0.0}
    (tmp_path / "settings.json").write_text(
        json.dumps({"embedding": 6, "units": 8, "proposer": proposer})
    )
    rng, c3d = np.random.default_rng(0), C3d.load(C3d.shipped())
    mean, axes = rng.random(c3d.units), rng.normal(size=(5, c3d.units))
    np.savez(tmp_path / "pca.npz", mean=mean, components=axes)
    arguments = importing(tmp_path, "birrnn", ("settings", "vocabulary"))
    with pytest.raises(BadSetup, match="needs the --c3d"):
        in_process(*arguments)
    arguments += ["--c3d", C3d.shipped(), "--pca", tmp_path / "pca.npz"]
    weights = {}
    for line in in_process(*arguments, "--list-keys").splitlines():
        name, *shape = re.findall(r"^\S+|\b\d+\b(?=[,)])", line)
        if "optional" not in line and "motion_axes" not in name:
            weights[name] = torch.randn(*map(int, shape))[-2 if ".score." in name else 0 :] / 4
    torch.save(weights, tmp_path / "birrnn.pt")
    in_process(*arguments)

    [content] = Birrnn.load(tmp_path / "birrnn").attached.values()
    (tmp_path / "c3d").write_bytes(content)
    pixels = torch.rand(1, 16, 64, 64, 3) * 255
    with torch.no_grad():
        expected = (c3d(pixels).numpy() - mean) @ axes.T
        assert C3d.load(tmp_path / "c3d")(pixels).numpy() == pytest.approx(expected, abs=1e-3)
    in_process("export", "--models", own_full_models, "--birrnn", tmp_path / "birrnn")
    content = [media.container("mp4", media.still("chelsea", 2))]
    with Server(own_full_models) as server, Client(server.address) as client:
        for overlapping, count in ((True, 4), (False, 1)):
            events = client.stream(content, live=False, captioner="birrnn", overlapping=overlapping)
            assert len(captions(events)) >= count


def test_an_imported_sed_has_its_own_labels(tmp_path):
    torch.save(Sed(replace(PAPER, labels=("", ""))).state_dict(), tmp_path / "sed.pt")
    (tmp_path / "labels.json").write_text('{"Glass": 1, "Scream": 0}')
    in_process(*importing(tmp_path, "sed", ["labels"]))
    model = export_sed(tmp_path, tmp_path / "sed")
    assert [label.name for label in model.labels] == ["Scream", "Glass"]


def graph(path, text, **constants):
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 18]>' + text)
    model.graph.initializer.extend(numpy_helper.from_array(v, n) for n, v in constants.items())
    onnx.save(model, path)


@pytest.fixture
def colours(tmp_path):
    """Written from the documentation alone: it says "a red wall" or "a blue wall"."""
    following = np.full((len(WORDS), len(WORDS)), -20, np.float32)
    following[[1, 4, 4, 5, 6, 7], [4, 5, 6, 7, 7, 2]] = -1
    lean = np.zeros((3, len(WORDS)), np.float32)
    lean[[0, 2], [5, 6]] = 1 / 255 / 4
    graph(
        tmp_path / "mean.onnx",
        """g (uint8[batch, 8, 8, 3] pixels) => (float[batch, 3] features) {
            real = Cast <to = 1> (pixels)
            features = ReduceMean <keepdims = 0> (real, axes)
        }""",
        axes=np.array([1, 2]),
    )
    graph(
        tmp_path / "clip.onnx",
        """g (float[batch, 4, 3] appearance) => (float[batch, 8] first_state) {
            sum = ReduceSum <keepdims = 0> (appearance, axes)
            first_state = MatMul (sum, lean)
        }""",
        axes=np.array([1]),
        lean=lean,
    )
    graph(
        tmp_path / "word.onnx",
        """g (int64[batch, beams] words, float[batch, beams, 8] state)
            => (float[batch, beams, 8] scores, float[batch, beams, 8] next_state) {
            grammar = Gather (following, words)
            scores = Add (grammar, state)
            next_state = Identity (state)
        }""",
        following=following,
    )
    (tmp_path / "words.txt").write_text("\n".join(WORDS))
    return {
        "name": "colours",
        "features": {"appearance": {"name": "mean", "graph": "mean.onnx", "size": 8}},
        "frames": 4,
        "clip_graph": "clip.onnx",
        "word_graph": "word.onnx",
        "vocabulary": "words.txt",
        "search": {"start": 1, "end": 2, "beams": 2, "max_words": 5},
    }


def test_conforming_graphs_join_a_bundle_and_others_leave_it_unchanged(
    colours, own_full_models, tmp_path
):
    def join(model):
        (tmp_path / "part.json").write_text(json.dumps({"clip_captioners": [model]}))
        in_process("export", "--models", own_full_models, "--join", tmp_path / "part.json")

    before = Bundle.open(own_full_models)
    with pytest.raises(BadSetup, match=r"(?s)does not conform.*appearance"):
        join(colours | {"features": {"appearance": {"name": before.manifest.appearance.name}}})
    assert Bundle.open(own_full_models) == before

    join(colours)
    with Server(own_full_models) as server, Client(server.address) as client:
        for order, expected in ((1, "A red wall."), (-1, "A blue wall.")):
            frames = [each[..., ::order] for each in media.still("coffee", 1)]
            events = client.stream(
                [media.container("mp4", frames)], live=False, captioner="colours"
            )
            assert [each.text for each in captions(events)] == [expected]

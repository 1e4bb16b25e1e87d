"""Wrote this folder, with the first release's packages (commit 104d1b7) and `tests` on PYTHONPATH.

It records how the files were made. Running it with later code would defeat their tests.
"""

import csv
import json
import re
import shutil
import tempfile
from pathlib import Path

import av
import household
import media
import numpy as np
import onnx
import tiny_graphs
import torch
from earsight_export.publish import amend, publish
from earsight_export.sound import export_sed
from earsight_models.features.store import Store
from earsight_server.certificates import self_signed
from released_results import checkpoint_scores, motion_features, told
from running import Server, earsight

from earsight import Client
from earsight_models.motion.network import C3d, C3dSettings
from earsight_models.sound.network import Layer, Sed, SedSettings

HERE = Path(__file__).parent


def run(*arguments):
    result = earsight(*arguments)
    assert result.returncode == 0, result.stderr


def train_sed(path):
    """A very small network, which learns the household's sounds and the beeps. It tells beeps."""
    layers = (Layer(6, (3, 4), (1, 2), stride=(1, 2)), Layer(6, (3, 3), (2, 4)))
    settings = SedSettings(("Alarm",), 12, 50, 50, frames=320, layers=layers, hidden=8)
    network, rng = Sed(settings), np.random.default_rng(0)
    names = ["Alarm", "Doorbell", "Kettle", "thud", "whir"]
    head = torch.nn.Linear(2 * settings.hidden, len(names))

    def example(name):
        quiet = rng.normal(0, rng.uniform(0, 0.01), 5 * media.RATE)
        samples = household.recording([name], rng.integers(100, 10**6))
        if name == "Alarm":
            samples = quiet + media.beeps(5) * rng.uniform(0.3, 1.5)
        return samples[rng.integers(28_000, 38_000) :][: settings.samples]

    kinds = torch.arange(200) % len(names)
    samples = torch.tensor(np.stack([example(names[kind]) for kind in kinds])).float()
    optimiser = torch.optim.Adam([*network.parameters(), *head.parameters()], 0.01)
    for _ in range(200):
        rows = torch.randint(len(kinds), [24])
        scores, embedding = network(samples[rows])
        loss = torch.nn.functional.binary_cross_entropy(scores[:, 0], (kinds[rows] == 0).float())
        loss += torch.nn.functional.cross_entropy(head(embedding), kinds[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    network.eval().save(path)


def record_home(path):
    path.parent.mkdir()
    samples = household.recording(household.DAY, 0).astype(np.float32)
    with av.open(path, "w") as file:
        stream = file.add_stream("libopus", media.RATE, layout="mono", bit_rate=12_000)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = media.RATE
        file.mux([*stream.encode(frame), *stream.encode(None)])


def teach(scratch):
    sheet, work = scratch / "sheet.csv", scratch / "work"
    flags = ["--method=embedding", "--labels=12", "--csv", sheet, "--work", work]
    command = ["teach", HERE / "home", *flags, "--models", HERE / "bundle"]
    run(*command)
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    seconds = [int(re.search(r"(\d+) s", row["at"])[1]) for row in rows]
    lines = [f"{row['clip']},{household.truth(s)}" for row, s in zip(rows, seconds, strict=True)]
    sheet.write_text("\n".join(["clip,label", *lines]))
    run(*command, "--danger=Kettle")
    (HERE / "home/earsight-teach").mkdir()
    shutil.copy(work / "answers.json", HERE / "home/earsight-teach")


def extract(scratch):
    C3d(C3dSettings(width=1 / 64, size=32)).save(c3d := scratch / "c3d.safetensors")
    (videos := scratch / "videos").mkdir()
    shutil.copy(media.SAMPLE, videos)
    lines = ["a cat,0,5", "a cup of coffee,5,10", "an astronaut,10,15", "a rocket,15,20"]
    table = ["video,caption,start,end,split", *(f"sample.mp4,{line},train" for line in lines)]
    (videos / "captions.csv").write_text("\n".join(table))
    out = HERE / "features"
    run("features", "--folder", videos, "--preset=birrnn", "--c3d", c3d, "--out", out)
    for graphs in out.glob("graphs-*"):  # They are made again when they are missing.
        shutil.rmtree(graphs)


def secure(scratch):
    run("secure", "--config", scratch / "earsight.toml")
    (HERE / "secure").mkdir()
    shutil.copy(scratch / "earsight.toml", HERE / "secure")
    # The command's own certificate would name the machine that it ran on.
    (HERE / "secure/earsight.crt").write_bytes(self_signed(["hall.example", "127.0.0.1"])[0])


def bundle(graphs, _):
    manifest = tiny_graphs.write_sight(graphs)
    manifest.sound.CopyFrom(export_sed(graphs, HERE / "sed.safetensors"))
    return manifest


def without_stack_traces(graphs, manifest):
    """torch's exporter notes in each node the paths of the files that it ran."""
    for model in (manifest.sound, *manifest.taught):
        graph = onnx.load(graphs / model.graph)
        for part in (graph.graph, *graph.graph.node, *graph.graph.value_info):
            del part.metadata_props[:]
        onnx.save(graph, graphs / model.graph)


def main(scratch):
    torch.manual_seed(0)
    train_sed(HERE / "sed.safetensors")
    publish(HERE / "bundle", bundle)
    record_home(HERE / "home/day.opus")
    teach(scratch)
    amend(HERE / "bundle", without_stack_traces)
    extract(scratch)
    secure(scratch)
    with Server(HERE / "bundle") as server, Client(server.address) as client:
        results = {
            "told": told(client),
            "scores": checkpoint_scores(Sed.load(HERE / "sed.safetensors")),
            "motion": motion_features(Store(HERE / "features")),
        }
    (HERE / "results.json").write_text(json.dumps(results) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

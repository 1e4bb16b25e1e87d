"""Times YAMNet beside LiteRT, and sparse coding beside scikit-learn, all on one thread."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from ai_edge_litert.interpreter import Interpreter
from sklearn.linear_model import orthogonal_mp_gram
from threadpoolctl import threadpool_limits

from benchmarks.support.harness import machine
from earsight_export.exporters.yamnet.export import convert, strays
from earsight_export.exporters.yamnet.graph import PATCH
from earsight_models.sound.recordings import read_esc10
from earsight_models.teaching import features, sparse
from earsight_protos.bundle_pb2 import SoundModel
from earsight_server.media.audio import HOP_SAMPLES, HOP_SECONDS, Windows
from earsight_server.runtime.bundle import Bundle, default_folder
from earsight_server.runtime.engine import MAX_BATCH
from earsight_server.runtime.graph import Graph

ROUNDS = 5


def cpu_seconds(*runs: Callable[[], object]) -> list[float]:
    """Each one's median, with the runs taking turns."""

    def timed(run: Callable[[], object]) -> float:
        began = time.process_time()
        run()
        return time.process_time() - began

    return np.median([[*map(timed, runs)] for _ in range(ROUNDS)], axis=0).tolist()


def yamnet(folder: Path, model: SoundModel, samples: np.ndarray) -> None:
    """Both score the same windows. LiteRT has XNNPACK, and its file takes one window at a time."""
    graph = Graph(folder / model.graph)
    peer = Interpreter(str(folder / model.source), num_threads=1)
    peer.allocate_tensors()
    [given], [result] = peer.get_input_details(), peer.get_output_details()
    patches = [patch for _, patch in Windows(PATCH, HOP_SAMPLES).add(samples)]
    patches = patches[: len(patches) // MAX_BATCH * MAX_BATCH]

    def litert() -> None:
        for patch in patches:
            peer.set_tensor(given["index"], patch)
            peer.invoke()
            peer.get_tensor(result["index"])

    def earsight(streams: int) -> None:
        length, states = len(patches) // streams, [graph.blank()["state"]] * streams
        for step in range(length):
            pairs = zip(patches[step::length], states, strict=True)
            items = [{"samples": patch[-model.window :], "state": state} for patch, state in pairs]
            states = [outputs["next_state"] for outputs in graph.batch(items)]

    theirs, *ours = cpu_seconds(litert, lambda: earsight(1), lambda: earsight(MAX_BATCH))
    seconds = len(patches) * HOP_SECONDS
    print(f"LiteRT: {seconds / theirs:.0f} seconds of audio a CPU second")
    for streams, own in zip((1, MAX_BATCH), ours, strict=True):
        print(f"Earsight, {streams} at once: {seconds / own:.0f}, which is {theirs / own:.2f}x")
    print(f"Relative error against LiteRT: {strays(folder, model, samples)}")


def omp(clips: list[np.ndarray], count: int) -> None:
    """The peer is given the Gram matrix, as ours makes its own."""
    atoms = features.learnt(clips, count).atoms
    frames = np.concatenate(clips).reshape(-1, features.LDAL_FRAME)
    frames = torch.from_numpy(frames[frames.std(1) > 1e-3][::4][:1000])
    frames = torch.nn.functional.normalize(frames)

    def peer(frames: torch.Tensor, atoms: torch.Tensor) -> np.ndarray:
        products = (atoms @ atoms.T).numpy(), (atoms @ frames.T).numpy()
        return orthogonal_mp_gram(*products, n_nonzero_coefs=count).T

    theirs, ours = cpu_seconds(
        lambda: peer(frames, atoms), lambda: sparse.coded(frames, atoms, count)
    )
    print(f"OMP with {count} atoms: {len(frames) / ours:.0f} frames a second,", end=" ")
    print(f"{theirs / ours:.1f}x scikit-learn")
    for dtype in (torch.float32, torch.float64):
        inputs = frames.to(dtype), atoms.to(dtype)
        gaps = np.abs(peer(*inputs) - sparse.coded(*inputs, count).numpy()).max(1)
        print(f"  In {dtype}, {np.mean(gaps < 1e-3):.1%} of frames have the same codes, to 0.001")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--esc10", type=Path, required=True, metavar="DIR")
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    args = parser.parse_args()
    bundle = Bundle.open(args.models)
    if not bundle.manifest.sound.source:
        parser.error("the bundle has no YAMNet: run `earsight export yamnet`")
    clips = [clip.samples[:76_800] for clip in read_esc10(args.esc10)[::10]]
    print(f"On one of {machine('cpu')}")
    torch.set_num_threads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        # The bundle's own graph holds the SED network too, which LiteRT does not run.
        alone = convert(Path(scratch), (bundle.folder / bundle.manifest.sound.source).read_bytes())
        yamnet(Path(scratch), alone, np.concatenate(clips))
        for count in (10, 40):
            omp(clips, count)


if __name__ == "__main__":
    main()

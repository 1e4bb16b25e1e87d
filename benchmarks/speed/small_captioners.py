"""The small captioners as they are served, beside eager torch and the VLM."""

import argparse
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch

from benchmarks.support.harness import THREADS, machine
from earsight_export.exporters.small_captioner import export_captioner
from earsight_models.captioners.evaluate import served_inputs
from earsight_models.captioners.examples import batches
from earsight_models.captioners.registry import CAPTIONERS
from earsight_models.data.clips import middle_picture, read_msrvtt
from earsight_models.data.features.store import Store
from earsight_models.scores.captions import caption_scores
from earsight_models.vlm.examples import captioner
from earsight_server.inference.small_captioners.model import SmallCaptioner
from earsight_server.inference.vlm.model import CaptionRequest
from earsight_server.runtime.bundle import Bundle, default_folder
from earsight_server.runtime.engine import MAX_BATCH

VLM_FRAMES = 20


def vlm_seconds(bundle: Bundle, msrvtt: Path) -> float:
    vlm, model = captioner(bundle, "vlm")
    videos = read_msrvtt(msrvtt, "test")[: VLM_FRAMES + 1]
    first, *rest = (
        CaptionRequest(model, middle_picture(each.path).rgb(model.size)) for each in videos
    )
    vlm.captions([first])
    began = time.perf_counter()
    for request in rest:
        vlm.captions([request])
    return (time.perf_counter() - began) / len(rest)


def in_fp32(bundle: Bundle, kind: str) -> SmallCaptioner:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(bundle.folder, f"{scratch}/graphs"))
        return SmallCaptioner(folder, export_captioner(folder, CAPTIONERS[kind].shipped(), kind))


def measure(bundle: Bundle, kind: str, store: Store, vlm: float) -> None:
    [model] = (each for each in bundle.manifest.clip_captioners if each.name == kind)
    network, writer = (
        CAPTIONERS[kind].load(CAPTIONERS[kind].shipped()),
        SmallCaptioner(bundle.folder, model),
    )
    recordings = store.split("test", network.settings.features)
    clips, references = zip(*served_inputs(network, recordings), strict=True)

    def eager(threads: int) -> Callable:
        def write(some):
            torch.set_num_threads(threads)
            with torch.inference_mode():
                return network.write(network.stacked(some))

        return write

    systems = {"served": writer.words, "fp32": in_fp32(bundle, kind).words}
    systems |= {f"torch {threads}": eager(threads) for threads in {1, THREADS}}
    for size in (1, MAX_BATCH):
        seconds, texts = defaultdict(float), defaultdict(list)
        for part in batches(clips, 4 * MAX_BATCH):  # In turns, so that all meet the same noise.
            for name, write in systems.items():
                began = time.perf_counter()
                texts[name] += [text for some in batches(part, size) for text in write(some)]
                seconds[name] += (time.perf_counter() - began) / len(clips)
        peer = min(seconds["torch 1"], seconds[f"torch {THREADS}"])
        for name in ("served", "fp32"):
            own, cider = seconds[name], caption_scores(references, texts[name])["cider"]
            same = sum(a == b for a, b in zip(texts[name], texts["torch 1"], strict=True))
            print(
                f"{kind} {name}, batches of {size}: {1000 * own:.2f} ms a caption, "
                f"{peer / own:.2f}x as fast as torch ({1000 * peer:.2f} ms), 1/{vlm / own:.0f} of "
                f"the VLM; {same} of {len(clips)} captions are torch's; CIDEr {cider:.1f}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=Path, required=True, metavar="DIR", help="of MSR-VTT")
    parser.add_argument("--msrvtt", type=Path, required=True, metavar="DIR")
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    args = parser.parse_args()
    bundle = Bundle.open(args.models)
    vlm = vlm_seconds(bundle, args.msrvtt)
    print(f"On {machine('cpu')}, the VLM takes {1000 * vlm:.0f} ms a caption")
    for kind in CAPTIONERS:
        measure(bundle, kind, Store(args.features), vlm)


if __name__ == "__main__":
    main()

"""Times and scores Earsight's captions, through gRPC, beside other systems that run its model.

All caption the same JPEG of each video's middle frame, in turn, on the same threads. Earsight's
time is a whole call: it also runs the features, the proposer and the check.
"""

import argparse
import io
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from benchmarks.support import peers
from benchmarks.support.harness import PeakMemory, add_server_flags, cpu_seconds, machine, served
from benchmarks.support.peers import System
from earsight import Caption, Client, Packet
from earsight_models.data.clips import middle_picture, read_msrvtt, read_msvd
from earsight_models.data.video import Video
from earsight_models.scores.captions import caption_scores

SIZE = 512
CUDA_BATCH = 16
STOCK = "vlm-stock"
EARSIGHT = {"Earsight": "vlm", f"Earsight, {STOCK}": STOCK}


@contextmanager
def earsight(args: argparse.Namespace, captioner: str, batch: int) -> Iterator[System]:
    with (
        served(args) as server,
        Client(server.address) as client,
        ThreadPoolExecutor(batch) as pool,
    ):

        def caption(jpeg: bytes) -> str:
            frame = [Packet("video", 0, jpeg)]
            events = client.stream(frame, live=batch > 1, captioner=captioner, video="jpeg")
            return "".join(e.text for e in events if isinstance(e, Caption) and e.final)

        yield System(lambda jpegs: list(pool.map(caption, jpegs)), server.process.pid)


def chosen(args: argparse.Namespace, batch: int) -> dict[str, AbstractContextManager[System]]:
    systems: dict[str, AbstractContextManager[System]] = {
        name: earsight(args, each, batch)
        for name, each in EARSIGHT.items()
        if each not in args.without
    }
    if "transformers" not in args.without:
        systems["transformers"] = peers.transformers(args.device)
    if args.llama:
        systems["llama.cpp"] = peers.llama_cpp(args.llama, args.device, batch)
    if args.openvino:
        systems["OpenVINO"] = peers.openvino(args.openvino)
    return systems


def frame(video: Video) -> bytes:
    file = io.BytesIO()
    Image.fromarray(middle_picture(video.path).rgb(SIZE)).save(file, "JPEG", quality=95)
    return file.getvalue()


def plot(rows: dict[str, dict[str, float]], title: str, path: Path) -> None:
    columns = [
        name for name in rows["Earsight"] if not name.startswith(("Distinct", "Words", "CPU"))
    ]
    figure = Figure((2 + 2.2 * len(columns), 2.4), layout="constrained")
    figure.suptitle(title, size=9)
    colours = ["#0b6e99" if name in EARSIGHT else "#999999" for name in rows]
    for axes, column in zip(figure.subplots(1, len(columns), sharey=True), columns, strict=True):
        bars = axes.barh(list(rows), [row[column] for row in rows.values()], color=colours)
        axes.bar_label(bars, fmt="%.3g", padding=2)
        axes.set(xlabel=column, xticks=[], xmargin=0.3, ylim=(len(rows) - 0.5, -0.5))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--msvd", type=Path, required=True, metavar="DIR")
    parser.add_argument("--msrvtt", type=Path, required=True, metavar="DIR")
    parser.add_argument("--llama", type=Path, metavar="DIR", help="filled by build-llama.sh")
    parser.add_argument("--openvino", type=Path, metavar="DIR", help="filled by build-openvino.sh")
    parser.add_argument("--without", nargs="+", choices=[STOCK, "transformers"], default=[])
    parser.add_argument("--videos", type=int, help="at most this many of each set")
    parser.add_argument("--captions", type=Path, help="write every caption here")
    add_server_flags(parser)
    args = parser.parse_args()
    sets = {"MSVD": read_msvd(args.msvd), "MSR-VTT": read_msrvtt(args.msrvtt, "test")}
    sets = {name: videos[: args.videos] for name, videos in sets.items()}
    videos = [video for each in sets.values() for video in each]
    batch = CUDA_BATCH if args.device == "cuda" else 1

    captions: dict[str, dict[str, str]] = defaultdict(dict)
    seconds: dict[str, float] = defaultdict(float)
    with ExitStack() as stack:
        systems = {name: stack.enter_context(each) for name, each in chosen(args, batch).items()}
        for system in systems.values():
            system.caption([frame(videos[-1])] * batch)
        memory = {name: stack.enter_context(PeakMemory(s.pid)) for name, s in systems.items()}
        idle = {name: cpu_seconds(system.pid) for name, system in systems.items()}
        for start in range(0, len(videos), batch):
            some = videos[start : start + batch]
            jpegs = [frame(video) for video in some]
            for name, system in systems.items():
                began = time.perf_counter()
                texts = system.caption(jpegs)
                seconds[name] += time.perf_counter() - began
                captions[name].update(zip((each.path.name for each in some), texts, strict=True))
        cpu = {name: cpu_seconds(system.pid) - idle[name] for name, system in systems.items()}

    rows = {}
    for name, texts in captions.items():
        row = rows[name] = {"Seconds a caption": seconds[name] / len(videos)}
        row["CPU seconds"] = cpu[name] / len(videos)
        for title, each in sets.items():
            scores = caption_scores([v.captions for v in each], [texts[v.path.name] for v in each])
            row[f"CIDEr, {title} ({len(each)})"] = scores["cider"]
        row |= {"Distinct, %": 100 * scores["distinct"], "Words": scores["words"]}
        row["Peak GB"] = memory[name].gb
    print(f"On {machine(args.device)}", " | ".join(["System", *rows["Earsight"]]), sep="\n")
    for name, row in rows.items():
        print(" | ".join([name, *(f"{value:#.3g}" for value in row.values())]))
    print(f"Earsight writes {len(videos) / seconds['Earsight']:.1f} captions a second")
    for peer in (name for name in seconds if name not in EARSIGHT):
        print(f"Earsight is {seconds[peer] / seconds['Earsight']:.2f}x as fast as {peer}")
    if args.captions:
        args.captions.write_text(json.dumps(captions, indent=1))
    if args.plot:
        plot(rows, machine(args.device), args.plot)


if __name__ == "__main__":
    main()

"""Times and scores Earsight's captions, through gRPC, beside transformers fp32.

Both caption the middle frame of each MSR-VTT video, in turn, with the same prompt and threads.
Earsight's time is a whole call: it also decodes the frame and runs the features and the proposer.
"""

import argparse
import io
import json
import re
import statistics
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from pycocoevalcap.cider.cider import Cider

from earsight import Caption, Client, Packet
from earsight.local import local_server
from earsight_models.datasets import middle_picture, read_msrvtt
from earsight_models.stock_vlm import StockVlm
from earsight_server.pipeline.graph import usable_cores

STOCK_TOKENS = 24


def cider(references: list[list[str]], captions: list[str]) -> float:
    def plain(text: str) -> str:
        return " ".join(re.findall(r"[a-z0-9']+", text.lower()))

    truth = {i: [plain(text) for text in texts] for i, texts in enumerate(references)}
    score, _ = Cider().compute_score(truth, {i: [plain(text)] for i, text in enumerate(captions)})
    return 100 * float(score)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("msrvtt", type=Path)
    parser.add_argument("--split", default="test", choices=["test", "validate"])
    parser.add_argument("--videos", type=int, default=200)
    parser.add_argument("--captions", type=Path, help="write both systems' captions here")
    args = parser.parse_args()

    torch.set_num_threads(usable_cores())
    stock = StockVlm()
    videos = read_msrvtt(args.msrvtt, args.split)[: args.videos]
    with local_server() as address, Client(address) as client:

        def earsight(jpeg: bytes) -> str:
            events = client.stream([Packet("video", 0, jpeg)], live=False, video="jpeg")
            return "".join(e.text for e in events if isinstance(e, Caption) and e.final)

        def transformers(jpeg: bytes) -> str:
            tokens, _ = stock.answer(np.array(Image.open(io.BytesIO(jpeg))), STOCK_TOKENS)
            return stock.tokenizer.decode(tokens, skip_special_tokens=True).strip()

        systems = {"earsight": earsight, "transformers": transformers}
        captions: dict[str, list[str]] = {name: [] for name in systems}
        seconds: dict[str, list[float]] = {name: [] for name in systems}
        for video in [videos[0], *videos]:  # The first warms up.
            jpeg = io.BytesIO()
            frame = Image.fromarray(middle_picture(video.path).rgb(stock.size))
            frame.save(jpeg, "JPEG", quality=95)
            for name, caption in systems.items():
                began = time.perf_counter()
                captions[name].append(caption(jpeg.getvalue()))
                seconds[name].append(time.perf_counter() - began)

    references = [video.captions for video in videos]
    means = {name: statistics.mean(seconds[name][1:]) for name in systems}
    for name in systems:
        words = statistics.mean(len(text.split()) for text in captions[name][1:])
        score = cider(references, captions[name][1:])
        print(f"{name:13} {means[name]:.2f} s a caption, CIDEr {score:.1f}, {words:.1f} words")
    print(f"Earsight is {means['transformers'] / means['earsight']:.2f}x as fast")
    if args.captions:
        args.captions.write_text(json.dumps({k: v[1:] for k, v in captions.items()}, indent=1))


if __name__ == "__main__":
    main()

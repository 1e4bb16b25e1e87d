"""The stock model as transformers, llama.cpp and OpenVINO run it: one 512 px tile, the best known
prompt, and greedy decoding that ends at the first full stop."""

import base64
import io
import json
import multiprocessing
import os
import socket
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from benchmarks.support.harness import THREADS
from earsight_models.vlm.stock import PROMPT, StockVlm, scaled

MAX_TOKENS = 24
ONE_TILE_TOKENS = 100  # A prompt with two tiles has over 128.


class System(NamedTuple):
    caption: Callable[[list[bytes]], list[str]]  # Of JPEG frames, all at once.
    pid: int


@cache
def _stock(device: str) -> StockVlm:
    torch.set_num_threads(THREADS)
    stock = StockVlm()
    stock.model.to(device, torch.float16 if device == "cuda" else torch.float32)
    return stock


def _generate(device: str, jpegs: list[bytes]) -> list[str]:
    stock = _stock(device)
    pixels = scaled(np.stack([Image.open(io.BytesIO(jpeg)) for jpeg in jpegs]))
    prompts = torch.tensor([stock.prompt()] * len(jpegs), device=device)
    tokens = stock.model.generate(
        prompts,
        pixel_values=pixels[:, None].to(device, stock.model.dtype),
        max_new_tokens=MAX_TOKENS,
        do_sample=False,
        use_cache=True,
        eos_token_id=[stock.end_token, *stock.tokenizer.encode(".")],
    )
    texts = stock.tokenizer.batch_decode(tokens[:, prompts.shape[1] :], skip_special_tokens=True)
    return [text.strip() for text in texts]


@contextmanager
def transformers(device: str) -> Iterator[System]:
    """In a process of its own, so that its memory can be told apart."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pid = pool.submit(os.getpid).result()
        yield System(lambda jpegs: pool.submit(_generate, device, jpegs).result(), pid)


@contextmanager
def llama_cpp(folder: Path, device: str, slots: int) -> Iterator[System]:
    """`folder` is what build-llama.sh has filled."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [folder.absolute() / "llama-server", "--port", port, "--threads", THREADS]
    command += ["--model", folder / "model.gguf", "--mmproj", folder / "mmproj.gguf"]
    command += ["--parallel", slots, "--ctx-size", 512 * slots, "--cache-ram", 0]
    command += ["--gpu-layers", 99 if device == "cuda" else 0, "--log-disable"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path: str, body: Any = None) -> Any:
        data = json.dumps(body).encode() if body else None
        with direct.open(f"http://127.0.0.1:{port}/{path}", data) as response:
            return json.load(response)

    def caption(jpeg: bytes) -> str:
        url = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
        parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": PROMPT}]
        settings = {"max_tokens": MAX_TOKENS, "temperature": 0, "stop": ["."]}
        messages = [{"role": "user", "content": parts}]
        answer = ask("v1/chat/completions", {"messages": messages, **settings})
        if answer["usage"]["prompt_tokens"] > ONE_TILE_TOKENS:
            raise SystemExit("llama.cpp read more than one tile: build it with build-llama.sh")
        return answer["choices"][0]["message"]["content"].strip()

    with subprocess.Popen(list(map(str, command))) as server, ThreadPoolExecutor(slots) as pool:
        try:
            while server.poll() is None:
                with suppress(urllib.error.URLError):
                    ask("health")
                    break
                time.sleep(0.2)
            else:
                raise SystemExit("llama-server did not start")
            yield System(lambda jpegs: list(pool.map(caption, jpegs)), server.pid)
        finally:
            server.kill()


@contextmanager
def openvino(folder: Path) -> Iterator[System]:
    """On the CPU. `folder` is what build-openvino.sh has filled."""
    script = Path(__file__).with_name("openvino_peer.py")
    command = [folder / "bin/python", "-P", script, folder / "model", THREADS, PROMPT, MAX_TOKENS]
    with subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"CI": "true"},  # Turns OpenVINO's telemetry off.
    ) as peer:

        def caption(jpeg: bytes) -> str:
            assert peer.stdout
            print(base64.b64encode(jpeg).decode(), file=peer.stdin, flush=True)
            if not (line := peer.stdout.readline()):
                raise SystemExit("OpenVINO did not run")
            return str(line.strip())

        yield System(lambda jpegs: list(map(caption, jpegs)), peer.pid)

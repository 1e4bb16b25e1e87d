"""Gets Google's file of YAMNet, or soon gives up."""

import hashlib
import os
import queue
import threading
from contextlib import suppress
from pathlib import Path

import requests

from earsight_models.checkpoint import write_whole
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import cache_folder

URL = (
    "https://raw.githubusercontent.com/tensorflow/tflite-support/"
    "dd3362ea685bb7ab1f7268c81ec567d3b720ae57/tensorflow_lite_support/cc/test/testdata/task/audio/"
    "yamnet_audio_classifier_with_metadata.tflite"
)
SHA256 = "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"
SIZE = 4_126_810
# Each piece must come in this time, so a host that trickles is given up as one that stalls is.
PIECE_BYTES, PIECE_SECONDS = 2**17, 5.0


class NotFetched(BadSetup):
    """The download failed. Its `reason` is a few words, and never holds the address."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"YAMNet could not be downloaded ({reason}). Get it from {URL} in some other way, and "
            "give it with `--from FILE`"
        )
        self.reason = reason


def is_yamnet(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256


def read(path: Path) -> bytes:
    with path.open("rb") as file:
        if not is_yamnet(content := file.read(SIZE + 1)):
            raise BadSetup(f"{path} is not Google's int8 YAMNet, or is damaged: get it from {URL}")
    return content


def fetch() -> bytes:
    """A mirror in EARSIGHT_YAMNET_URL is always asked. The usual address is asked only once."""
    if mirror := os.environ.get("EARSIGHT_YAMNET_URL"):
        return _download(mirror)
    cached = cache_folder() / "yamnet.tflite"
    with suppress(OSError, BadSetup):
        return read(cached)
    content = _download(URL)
    with suppress(OSError):  # A read-only home costs only another download.
        write_whole(cached, content)
    return content


def _download(url: str) -> bytes:
    """Through a thread, since a socket's timeout bounds neither a name's lookup nor a trickle."""
    pieces: queue.Queue[bytes | NotFetched] = queue.Queue()
    unwanted = threading.Event()
    threading.Thread(target=_receive, args=[url, pieces, unwanted], daemon=True).start()
    content = b""
    try:
        while len(content) <= SIZE and (piece := pieces.get(timeout=PIECE_SECONDS)):
            if isinstance(piece, NotFetched):
                raise piece
            content += piece
    except queue.Empty:
        raise NotFetched("the host is too slow, or does not answer") from None
    finally:
        unwanted.set()
    if not is_yamnet(content):
        raise NotFetched("the host sent another file: its SHA256 differs")
    return content


def _receive(url: str, pieces: queue.Queue[bytes | NotFetched], unwanted: threading.Event) -> None:
    """Puts the file's pieces and then an empty one, or else a failure."""
    try:
        with requests.get(url, stream=True, timeout=2 * PIECE_SECONDS) as response:
            if not response.ok:
                pieces.put(NotFetched(f"the host answered {response.status_code}"))
                return
            for piece in response.iter_content(PIECE_BYTES):
                if unwanted.is_set():
                    return
                pieces.put(piece)
        pieces.put(b"")
    except requests.exceptions.SSLError:
        pieces.put(NotFetched("the host's certificate is not trusted"))
    except ValueError:
        pieces.put(NotFetched("EARSIGHT_YAMNET_URL must be an http or https address"))
    except OSError:
        pieces.put(NotFetched("the host cannot be reached"))

"""Downloads from Hugging Face ahead of need, and clears away what a killed download left."""

import threading
from contextlib import suppress
from pathlib import Path

import huggingface_hub
from filelock import FileLock


def prefetch(*repositories: str) -> None:
    """Returns at once. Whoever then loads these weights waits for the hub's lock on them."""

    def download() -> None:
        for repository in repositories:
            with suppress(Exception):  # Loading them tries again, and reports the fault.
                huggingface_hub.hf_hub_download(repository, "model.safetensors")

    threading.Thread(target=download, daemon=True).start()


def remove_partial_downloads(repository: str) -> None:
    """The hub gives each a name of its own, and so never resumes or deletes one."""
    cache = Path(huggingface_hub.constants.HF_HUB_CACHE)
    name = f"models--{repository.replace('/', '--')}"
    for path in (cache / name).glob("blobs/*.incomplete"):
        lock = cache / ".locks" / name / f"{path.name.partition('.')[0]}.lock"
        with suppress(OSError), FileLock(lock, timeout=0):  # A live download holds it.
            path.unlink()

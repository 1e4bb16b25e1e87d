"""Loads a model that is exported as its makers published it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import huggingface_hub
import torch
from tokenizers import Tokenizer

from earsight_server.errors import BadSetup


def load_model(kind: str, source: str) -> Any:
    """`kind` names a class of transformers."""
    import transformers  # It takes seconds, which an export that only amends need not spend.

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with _from_hub(source):
        model = getattr(transformers, kind).from_pretrained(source, dtype=torch.float32)
    return model.eval().requires_grad_(False)


def load_tokenizer(source: str) -> Tokenizer:
    return Tokenizer.from_file(hub_file(source, "tokenizer.json"))


def hub_file(source: str, name: str) -> str:
    with _from_hub(source):
        return huggingface_hub.hf_hub_download(source, name)


@contextmanager
def _from_hub(source: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = str(error).partition("\n")[0]
        raise BadSetup(f"{source} cannot be had from huggingface.co: {cause}") from error

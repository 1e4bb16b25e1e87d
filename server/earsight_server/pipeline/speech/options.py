"""Checks a request for speech against the bundle."""

from earsight_protos.bundle_pb2 import Manifest
from earsight_server.errors import BadInput

NO_MODEL = "the server has no speech model: run `earsight export --upgrade`"


def checked_language(manifest: Manifest, language: str) -> str:
    """The model's code for it, so "pt" for "pt-BR"."""
    if not manifest.HasField("speech"):
        raise BadInput(NO_MODEL)
    code = language.strip().lower().replace("_", "-").partition("-")[0]
    if language and code not in manifest.speech.languages:
        known = ", ".join(manifest.speech.languages)
        raise BadInput(f"there is no language {language[:40]!r}; give one of these codes: {known}")
    return code

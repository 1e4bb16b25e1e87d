"""The Earsight client: send media, and iterate over what is seen and heard."""

from .client import AsyncClient, Client
from .errors import EarsightError
from .events import Caption, Event, Ready, Scene, Scores, Sound, Status
from .media import AudioFormat, Packet, SoundOptions

__all__ = [
    "AsyncClient",
    "AudioFormat",
    "Caption",
    "Client",
    "EarsightError",
    "Event",
    "Packet",
    "Ready",
    "Scene",
    "Scores",
    "Sound",
    "SoundOptions",
    "Status",
]

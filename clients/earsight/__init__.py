"""The Earsight client: send media, and iterate over what is seen and heard."""

from .client import AsyncClient, Client
from .credentials import Credentials
from .errors import EarsightError
from .events import Answer, Caption, Event, Object, Ready, Scene, Scores, Sound, Speech, Status
from .media import Ask, AudioFormat, Packet, SetVerbosity, SoundOptions
from .requests import Description, Filter, Transcript

__all__ = [
    "Answer",
    "Ask",
    "AsyncClient",
    "AudioFormat",
    "Caption",
    "Client",
    "Credentials",
    "Description",
    "EarsightError",
    "Event",
    "Filter",
    "Object",
    "Packet",
    "Ready",
    "Scene",
    "Scores",
    "SetVerbosity",
    "Sound",
    "SoundOptions",
    "Speech",
    "Status",
    "Transcript",
]

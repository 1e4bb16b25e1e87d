"""The configuration file's `cameras` table."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from earsight_protos import earsight_pb2 as pb
from earsight_protos.media import srt
from earsight_protos.media.camera_tls import tls_context
from earsight_protos.media.devices import LARGEST, checked_size, is_device
from earsight_protos.media.feeds import Feed
from earsight_protos.media.orientation import Orientation
from earsight_protos.media.urls import parse_url
from earsight_server.media.framing import Framing

from .tables import Table, from_environment

SCHEMES = ("rtsp://", "rtsps://", "rtmp://", "rtmps://", "srt://", "http://", "https://")
OPTIONS = {"analyzeduration": "1000000"}

Share = Annotated[float, Field(ge=0, le=1)]
Mask = Annotated[tuple[tuple[Share, Share], ...], Field(min_length=3, max_length=256)]
# It becomes a part of MQTT's topics.
ZoneName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9 _-]{0,39}$")]


class CameraSettings(Table):
    """One camera of the configuration file."""

    url: SecretStr
    certificate: Path | None = None
    microphone: str = ""
    size: Annotated[str, AfterValidator(checked_size)] = LARGEST
    masks: tuple[Mask, ...] = ()
    objects: tuple[str, ...] | None = ()  # Empty means the usual labels, and None means off.
    zones: dict[ZoneName, Mask] = Field({}, max_length=32)
    speech: bool = False
    language: str = ""
    rotate: Literal[0, 90, 180, 270] | None = None
    mirror: bool = False
    captioner: str = ""
    sounds: tuple[str, ...] = ()
    muted: tuple[str, ...] = ()
    thresholds: dict[str, float] = Field({})
    timeout: float = Field(10, ge=1, le=600)
    history: int = Field(1000, ge=1, le=100_000)
    frames: int = Field(100, ge=0, le=10_000)

    @field_validator("url")
    @classmethod
    def _filled_in(cls, secret: SecretStr) -> SecretStr:
        url = secret.get_secret_value().strip()
        # A variable that stands for the whole address is not a part of one, to be escaped.
        url = from_environment(url, str if url.startswith("${") else partial(quote, safe=""))
        if not (url.lower().startswith(SCHEMES) or is_device(url)):
            raise ValueError(f"it must be a capture device, or start with {', '.join(SCHEMES)}")
        if not is_device(url) and parse_url(url).scheme == "srt":
            srt.library(), srt.flags_of(url)
        return SecretStr(url)

    @field_validator("certificate")
    @classmethod
    def _readable(cls, file: Path | None) -> Path | None:
        if file is None:
            return None
        tls_context(str(file))
        return file.absolute()  # A cluster's replicas work in another folder.

    @field_validator("masks", mode="before")
    @classmethod
    def _boxes_as_polygons(cls, masks: Any) -> Any:
        return [*map(_corners, masks)] if isinstance(masks, list) else masks

    @field_validator("zones", mode="before")
    @classmethod
    def _zones_as_polygons(cls, zones: Any) -> Any:
        return {n: _corners(z) for n, z in zones.items()} if isinstance(zones, dict) else zones

    @field_validator("objects", mode="before")
    @classmethod
    def _on_or_off(cls, objects: Any) -> Any:
        if objects is True:
            return ()
        return None if objects is False or objects == [] else objects

    @model_validator(mode="after")
    def _zones_have_objects(self) -> Self:
        if self.zones and self.objects is None:
            raise ValueError("zones are for objects, and those are turned off")
        return self

    def open(self) -> Feed:
        url = self.url.get_secret_value()
        certificate = str(self.certificate) if self.certificate else None
        return Feed(url, self.microphone, self.timeout, OPTIONS, certificate, self.size)

    def framing(self) -> Framing:
        return Framing(Orientation.from_options(self.rotate, self.mirror), self.masks)

    def config(self) -> pb.StreamConfig:
        sounds = pb.SoundOptions(labels=self.sounds, muted=self.muted, thresholds=self.thresholds)
        objects = None if self.objects is None else pb.ObjectOptions(labels=self.objects)
        return pb.StreamConfig(
            mode=pb.MODE_LIVE,
            captioner=self.captioner,
            sounds=sounds,
            objects=objects,
            speech=pb.SpeechOptions(language=self.language) if self.speech else None,
        )


def _corners(mask: Any) -> Any:
    match mask:
        case [[_, _], *_]:
            return mask
        case [left, top, right, bottom] if all(isinstance(each, int | float) for each in mask):
            if left < right and top < bottom:
                return [(left, top), (right, top), (right, bottom), (left, bottom)]
    raise ValueError("each must be [left, top, right, bottom], or a list of [x, y] corners")

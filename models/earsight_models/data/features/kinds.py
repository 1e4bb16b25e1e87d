"""Says exactly which features a folder holds, or a model was trained on."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from earsight_server.errors import BadSetup
from earsight_server.inference.features import STEP_SECONDS

VISUAL_ROLES = ("appearance", "glance", "motion")
ROLES = (*VISUAL_ROLES, "audio")
Precision = Literal["int8", "fp16", "fp32"]
Fingerprint = Annotated[str, Field(pattern=r"^[0-9a-f]*$")]


@dataclass(frozen=True)
class Appearance:
    # A name in timm's own list. With a prefix, timm would fetch whatever a checkpoint names.
    backbone: Annotated[str, Field(pattern=r"^\w[\w.]*$")] = "inception_v4.tf_in1k"
    size: int = 299
    precision: Precision = "int8"
    units: int = 1536

    @property
    def name(self) -> str:
        return f"{self.backbone}@{self.size}"


# A proposer needs only to see change, at every step, and this costs a third of the native size.
GLANCE = Appearance(size=171)
# The vector of a bundle's image-text model, in whichever precision that bundle has it.
SIGLIP = Appearance("siglip2", 224, units=768)


@dataclass(frozen=True)
class Motion:
    c3d: Fingerprint  # Empty for published features, if their network was not given.
    frames_per_step: int
    units: int

    @property
    def name(self) -> str:
        return f"c3d-{self.c3d}"


@dataclass(frozen=True)
class Audio:
    sed: Fingerprint
    asc: Fingerprint
    units: int


@dataclass(frozen=True)
class FeatureKinds:
    step: float = STEP_SECONDS
    appearance: Appearance | None = None
    glance: Appearance | None = None  # For a proposer.
    motion: Motion | None = None
    audio: Audio | None = None

    @property
    def networks(self) -> list[str]:
        """The fingerprints of the checkpoints that compute them."""
        motion = [self.motion.c3d] if self.motion and self.motion.c3d else []
        return motion + ([self.audio.sed, self.audio.asc] if self.audio else [])

    def units(self, role: str) -> int:
        kind = getattr(self, role)
        return kind.units if kind else 0

    def only(self, roles: Collection[str]) -> Self:
        if lacking := [role for role in roles if not self.units(role)]:
            raise BadSetup(f"the model reads {lacking[0]} features, and these have none")
        unused: dict[str, Any] = {role: None for role in ROLES if role not in roles}
        return replace(self, **unused)

    def require(self, wanted: "FeatureKinds") -> None:
        for part in ("step", *ROLES):
            own, given = getattr(wanted, part), getattr(self, part)
            if own and own != given:
                raise BadSetup(
                    f"the model was trained with {part} {own}, and these features have {given}: "
                    "make its own with `earsight features --like CHECKPOINT`"
                )

"""The ASC network: the SED's convolutions, with one answer for a whole patch."""

from torch import Tensor

from earsight_models.sound.network import Sed

NO_SCENE = "Other"  # A class of this name is never told.
# A network with that class is meant for places of any kind, most of which it has never heard.
THRESHOLD, OPEN_THRESHOLD = 0.5, 0.8


class Asc(Sed):
    kind = "asc"

    def patch_logits(self, power: Tensor) -> Tensor:
        """(batch, bands, frames) -> (batch, labels)"""
        return self.final_logits(self.embedded(power))

    def forward(self, samples: Tensor) -> tuple[Tensor, ...]:
        return (self.patch_logits(self.mel(samples)).softmax(1),)

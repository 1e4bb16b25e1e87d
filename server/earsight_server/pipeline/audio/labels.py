"""The sounds that one stream is told of: the models' labels, as its client has chosen them."""

import difflib
from collections.abc import Iterator, Sequence

import numpy as np

from earsight_protos.bundle_pb2 import (
    LABEL_ROLE_BROAD,
    LABEL_ROLE_UNSPECIFIED,
    Manifest,
    SoundModel,
)
from earsight_protos.earsight_pb2 import SoundOptions
from earsight_server.errors import BadInput

TOLD_ROLES = (LABEL_ROLE_UNSPECIFIED, LABEL_ROLE_BROAD)
MAX_CHOICES = 2048
LISTED = "the `ready` event of `--json` lists those that this server hears"


def taught_labels(manifest: Manifest) -> list[str]:
    return [
        each.name for model in manifest.taught for each in model.labels if each.role in TOLD_ROLES
    ]


class SoundLabels:
    """A label is known by its place among the scores of all the models, laid end to end."""

    def __init__(
        self, sound: SoundModel, taught: Sequence[SoundModel], options: SoundOptions
    ) -> None:
        self.labels = [label for model in (sound, *taught) for label in model.labels]
        self._first_taught = len(sound.labels)
        self._places = {label.name: index for index, label in enumerate(sound.labels)}
        told = [i for i, label in enumerate(self.labels) if label.role in TOLD_ROLES]
        self.names = list(dict.fromkeys(self.labels[i].name for i in told))
        self._folded = {name.casefold(): name for name in self.names}
        if max(map(len, (options.labels, options.thresholds, options.muted))) > MAX_CHOICES:
            raise BadInput(f"config.sounds may name at most {MAX_CHOICES} labels")
        chosen = set(map(self._known, options.labels)) or set(self._folded)
        muted = set(map(self._known, options.muted))
        given = {self._known(name): score for name, score in options.thresholds.items()}
        for name, score in given.items():
            if not 0 < score <= 1:
                raise BadInput(
                    f"the threshold of {name!r} is {score:g}: it must be over 0, up to 1"
                )

        own = {self.labels[i].name.casefold() for i in told if i >= self._first_taught}
        self.thresholds = np.full(len(self.labels), np.inf, np.float32)
        self.told_as: dict[int, str] = {}
        for index in told:
            label, wider = self.labels[index], [self.labels[i] for i in self.lineage(index)]
            # "Vehicle" is no name for a horn: it can neither mute one, nor make it harder to hear.
            names = {
                each.name.casefold(): each.name for each in wider if each.danger >= label.danger
            }
            name = next((names[each] for each in names if each in chosen), "")
            # A taught "Doorbell" is the user's own, and the model's is any.
            if name.casefold() in own and not self.is_special(index):
                continue
            if muted.isdisjoint(names) and (name or label.danger):
                self.told_as[index] = name or label.name
                source = next((n for each in wider if (n := each.name.casefold()) in given), "")
                threshold = given.get(source, label.threshold)
                self.thresholds[index] = (
                    threshold if source in names else min(threshold, label.threshold)
                )

    def lineage(self, index: int) -> Iterator[int]:
        """The label, and then each that it is a kind of."""
        yield index
        while parent := self.labels[index].parent:
            yield (index := self._places[parent])

    def source(self, index: int) -> int:
        """The widest label for the same thing: "Dog" for "Bark", but not "Animal"."""
        exact = (each for each in self.lineage(index) if not self.is_broad(each))
        return [index, *exact][-1]

    def are_kindred(self, first: int, second: int) -> bool:
        """As "Buzzer" and "Alarm clock" are, which a model can take turns to call one sound."""
        return not set(self.lineage(first)).isdisjoint(self.lineage(second))

    def is_broad(self, index: int) -> bool:
        return self.labels[index].role == LABEL_ROLE_BROAD

    def is_special(self, index: int) -> bool:
        """A danger or a taught sound, which never gives way to an ordinary one."""
        return self.labels[index].danger or index >= self._first_taught

    def _known(self, name: str) -> str:
        """Folded, since a taught label may differ from the model's only in case."""
        folded = name[:100].strip().casefold()
        if folded in self._folded:
            return folded
        # Many labels list synonyms, and one of those is far nearer than any whole label.
        parts = {p.strip(): each for key, each in self._folded.items() for p in key.split(",")}
        near = difflib.get_close_matches(folded, parts | self._folded, 1)
        advice = f"did you mean {(parts | self._folded)[near[0]]!r}?" if near else LISTED
        raise BadInput(f"there is no sound {name[:100]!r}; {advice}")

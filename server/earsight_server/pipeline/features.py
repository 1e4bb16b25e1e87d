"""Appearance and motion features for each step, computed only when the view has changed."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from earsight_protos.bundle_pb2 import ClipCaptioner, Features, Manifest

from .background import NEWS_ABOVE, RECHECK_SECONDS, Background
from .graph import Tensors
from .steps import CLIP_FRAMES, STEP_SECONDS, Step
from .view import CHANGED_ABOVE, CLEAR, View

Infer = Callable[[Tensors], Tensors]
Look = Callable[[], np.ndarray]
NOTHING = np.zeros(0)
SETTLED_BELOW = 30.0  # The change of any block since the last step, in 8-bit levels.


@dataclass(frozen=True)
class Observation:
    """All that the timeline knows of one step."""

    time: float
    appearance: np.ndarray  # Of unit length.
    motion: np.ndarray
    usable: bool
    settled: bool
    look: Look = NOTHING.copy  # Gives the appearance as its graph does. One view has one look.

    def features(self, role: str) -> np.ndarray:
        return self.motion if role == "motion" else self.look()


def proposer_features(manifest: Manifest, captioner: ClipCaptioner | None = None) -> Features:
    """Of the bundle's proposer, or of the one that finds a captioner's events."""
    features = Features(step=STEP_SECONDS, appearance=manifest.appearance, motion=manifest.motion)
    own = captioner.proposer_features if captioner else Features()
    for role in visual_roles(own):
        getattr(features, role).CopyFrom(getattr(own, role))
    return features


def visual_roles(features: Features) -> list[str]:
    return [role for role in ("appearance", "motion") if getattr(features, role).graph]


class FeatureTrack:
    def __init__(self, features: Features, graphs: Mapping[str, Infer], lazy: bool = False) -> None:
        """`graphs` are by path. A feature that has no graph is empty. If `lazy`, so is the
        appearance, and a frame costs nothing unless its look is asked for."""
        self._appearance_of = graphs.get(features.appearance.graph)
        self._motion_of = graphs.get(features.motion.graph)
        self._size, self._lazy = features.appearance.size, lazy
        self._look: Look = NOTHING.copy
        self._background, self._looked = Background(), 0.0
        self._embedded: View | None = None
        self._previous: View | None = None
        self._appearance = self._motion = NOTHING
        # Motion is stale until a whole clip has passed without a change.
        self._changes: deque[bool] = deque(
            maxlen=CLIP_FRAMES // (features.motion.frames_per_step or 1) + 1
        )

    def add(self, step: Step) -> Observation | None:
        """An unusable view keeps the last usable one's features; before any, there are none."""
        view = step.view
        usable = view.condition == CLEAR
        if usable:
            self._changes.append(self._embed(step))
            if self._motion_of and any(self._changes):
                self._motion = self._motion_of({"pixels": np.stack(step.clip)})["features"]
        settled = self._previous is not None and view.change_from(self._previous) < SETTLED_BELOW
        self._previous = view
        if self._embedded is None:
            return None
        return Observation(step.time, self._appearance, self._motion, usable, settled, self._look)

    def _embed(self, step: Step) -> bool:
        """Says whether the view has changed."""
        self._background.add(step.view)
        changes = step.view.changes_from(self._embedded) if self._embedded else None
        if changes is not None and changes.max() <= CHANGED_ABOVE:
            return False
        usual = changes is not None and len(self._appearance) and self._background.explains(changes)
        if usual and step.time - self._looked < RECHECK_SECONDS:
            return False
        if infer := self._appearance_of:
            pixels, self._looked = step.picture.rgb(self._size), step.time
            look = cache(lambda: infer({"pixels": pixels})["features"])
            if not self._lazy:
                features = look()
                appearance = features / max(float(np.linalg.norm(features)), 1e-6)
                if usual and 1 - appearance @ self._appearance < NEWS_ABOVE:
                    return False
                self._appearance = appearance
            self._look = look if self._lazy else features.copy  # Lets go of the pixels.
        self._embedded = step.view
        return True

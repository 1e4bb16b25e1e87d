"""Appearance and motion features for each step, computed only when the view has changed."""

from collections import deque
from collections.abc import Mapping
from functools import cache

import numpy as np

from earsight_protos.bundle_pb2 import Features
from earsight_server.config.tuning import TUNING, Tuning
from earsight_server.inference.features import CLIP_FRAMES, NOTHING, Look, Observation, source_of
from earsight_server.pipeline.view import CLEAR, View
from earsight_server.runtime.graph import Infer

from .background import Background
from .steps import Step


class FeatureExtractor:
    def __init__(
        self,
        features: Features,
        graphs: Mapping[str, Infer],
        lazy: bool = False,
        tuning: Tuning = TUNING,
    ) -> None:
        """`graphs` are by `source_of`. A feature that has none is empty. If `lazy`, so is the
        appearance, and a frame costs nothing unless its look is asked for."""
        self._appearance_of = graphs.get(source_of(features.appearance))
        self._motion_of = graphs.get(features.motion.graph)
        self._size, self._lazy = features.appearance.size, lazy
        self._look: Look = NOTHING.copy
        self._background, self._looked = Background(tuning.background), 0.0
        self._tuning = tuning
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
        settled = (
            self._previous is not None
            and view.change_from(self._previous) < self._tuning.view.settled_below
        )
        self._previous = view
        if self._embedded is None:
            return None
        return Observation(step.time, self._appearance, self._motion, usable, settled, self._look)

    def _embed(self, step: Step) -> bool:
        """Says whether the view has changed."""
        self._background.add(step.view)
        allowed = self._tuning.view.changed_above
        changes = step.view.changes_from(self._embedded) if self._embedded else None
        if changes is not None and changes.max() <= allowed:
            return False
        usual = (
            changes is not None
            and len(self._appearance)
            and self._background.explains(changes, allowed)
        )
        if usual and step.time - self._looked < self._tuning.background.recheck_seconds:
            return False
        if infer := self._appearance_of:
            pixels, self._looked = step.picture.rgb(self._size), step.time
            look = cache(lambda: infer({"pixels": pixels})["features"])
            if not self._lazy:
                features = look()
                appearance = features / max(float(np.linalg.norm(features)), 1e-6)
                if usual and 1 - appearance @ self._appearance < self._tuning.background.news_above:
                    return False
                self._appearance = appearance
            self._look = look if self._lazy else features.copy  # Lets go of the pixels.
        self._embedded = step.view
        return True

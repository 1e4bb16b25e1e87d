"""A training run's state on disk, so that it can go on after a kill, and its curves."""

import io
import pickle
import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch

from earsight_models.checkpoint import fingerprint, write_whole
from earsight_server.errors import BadSetup

SCORE = "validation score"


@dataclass
class Progress:
    """Of one run, which has phases. A phase goes on only from a state with the same description."""

    folder: Path
    curves: Path
    _history: dict[str, list[dict[str, float]]] = field(default_factory=dict)

    @classmethod
    def beside(cls, checkpoint: Path) -> Self:
        return cls(Path(f"{checkpoint}.progress"), Path(f"{checkpoint}.png"))

    def finish(self) -> None:
        """Once the checkpoint is written. The curves stay."""
        shutil.rmtree(self.folder)

    def phase(self, name: str, *description: object) -> "Phase":
        return Phase(self, name, self.folder / f"{name}-{fingerprint(repr(description).encode())}")

    def draw(self, phase: str, history: list[dict[str, float]]) -> None:
        from matplotlib.figure import Figure  # Only the `train` extra has it.

        self._history[phase] = history
        lines: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
        before = 0.0
        for name, rows in self._history.items():
            for row in rows:
                for key in row.keys() - {"step"}:
                    lines[key, name].append((before + row["step"], row[key]))
            before += rows[-1]["step"] if rows else 0
        keys = sorted({key for key, _ in lines})
        figure = Figure((3.6 * max(len(keys), 1), 3), layout="constrained")
        for place, key in enumerate(keys, 1):
            axes = figure.add_subplot(1, len(keys), place, title=key, xlabel="step")
            for colour, name in enumerate(self._history):
                if points := lines.get((key, name)):
                    axes.plot(*zip(*points, strict=True), f"C{colour}.-", label=name)
            axes.legend()
        figure.savefig(picture := io.BytesIO(), format="png")
        write_whole(self.curves, picture.getvalue())


@dataclass(frozen=True)
class Phase:
    run: Progress
    name: str
    path: Path

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            return torch.load(self.path, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
            raise BadSetup(f"{self.path} is damaged: delete it to begin again") from error

    def save(self, state: dict[str, Any]) -> None:
        torch.save(state, content := io.BytesIO())
        write_whole(self.path, content.getvalue(), durable=True)

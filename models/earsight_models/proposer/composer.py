"""Composes streams whose events are known exactly.

A new event begins halfway through a pan or at a cut, and when a thing is half in or half out of
the view. Shake, glances, fidgeting, noise, flicker and drifting exposure begin none.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from .footage import SIZE, Footage, Random, Source

STYLES = ("fixed", "glasses", "fixed", "walker", "glasses")
SECONDS = 60.0


def _wander(rng: Random, size: float, slowest: float, fastest: float) -> Callable[[float], float]:
    """A smooth random signal with periods between the given seconds."""
    speeds, phases = 2 * np.pi / rng.uniform(fastest, slowest, 3), rng.uniform(0, 2 * np.pi, 3)
    return lambda time: size * float(np.sin(speeds * time + phases).sum()) / 2


@dataclass(frozen=True)
class Shot:
    view: Source
    start: float
    pan_seconds: float  # Of the pan that leads into it, centred on `start`.
    direction: tuple[int, int]

    def progress(self, time: float) -> float:
        return min(max((time - self.start) / self.pan_seconds + 0.5, 0), 1)


class Visit:
    """A thing that comes in over an edge, stays and fidgets, and leaves."""

    def __init__(self, rng: Random, thing: Source, start: float, end: float) -> None:
        self._thing = thing
        self.start, self.end = start, end
        height = rng.uniform(0.3, 1.0) * SIZE
        self._size = np.array([min(height * thing(0).width / thing(0).height, 0.6 * SIZE), height])
        spot = np.array([rng.uniform(0.25, 0.75), rng.uniform(0.45, 0.65)]) * SIZE
        self._spot = spot
        self._doors = [self._door(rng, spot) for _ in range(2)]
        self._walks = np.minimum(rng.uniform(0.4, 2.2, 2), (end - start) / 2)
        restless = rng.choice([0.1, 0.4, 1.0])
        self._sway = [_wander(rng, restless * size, 9, 1.5) for size in (22, 5, 0.25, 9)]
        self._turns = rng.uniform(start, end, rng.integers(3))

    @staticmethod
    def _door(rng: Random, spot: np.ndarray) -> np.ndarray:
        doors = ([0, spot[1]], [SIZE, spot[1]], [rng.uniform(0, SIZE), SIZE])
        return np.array(doors[rng.integers(3)])

    def draw(self, canvas: Image.Image, time: float) -> None:
        along = np.array([time - self.start, self.end - time]) / self._walks
        nearer = int(along.argmin())
        if along[nearer] < -2:
            return
        door = self._doors[nearer]
        dx, dy, stretch, lean = (sway(time) for sway in self._sway)
        centre = door + (self._spot + np.array([dx, dy]) - door) * min(along[nearer], 1)
        width, height = self._size * (1 + stretch, 1)
        figure = self._thing(time).resize((int(width) + 1, int(height)), Image.Resampling.BILINEAR)
        if (self._turns < time).sum() % 2:
            figure = figure.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        figure = figure.rotate(lean, expand=True)
        left, top = centre - np.array(figure.size) / 2
        canvas.paste(figure, (int(left), int(top)), figure)


class Composition:
    def __init__(self, footage: Footage, style: str, rng: Random, seconds: float = SECONDS) -> None:
        self._rng, self._seconds = rng, seconds
        self._shots = self._plan_shots(footage, style)
        self._visits = self._plan_visits(footage, style)
        shake = {"fixed": rng.choice([0, 0, 0.3]), "glasses": 1, "walker": 2}[style] * rng.random()
        shake += style == "walker"
        glance = 0 if style == "fixed" else rng.uniform(0, 0.11)
        self._zoom = 1 + 2 * glance + 0.05 * shake
        self._shake = [_wander(rng, shake * size, 1.2, 0.25) for size in (0.015, 0.015, 0.02)]
        self._glance = [_wander(rng, glance, 14, 3) for _ in range(3)]
        self._exposure = _wander(rng, rng.choice([0.03, 0.15, 0.35]), 40, 6)
        self._flicker, self._noise = rng.choice([0, 0.01, 0.05]), rng.choice([0, 1.5, 3, 7])

    @property
    def events(self) -> list[tuple[float, float]]:
        edges = [shot.start for shot in self._shots]
        edges += [edge for visit in self._visits for edge in (visit.start, visit.end)]
        edges.sort()
        return list(zip(edges, [*edges[1:], self._seconds], strict=True))

    def frames(self, rate: float) -> Iterator[tuple[float, np.ndarray]]:
        rng = self._rng
        noise = rng.standard_normal((2 * SIZE, SIZE, 3), np.float32) * float(self._noise)
        for number in range(round(self._seconds * rate)):
            time = number / rate
            gain = math.exp(self._exposure(time) + self._flicker * rng.standard_normal())
            pixels = np.asarray(self._filmed(self._world(time), time), np.float32) * gain
            pixels += noise[rng.integers(SIZE) :][:SIZE]
            yield time, pixels.clip(0, 255).astype(np.uint8)

    def _plan_shots(self, footage: Footage, style: str) -> list[Shot]:
        rng, shots, start = self._rng, [], 0.0
        while start < self._seconds - 3:
            if style == "walker":
                pan, length = rng.uniform(2, 4), rng.uniform(4, 7)
            else:
                pan = 1e-3 if rng.random() < 0.3 else rng.uniform(0.5, 2.5)
                length = math.inf if style == "fixed" else 3.5 + rng.exponential(6)
            view = footage.view(rng, moving=rng.random() < (0.15 if style == "fixed" else 0.55))
            direction = ((1, 0), (-1, 0), (1, 0), (-1, 0), (0, 1), (0, -1))[rng.integers(6)]
            shots.append(Shot(view, start, pan, direction))
            start += length
        return shots

    def _plan_visits(self, footage: Footage, style: str) -> list[Visit]:
        rng, visits = self._rng, []
        ends = [*(shot.start for shot in self._shots[1:]), self._seconds]
        for shot, shot_end in zip(self._shots, ends, strict=True):
            start = shot.start + 3.5 + rng.exponential(3)
            while style == "fixed" or rng.random() < 0.5:
                end = min(start + 3 + rng.exponential(7), shot_end - 3.5)
                if end - start < 3:
                    break
                visits.append(Visit(rng, footage.thing(rng), start, end))
                start = end + 3.5 + rng.exponential(3)
        return visits

    def _world(self, time: float) -> Image.Image:
        index = max(i for i, shot in enumerate(self._shots) if i == 0 or shot.progress(time) > 0)
        shot = self._shots[index]
        canvas = shot.view(time).copy()
        if index and (progress := shot.progress(time)) < 1:
            arriving, (dx, dy) = canvas, shot.direction
            canvas, moved = Image.new("RGB", arriving.size), int(progress * SIZE)
            canvas.paste(self._shots[index - 1].view(time), (-dx * moved, -dy * moved))
            canvas.paste(arriving, (dx * (SIZE - moved), dy * (SIZE - moved)))
            smear = max(SIZE // 8, int(SIZE / (1 + 4 / shot.pan_seconds)))
            canvas = canvas.resize((smear if dx else SIZE, smear if dy else SIZE))
            canvas = canvas.resize(arriving.size)
        for visit in self._visits:
            visit.draw(canvas, time)
        return canvas

    def _filmed(self, world: Image.Image, time: float) -> Image.Image:
        dx, dy, roll = (shake(time) for shake in self._shake)
        gx, gy, closer = (glance(time) for glance in self._glance)
        scale = math.exp(closer) / self._zoom
        cos, sin = scale * math.cos(roll), scale * math.sin(roll)
        x, y = (0.5 + dx + gx - (cos - sin) / 2), (0.5 + dy + gy - (cos + sin) / 2)
        matrix = (cos, -sin, x * SIZE, sin, cos, y * SIZE)
        return world.transform(
            world.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
        )

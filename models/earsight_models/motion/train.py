"""Teaches C3D motion without labels: from a real clip that is replayed through a moving camera,
it must tell the playback speed, the direction, and how the camera moved."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from earsight_models.data.clips import sampled_frames
from earsight_models.training.loop import Schedule, fit
from earsight_server.inference.features import CLIP_FRAMES, STEP_SECONDS

from .network import C3d, C3dSettings

SCHEDULE = Schedule(steps=900, batch=16, learning_rate=2e-3)
STRIDES = (0, 1, 2, 5)  # Frozen, half speed, true speed and fast, in frames at twice the clip rate.
CAMERA = ("pan", "tilt", "zoom", "shake")


class Replays:
    def __init__(self, paths: Sequence[Path], settings: C3dSettings, seed: int) -> None:
        self._size = settings.size
        self._rng = np.random.default_rng(seed)
        rate = 2 * settings.frames_per_step / STEP_SECONDS
        self._clips = [
            torch.from_numpy(sampled_frames(path, rate, settings.size * 3 // 2)) for path in paths
        ]

    def batch(self, size: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Pixels; each one's stride class; whether it runs backwards; its CAMERA values."""
        speed, backwards = torch.randint(len(STRIDES), (size,)), torch.randint(2, (size,))
        pairs = zip(speed.tolist(), backwards.tolist(), strict=True)
        frames = torch.cat([self._replay(STRIDES[s], bool(b)) for s, b in pairs])
        camera = (torch.rand(size, 4) * 2 - 1) * (torch.rand(size, 4) < 0.6)
        camera *= torch.rand(size, 1) < 0.7
        camera[:, 3].abs_()
        pixels = self._filmed(frames.permute(0, 3, 1, 2).float(), camera)
        return pixels, speed, backwards, camera

    def _replay(self, stride: int, backwards: bool) -> Tensor:
        clip = self._clips[self._rng.integers(len(self._clips))]
        start = self._rng.integers(max(1, len(clip) - stride * CLIP_FRAMES))
        order = (int(start) + stride * torch.arange(CLIP_FRAMES)).clamp(max=len(clip) - 1)
        return clip[order.flip(0) if backwards else order]

    def _filmed(self, frames: Tensor, camera: Tensor) -> Tensor:
        count = len(camera)
        t = torch.linspace(-1, 1, CLIP_FRAMES)
        scale = torch.empty(count, 1).uniform_(0.55, 0.9) * (-0.25 * camera[:, 2:3] * t).exp()
        mirror = torch.randint(2, (count, 1)) * 2 - 1
        shake = 0.06 * camera[:, 3:] * torch.randn(2, count, CLIP_FRAMES)
        x, y = 0.6 * camera[:, :1] * t + shake[0], 0.6 * camera[:, 1:2] * t + shake[1]
        rows = [scale * mirror, 0 * x, x * mirror, 0 * x, scale, y]
        grid = nn.functional.affine_grid(
            torch.stack(rows, -1).view(-1, 2, 3), [len(frames), 3, self._size, self._size], False
        )
        seen = nn.functional.grid_sample(frames, grid, "bilinear", "reflection", False)
        seen = seen.permute(0, 2, 3, 1).unflatten(0, (count, CLIP_FRAMES))
        gain = torch.empty(count, 1, 1, 1, 1).uniform_(0.5, 1.2)
        gain = gain * (1 + 0.03 * torch.rand_like(gain) * torch.randn(count, CLIP_FRAMES, 1, 1, 1))
        noise = 3 * torch.rand(count, 1, 1, 1, 1) * torch.randn_like(seen[..., :1])
        return (seen * gain + noise).clamp(0, 255)


def train(
    paths: Sequence[Path],
    held_out: Sequence[Path],
    settings: C3dSettings,
    plan: Schedule,
    seed: int,
) -> tuple[C3d, dict[str, float]]:
    """The network, and how well it does its tasks on the held-out clips."""
    torch.manual_seed(seed)
    network = C3d(settings)
    model = nn.Sequential(network, nn.Linear(network.units, len(STRIDES) + 2 + len(CAMERA)))
    heads = [len(STRIDES), 2, len(CAMERA)]
    replays = Replays(paths, settings, seed)

    def losses(size: int) -> dict[str, Tensor]:
        pixels, speed, backwards, camera = replays.batch(size)
        speeds, directions, movement = model(pixels).split(heads, 1)
        direction = nn.functional.cross_entropy(directions, backwards, reduction="none")
        return {
            "speed": nn.functional.cross_entropy(speeds, speed),
            "direction": 0.3 * (direction * (speed > 0)).mean(),
            "camera": 10 * nn.functional.mse_loss(movement, camera),
        }

    fit(model, losses, plan)
    pixels, speed, backwards, camera = Replays(held_out, settings, seed).batch(400)
    with torch.no_grad():
        speeds, directions, movement = torch.cat([*map(model, pixels.split(16))]).split(heads, 1)
    return network, {
        "speed_accuracy": float((speeds.argmax(1) == speed).float().mean()),
        "direction_accuracy": float((directions.argmax(1) == backwards)[speed > 0].float().mean()),
        "camera_r2": float(1 - ((movement - camera).square().mean(0) / camera.var(0)).mean()),
    }

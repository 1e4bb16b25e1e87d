"""The ways of describing a clip by one vector."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from librosa.filters import mel as mel_filters
from scipy.fft import dct
from torch import Tensor, nn

from earsight_models.checkpoint import fingerprint
from earsight_models.sound.network import POWER_FLOOR, MelPower, SedSettings
from earsight_server.errors import BadInput, BadSetup
from earsight_server.inference.sound import SoundScorer, at_rest
from earsight_server.media.audio import HOP_SAMPLES, SAMPLE_RATE
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device, usable_cores
from earsight_server.runtime.graph import Graph

from . import sparse

CEPSTRA = 25
LDAL_FRAME, LDAL_ATOMS = 512, 256
KSVD_FRAMES, KSVD_ROUNDS = 8000, 6
# How the energies of a sparse code are pooled:
ATOM_BANDS, ATOM_CEPSTRA, ATOM_SCALES, POOLED_FRAMES, ENERGY_FLOOR = 24, 16, 8, 4, 1e-3


def statistics(values: Tensor, count: int) -> Tensor:
    """(batch, frames, values) -> the first `count` of each value's maximum, minimum, median, mean,
    deviation, skew and kurtosis, one statistic after another."""
    frames, mean = values.shape[1], values.mean(1)
    median = values.mT.contiguous().topk(frames // 2 + 1, sorted=False).values.amin(2)
    centred = values - mean[:, None]
    deviation = (centred * centred).mean(1).sqrt()
    z = centred / (deviation[:, None] + 1e-6)
    shape = [(z * z * z).mean(1), (z * z * z * z).mean(1)] if count > 5 else []
    return torch.cat([values.amax(1), values.amin(1), median, mean, deviation, *shape][:count], 1)


def at_one_level(samples: Tensor) -> Tensor:
    return samples / ((samples * samples).mean(1, keepdim=True).sqrt() + 1e-5)


class Statistical(nn.Module):
    """(batch, samples) -> (batch, features), whatever the level. Served, it hears one second."""

    window = SAMPLE_RATE
    name: str

    def forward(self, samples: Tensor) -> Tensor:
        return self.of(at_one_level(samples))

    def of(self, samples: Tensor) -> Tensor:
        raise NotImplementedError

    @torch.no_grad()
    def whole(self, samples: np.ndarray) -> np.ndarray:
        padded = np.pad(samples, (0, max(0, HOP_SAMPLES - len(samples))))
        return self(torch.from_numpy(padded)[None])[0].numpy()

    @torch.no_grad()
    def at(self, clips: np.ndarray, ends: Sequence[int]) -> np.ndarray:
        """(batch, samples) -> (batch, ends, features): as served, at each of those moments."""
        windows = [np.stack([clip[end - self.window : end] for end in ends]) for clip in clips]
        return np.stack([self(torch.from_numpy(each)).numpy() for each in windows])


def _cosines(size: int, kept: int) -> Tensor:
    return torch.tensor(dct(np.eye(size, dtype=np.float32), norm="ortho")[:, :kept])


class Mfcc(Statistical):
    name = "mfcc"
    cosines: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.mel = MelPower(SedSettings(bands=40, window=512, hop=256))
        self.register_buffer("cosines", _cosines(40, CEPSTRA))

    def of(self, samples: Tensor) -> Tensor:
        cepstra = (self.mel(samples) + 100 * POWER_FLOOR).log().mT @ self.cosines
        slopes = cepstra[:, 2:] - cepstra[:, :-2]
        changes = [each.std(1) for each in (slopes, slopes[:, 2:] - slopes[:, :-2])]
        return torch.cat([statistics(cepstra, 7), *changes], 1)


class Sparse(Statistical):
    """Statistics of the sparse codes of half-overlapping frames. A coefficient's sign, and which of
    several like atoms takes it, follow the frame's phase. So the codes' energies are pooled by the
    atoms' frequency and scale first, and their logarithms decorrelated."""

    atoms: Tensor
    gram: Tensor
    groups: Tensor
    cosines: Tensor

    def __init__(
        self, name: str, atoms: Tensor, pursuit: Callable[..., Tensor], count: int, moments: int
    ) -> None:
        super().__init__()
        self.name, self._pursuit, self._count, self._moments = name, pursuit, count, moments
        self.register_buffer("atoms", atoms)
        self.register_buffer("gram", atoms @ atoms.T)
        self.register_buffer("groups", _groups(atoms))
        cosines = _cosines(ATOM_BANDS, ATOM_CEPSTRA), _cosines(ATOM_SCALES, ATOM_SCALES)
        self.register_buffer("cosines", torch.block_diag(*cosines))

    def of(self, samples: Tensor) -> Tensor:
        frames = half_overlapping(samples, self.atoms.shape[1])
        codes = self._pursuit(frames.flatten(0, 1), self.atoms, self.gram, self._count)
        energies = ((codes * codes) @ self.groups).unflatten(0, frames.shape[:2])
        energies = nn.functional.avg_pool1d(energies.mT, POOLED_FRAMES, 1).mT
        return statistics((energies + ENERGY_FLOOR).log() @ self.cosines, self._moments)


def _groups(atoms: Tensor) -> Tensor:
    """(atoms, groups): each atom's share of energy in each mel band, and then its scale."""
    mel = mel_filters(sr=SAMPLE_RATE, n_fft=LDAL_FRAME, n_mels=ATOM_BANDS, fmin=40, norm=None)
    spectra = torch.fft.rfft(atoms, LDAL_FRAME).abs() ** 2 * 2 / LDAL_FRAME
    ranks = (atoms**4).sum(1).argsort(descending=True).argsort()  # From the briefest.
    scales = torch.eye(ATOM_SCALES)[ranks * ATOM_SCALES // len(atoms)]
    return torch.cat([spectra @ torch.from_numpy(mel).T, scales], 1)


def half_overlapping(samples: Tensor, length: int) -> Tensor:
    half = length // 2
    halves = samples[:, : samples.shape[1] // half * half].unflatten(1, (-1, half))
    return torch.cat([halves[:, :-1], halves[:, 1:]], 2)


def gabor() -> Sparse:
    return Sparse("gabor-pooled", sparse.gabor_atoms(), sparse.matching_pursuit, count=5, moments=7)


def learnt(audio: Iterable[np.ndarray], count: int) -> Sparse:
    """With a dictionary learnt from a fair sample of the audio's frames."""
    rng = np.random.default_rng(0)
    frames, keys = np.zeros((0, LDAL_FRAME), np.float32), np.zeros(0)
    for samples in audio:
        if len(samples) >= LDAL_FRAME:
            new = half_overlapping(torch.from_numpy(samples)[None], LDAL_FRAME)[0].numpy()
            draws = np.where(new.any(1), rng.random(len(new)), 2)
            lucky = draws < (keys.max() if len(keys) >= KSVD_FRAMES else 1)
            frames, keys = np.concatenate([frames, new[lucky]]), np.append(keys, draws[lucky])
            if len(keys) > 1.1 * KSVD_FRAMES:
                kept = np.argsort(keys)[:KSVD_FRAMES]
                frames, keys = frames[kept], keys[kept]
    if not len(frames):
        raise BadInput("there is no sound to learn a dictionary from")
    level = nn.functional.normalize(torch.from_numpy(frames))
    atoms = sparse.k_svd(level, LDAL_ATOMS, count, KSVD_ROUNDS, seed=0)
    name = f"ksvd-pooled-{fingerprint(atoms.numpy().tobytes())}"
    return Sparse(name, atoms, sparse.orthogonal_matching_pursuit, count, moments=5)


class Embedding:
    """That of the bundle's sound model, streamed through its served graph."""

    def __init__(self, bundle: Bundle) -> None:
        self.model = bundle.manifest.sound
        self.path = bundle.folder / self.model.graph
        graph = Graph(self.path, Device(threads=usable_cores())) if self.model.graph else None
        if not graph or "embedding" not in graph.outputs:
            raise BadSetup("the bundle's sound model gives no embedding: run `earsight export`")
        self._graph, self.name = graph, f"embedding-{fingerprint(self.path)}"
        self._rest = at_rest(self.model, graph)
        self.width = len(graph.one(self._rest)["embedding"])

    def whole(self, samples: np.ndarray) -> np.ndarray:
        """The mean over windows, once those are mostly full."""
        padded = np.pad(samples, (0, -len(samples) % HOP_SAMPLES))
        first = min(3 * HOP_SAMPLES, len(padded))
        return self.at(padded[None], range(first, len(padded) + 1, HOP_SAMPLES))[0].mean(0)

    def at(self, clips: np.ndarray, ends: Sequence[int]) -> np.ndarray:
        rest = {name: np.stack([each] * len(clips)) for name, each in self._rest.items()}
        ear, size = SoundScorer(self.model, self._graph, rest), self.model.window
        padded, heard = np.pad(clips, ((0, 0), (size, 0))), []
        for end in range(HOP_SAMPLES, max(ends) + 1, HOP_SAMPLES):
            if end in ends:
                heard.append(ear.hear(padded[:, : size + end])["embedding"])
            else:
                ear.skip(padded[:, : size + end])
        return np.stack(heard, 1)


@dataclass(frozen=True)
class Features:
    """An embedding, statistics, or the one and then the other. An embedding knows what kind of
    thing a sound is, but to it most chimes are alike. MFCC statistics tell one from another."""

    embedding: Embedding | None
    statistics: Statistical | None

    @property
    def parts(self) -> list[Embedding | Statistical]:
        return [part for part in (self.embedding, self.statistics) if part]

    @property
    def embedded(self) -> int:
        """How many of the features are the embedding's."""
        return self.embedding.width if self.embedding else 0

    def at(self, clips: np.ndarray, ends: Sequence[int]) -> np.ndarray:
        return np.concatenate([part.at(clips, ends) for part in self.parts], 2)

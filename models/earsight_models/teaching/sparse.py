"""Sparse coding of many frames at once. Atoms are the rows of a dictionary, and have unit norm."""

import math

import torch
from torch import Tensor

from earsight_server.media.audio import SAMPLE_RATE

GABOR_LENGTH = 256
GABOR_SCALES = (2, 4, 8, 16, 32, 64, 128, 256)
GABOR_PLACES = (0, 64, 128, 192)
GABOR_HERTZ = (150, 450, 840, 1370, 2150, 3400, 5800)
ROUNDING = 1e-5  # An atom that is new, or explains, by less than this share is left out.
CACHED_FRAMES = 256  # How many frames' working memory stays in a CPU's cache.


def gabor_atoms() -> Tensor:
    axes = (torch.tensor(each).float() for each in (GABOR_SCALES, GABOR_PLACES, GABOR_HERTZ))
    scale, place, hertz = torch.cartesian_prod(*axes).T[..., None]
    t = torch.arange(1, GABOR_LENGTH + 1) - place
    atoms = torch.exp(-math.pi * (t / scale) ** 2) * torch.cos(
        2 * math.pi * hertz * t / SAMPLE_RATE
    )
    # The bells' far tails are denormal numbers, which a CPU multiplies many times more slowly.
    return torch.nn.functional.normalize(atoms * (atoms.abs() > 1e-8))


def matching_pursuit(frames: Tensor, atoms: Tensor, gram: Tensor, count: int) -> Tensor:
    """(frames, length) -> (frames, atoms) coefficients. `gram` is `atoms @ atoms.T`."""
    left = frames @ atoms.T  # Each atom's product with the residual.
    codes = torch.zeros_like(left)
    for _ in range(count):
        best = _largest(left)
        weight = left.gather(1, best)
        codes, left = codes.scatter_add(1, best, weight), left - weight * gram[best[:, 0]]
    return codes


def orthogonal_matching_pursuit(frames: Tensor, atoms: Tensor, gram: Tensor, count: int) -> Tensor:
    """As `matching_pursuit`, but the chosen atoms fit each frame by least squares. They are made
    orthonormal as they come, and only their products with the dictionary are kept."""
    left = frames @ atoms.T
    basis = torch.zeros_like(left)[:, None]  # (frames, chosen, atoms), after a row of zeros.
    least, steps = ROUNDING * left.abs().amax(1, keepdim=True), []
    for _ in range(count):
        best = _largest(left)
        known = basis.gather(2, best[:, None].expand(-1, basis.shape[1], 1))
        novel = gram[best[:, 0]] - (known.mT @ basis)[:, 0]
        energy, product = novel.gather(1, best), left.gather(1, best)
        useful = (energy > ROUNDING) & (product.abs() > least)
        inverse = useful * energy.clamp(min=ROUNDING).rsqrt()
        weight, direction = product * inverse, novel * inverse
        left, basis = left - weight * direction, torch.cat([basis, direction[:, None]], 1)
        steps.append((best, weight, inverse, direction))
    codes = torch.zeros_like(left)
    for best, weight, inverse, direction in reversed(steps):  # Back substitution.
        rest = weight - (codes * direction).sum(1, keepdim=True)
        codes = codes.scatter_add(1, best, rest * inverse)
    return codes


def _largest(products: Tensor) -> Tensor:
    return products.abs().argmax(1, keepdim=True)


def coded(frames: Tensor, atoms: Tensor, count: int) -> Tensor:
    """Orthogonal matching pursuit of any number of frames."""
    gram, parts = atoms @ atoms.T, frames.split(CACHED_FRAMES)
    return torch.cat([orthogonal_matching_pursuit(part, atoms, gram, count) for part in parts])


def k_svd(frames: Tensor, size: int, count: int, rounds: int, seed: int) -> Tensor:
    """Learns `size` atoms (Aharon, Elad and Bruckstein 2006). Each update's leading singular pair
    is found by power iteration from the old atom."""
    generator = torch.Generator().manual_seed(seed)
    atoms = frames[torch.randint(len(frames), (size,), generator=generator)]
    atoms = torch.nn.functional.normalize(
        atoms + 1e-3 * torch.randn(atoms.shape, generator=generator)
    )
    for _ in range(rounds):
        codes = coded(frames, atoms, count)
        residual = frames - codes @ atoms
        for index, weights in enumerate(codes.T.contiguous()):
            [users] = weights.nonzero(as_tuple=True)
            if len(users):
                error = residual[users].addr_(weights[users], atoms[index])
                for _ in range(2):
                    atoms[index] = torch.nn.functional.normalize(
                        error @ atoms[index] @ error, dim=0
                    )
                residual[users] = error.addr_(error @ atoms[index], atoms[index], alpha=-1)
    return atoms

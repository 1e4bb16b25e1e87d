"""Joins a PCA that was fitted elsewhere to a C3D."""

from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import h5py
import numpy as np
import torch

from earsight_server.errors import BadSetup

from .network import C3d

PUBLISHED_COMPONENTS = 500


def with_pca(network: C3d, path: Path) -> C3d:
    mean, axes = _read(path)
    if network.settings.components:
        raise BadSetup("that C3D has a PCA already")
    if axes.ndim != 2 or not mean.shape == axes.shape[1:] == (network.units,):
        raise BadSetup(
            f"{path} has a mean of shape {mean.shape} and components of shape {axes.shape}, "
            f"and the C3D gives {network.units} values"
        )
    joined = C3d(replace(network.settings, components=len(axes)))
    pca = {"layers.pca.weight": torch.tensor(axes), "layers.pca.bias": torch.tensor(-axes @ mean)}
    joined.load_state_dict(network.state_dict() | pca)
    return joined.eval()


def _read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and the components as rows."""
    try:
        if h5py.is_hdf5(path):
            with h5py.File(path) as file:
                return file["data/x_mean"][:].ravel(), file["data/U"][:, :PUBLISHED_COMPONENTS].T
        with np.load(path) as arrays:
            return arrays["mean"].ravel(), arrays["components"]
    except (KeyError, ValueError, TypeError, EOFError, BadZipFile) as error:
        raise BadSetup(
            f"{path} is neither ActivityNet's PCA file nor an .npz of `mean` and `components`"
        ) from error

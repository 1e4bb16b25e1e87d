"""Real pictures for calibrating and checking graphs: the photographs inside scikit-image."""

import numpy as np
from PIL import Image
from skimage import data

CALIBRATION = ("astronaut", "coffee", "rocket", "camera", "page", "brick")
CHECK = ("chelsea", "coins")


def photos(names: tuple[str, ...], size: int, crops: int = 1) -> np.ndarray:
    """(count, size, size, 3): each photograph whole, then in `crops - 1` random parts."""
    rng = np.random.default_rng(0)
    pictures = []
    for name in names:
        photo = Image.fromarray(getattr(data, name)()).convert("RGB")
        for share in [1, *rng.uniform(0.3, 0.9, crops - 1)]:
            left, top = rng.uniform(0, 1 - share, 2) * photo.size
            box = (left, top, left + share * photo.width, top + share * photo.height)
            pictures.append(np.asarray(photo.resize((size, size), box=box)))
    return np.stack(pictures)

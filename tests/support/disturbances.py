"""What happens in front of a fixed camera when nothing does. Each gives frames, two a second."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage


def clock(picture, count):
    font = ImageFont.load_default(len(picture) // 12)
    for number in range(count):
        image, (minutes, seconds) = Image.fromarray(picture), divmod(3550 + number // 2, 60)
        text = f"2027-01-02 {12 + minutes // 60}:{minutes % 60:02}:{seconds:02}"
        ImageDraw.Draw(image).text((6, 4), text, "white", font, stroke_width=1, stroke_fill="black")
        yield np.array(image)


def trees(picture, count):
    """Foliage over the left third, in gusts."""
    rng, (height, width, _) = np.random.default_rng(0), picture.shape
    leaves = ndimage.gaussian_filter(rng.normal(size=(height, width)), 3)
    shade = ndimage.gaussian_filter(rng.normal(size=(height, width)), 1.5)
    colour = (np.array([50, 100, 35]) * (1 + 2 * shade[..., None])).clip(0, 255)
    y, x = np.mgrid[:height, :width]
    covered = leaves > (x / width - 0.3) * 0.6
    for number in range(count):
        gust = (1.1 + np.sin(number / 13)) * width / 80
        moved = (x + gust * np.sin(1.9 * number + y / 45 + rng.normal(0, 0.5))).round()
        moved = moved.astype(int).clip(0, width - 1)
        yield np.where(covered[y, moved, None], colour[y, moved], picture).astype(np.uint8)


def dusk(picture, count):
    rng = np.random.default_rng(0)
    for late in np.linspace(0, 1, count):
        light = (1 - 0.75 * late) * (1 - late * np.array([0.25, 0.12, 0]))
        noise = (1 + 3 * late) * rng.standard_normal((*picture.shape[:2], 1), np.float32)
        yield (picture * light + noise).clip(0, 255).astype(np.uint8)


def infrared(picture, count):
    """A camera that switches back and forth every 20 s. Its lamp lights the middle."""
    height, width, _ = picture.shape
    y, x = np.mgrid[:height, :width]
    lamp = 1.15 - 0.9 * ((x / width - 0.5) ** 2 + (y / height - 0.5) ** 2)
    grey = 255 * (picture / 255 @ [0.55, 0.4, 0.05]) ** 0.8 * lamp
    night = np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3)
    return (night if number // 40 % 2 else picture for number in range(count))


KINDS = {each.__name__: each for each in (clock, trees, dusk, infrared)}

"""Renders signs and labels with known words onto photographs."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from skimage import data

SIZE = (3264, 2448)
HEIGHTS = (0.08, 0.04, 0.02, 0.012)  # Of a line of print, as a share of the picture's.
PHOTOS = ("astronaut", "chelsea", "coffee", "rocket", "brick", "grass", "gravel", "camera")
COLOURS = (("black", "white"), ("white", "navy"), ("black", "gold"), ("white", "darkgreen"))
LINES = (
    *("Platform {n}", "Room {n}", "Gate {n}", "Bus {n}", "Aisle {n}", "Take {n} mg daily"),
    *("Use by {d} March", "Open until {d} pm", "Wet floor", "Staff only", "Fire exit"),
    *("Out of order", "Pharmacy", "Tomato soup", "Contains peanuts", "Keep frozen"),
    *("Push to open", "Road closed", "Ticket office", "Oat milk", "Shake well", "Mind the gap"),
    *("No entry", "Lift to car park", "Baker Street", "Decaf coffee"),
)


class Sign(NamedTuple):
    jpeg: bytes
    text: str
    height: float


def signs(count: int, fonts: Sequence[Path], seed: int) -> Iterator[Sign]:
    """Each has one or two lines, anywhere in the picture, a little askew, soft and noisy."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        height = HEIGHTS[number % len(HEIGHTS)]
        lines = rng.choice(LINES, rng.integers(1, 3), replace=False)
        text = "\n".join(lines).format(n=rng.integers(2, 500), d=rng.integers(2, 12))
        text = text.upper() if rng.random() < 0.3 else text
        font = ImageFont.truetype(fonts[rng.integers(len(fonts))], round(height * SIZE[1]))
        board = _board(text, font, *COLOURS[rng.integers(len(COLOURS))])
        board = board.rotate(rng.uniform(-6, 6), Image.Resampling.BICUBIC, expand=True)
        photo = Image.fromarray(getattr(data, rng.choice(PHOTOS))()).convert("RGB")
        picture = ImageOps.fit(photo, SIZE)
        corner = rng.integers(0, np.maximum(np.subtract(SIZE, board.size), 1))
        picture.paste(board, tuple(corner), board)
        pixels = np.array(picture.filter(ImageFilter.GaussianBlur(1.2)), np.float32)
        pixels += 4 * rng.standard_normal((*pixels.shape[:2], 1), np.float32)
        file = io.BytesIO()
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=85)
        yield Sign(file.getvalue(), text, height)


def _board(text: str, font: ImageFont.FreeTypeFont, ink: str, ground: str) -> Image.Image:
    *_, width, height = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((0, 0), text, font)
    margin = round(font.size / 2)
    board = Image.new("RGBA", (round(width) + 2 * margin, round(height) + 2 * margin), ground)
    ImageDraw.Draw(board).text((margin, margin), text, ink, font)
    return board


def words_read(sign: Sign, answer: str) -> tuple[int, int]:
    """How many of the sign's words the answer holds, and how many there are."""
    wanted, given = (re.findall(r"[a-z]+|\d+", each.lower()) for each in (sign.text, answer))
    return sum(word in given for word in wanted), len(wanted)

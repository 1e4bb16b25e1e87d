"""The one reader of image files: it gives upright RGB pictures of a bounded size."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

import pi_heif
from PIL import ExifTags, Image, ImageFilter, ImageOps

from . import mjpeg

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")
ANIMATED = ("PNG", "WEBP", "AVIF", "GIF")
MAX_PIXELS = 64 * 2**20
MAX_SIDE = 8192
SENT_SIDE = 2048  # Of an image that is coded again on its way. More than any model is shown.
# Levels of grey, in order of preference. Black would be taken for a view too dark to describe.
BACKGROUNDS = (255, 64, 128)
MIN_CONTRAST, MAX_LOST_SHARE = 96, 0.05
MIN_FRAME_SECONDS, USUAL_FRAME_SECONDS = 0.02, 0.1  # Browsers slow a faster frame to the usual.

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.init()


class BadImage(ValueError):
    """An image that cannot be read. Its text follows the image's name."""


def is_image(head: bytes) -> bool:
    """By a file's first bytes."""
    return any(accepts(head) for name in FORMATS if (accepts := Image.OPEN[name][1]))


def read_image(data: bytes, side: int) -> Image.Image:
    """It keeps its proportions, and has at most the pixels of a square of that side, so that a
    long receipt stays legible. Of an animation, this is the first frame."""
    with _translating_errors(), _open_header(data, side) as image:
        return _upright_rgb(image, side)


def read_frames(data: bytes, side: int) -> Iterator[tuple[Image.Image, float]]:
    """Each frame of an animation, with its seconds. Any other image gives one."""
    with _translating_errors(), _open_header(data, side) as image:
        # The other formats' further frames are pages or depth maps.
        animated = image.format in ANIMATED and getattr(image, "is_animated", False)
        for number in count(1):
            picture = _upright_rgb(image, side)
            seconds = image.info.get("duration", 0) / 1000 if animated else 0
            yield picture, seconds if seconds >= MIN_FRAME_SECONDS else USUAL_FRAME_SECONDS
            if not animated:
                return
            try:
                image.seek(number)
            except EOFError:
                return


def image_to_jpeg(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except BadImage:
        raise
    except Image.DecompressionBombError:
        raise _too_large() from None
    except Image.UnidentifiedImageError:
        raise BadImage("is not a JPEG, PNG or WebP of at most 64 megapixels") from None
    except Exception:  # Pillow's decoders raise errors of every class.
        raise BadImage("is damaged, or cut short") from None


def _too_large() -> BadImage:
    return BadImage(f"is too large: it may have at most {MAX_PIXELS >> 20} megapixels")


def _open_header(data: bytes, side: int) -> Image.Image:
    """Reads only the header."""
    if data.startswith(mjpeg.START):
        data += mjpeg.END  # With it, a JPEG that is cut short is read as far as it goes.
    with warnings.catch_warnings(action="ignore"):  # Of a size that is refused here anyway.
        image = Image.open(io.BytesIO(data), formats=FORMATS)
    _require_small(image)
    if image.format in ("JPEG", "MPO"):
        image.draft(None, (side, side))
    return image


def _require_small(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large()


def _upright_rgb(image: Image.Image, side: int) -> Image.Image:
    _require_small(image)  # A GIF's later frame can enlarge it.
    image.load()
    transparent, picture = image.has_transparency_data, _eight_bit(image)
    if picture.mode != (mode := "RGBA" if transparent else "RGB"):
        picture = picture.convert(mode)
    scale = min(1, side / math.sqrt(picture.width * picture.height), MAX_SIDE / max(picture.size))
    size = max(round(scale * picture.width), 1), max(round(scale * picture.height), 1)
    picture = picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=3)
    picture = _flattened(picture) if transparent else picture
    picture.info = {}
    with suppress(Exception):  # Damaged metadata costs only the orientation.
        tag = ExifTags.Base.Orientation
        picture.getexif()[tag] = image.getexif().get(tag, 1)
        picture = ImageOps.exif_transpose(picture)
    return picture


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep grey at 255, which leaves it white."""
    if not image.mode.startswith(("I", "F")):
        return image
    deep = image.convert("F")
    brightest = deep.getextrema()[1]  # Sensors of 10 or 12 bits fill only a part of the range.
    assert not isinstance(brightest, tuple)
    scale = 255 / brightest if brightest > 0 else 0
    return deep.point(lambda level: level * scale).convert("L")


def _flattened(picture: Image.Image) -> Image.Image:
    """On a background against which what borders the transparent parts can be seen."""
    alpha = picture.getchannel("A")
    borders = alpha.filter(ImageFilter.FIND_EDGES).point(lambda level: 255 * (level > 32))
    levels = picture.convert("L").histogram(borders)

    def lost(grey: int) -> float:
        alike = sum(levels[max(grey - MIN_CONTRAST, 0) : grey + MIN_CONTRAST])
        return max(alike, MAX_LOST_SHARE * sum(levels))

    flat = Image.new("RGB", picture.size, (min(BACKGROUNDS, key=lost),) * 3)
    flat.paste(picture, mask=alpha)
    return flat

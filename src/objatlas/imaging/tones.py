"""From any pixel format to 8-bit sRGB."""

import io
from contextlib import suppress
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms, ImageStat

_FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)
_CLIPPED_PERCENT = 0.1
_LEAST_CONTRAST = 0.1
_LIGHT = 230


def to_eight_bits(samples: np.ndarray, alpha: np.ndarray | None = None) -> Image.Image:
    """Scale (height, width, 1 or 3) samples of any numeric type.

    Zero is black, and white is the smallest usual full scale that holds the picture, so a picture
    looks as its 8-bit copy would. Data that fits none, or uses under a tenth of it, is stretched
    over its own range instead. The range leaves out stray pixels, fill values and NaN.
    """
    samples = samples.astype(np.float32)
    finite = _without_fill_value(samples[np.isfinite(samples)].astype(np.float64))
    black, white = 0.0, 1.0
    if finite.size:
        low, high = np.percentile(finite, (_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT))
        if low == high:  # A few marks on an even ground are the picture, not strays.
            low, high = finite.min(), finite.max()
        white = _full_scale(high)
        if low < high and (low < 0 or high - low < _LEAST_CONTRAST * white):
            black, white = low, high
    levels = np.nan_to_num(((samples - black) / (white - black) * 255).clip(0, 255))
    pixels = levels.round().astype(np.uint8)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if alpha is not None:
        opacity = np.nan_to_num(alpha.astype(np.float32)).clip(0, _FULL_SCALES[-1])
        image.putalpha(
            Image.fromarray(np.rint(opacity * 255 / _full_scale(opacity.max())).astype(np.uint8))
        )
    return image


def _full_scale(highest: float) -> float:
    return next((scale for scale in _FULL_SCALES if highest <= scale), np.inf)


def _without_fill_value(values: np.ndarray) -> np.ndarray:
    """Maps mark missing data with one negative number far below the rest, such as -9999."""
    lowest = values.min(initial=0)
    rest = values[values > lowest]
    return (
        rest if lowest < 0 and rest.size and rest.min() - lowest > 2 * np.ptp(rest) > 0 else values
    )


def with_plain_channels(image: Image.Image) -> Image.Image:
    """Expand palettes, single bits and colour keys, which cannot be averaged as they are."""
    if image.has_transparency_data:
        return image.convert("LA" if image.mode in ("1", "L", "LA") else "RGBA")
    if image.mode in ("L", "RGB", "CMYK"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Apply the ICC profile. What is transparent becomes white, or black if the rest is white."""
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    if alpha:
        image = image.convert(image.mode[:-1])
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) else None
    if transform:
        image = transform.apply(image)
    elif image.mode != "RGB":  # Converting to its own mode would copy it.
        image = image.convert("RGB")
    if alpha:
        visible = ImageStat.Stat(image.convert("L"), alpha)
        ground = "black" if visible.count[0] and visible.mean[0] > _LIGHT else "white"
        image = Image.composite(image, Image.new("RGB", image.size, ground), alpha)
    return image


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged or does not fit the pixels, which viewers ignore too."""
    with suppress(ImageCms.PyCMSError, OSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        shareable = ImageCms.Flags.NOCACHE  # The one-pixel cache is not safe across threads.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=shareable
        )
    return None

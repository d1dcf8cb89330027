"""One picture, saved in the many ways that people save pictures."""

import io
import struct

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from PIL import Image, ImageCms, ImageDraw, ImageFilter

pillow_heif.register_heif_opener()


def scene():
    """Unlike itself under any flip, turn or swap of channels."""
    image = Image.new("RGB", (96, 64), (70, 130, 200))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 42, 96, 64), (40, 120, 50))
    draw.ellipse((6, 4, 34, 30), (250, 230, 90))
    draw.rectangle((60, 20, 90, 56), (170, 40, 30))
    return image.filter(ImageFilter.GaussianBlur(1.5))


def saved(image, format, **settings):
    file = io.BytesIO()
    image.copy().save(file, format, **settings)
    return file.getvalue()


def tiff(samples, **settings):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **settings)
    return file.getvalue()


def swapped_profile():
    """sRGB with its red and blue primaries exchanged."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    struct.pack_into("4s", profile, red, b"bXYZ")
    struct.pack_into("4s", profile, blue, b"rXYZ")
    return bytes(profile)


def colour_forms():
    image, other = scene(), Image.new("RGB", scene().size, "magenta")
    deep, swapped = np.asarray(image, np.uint16), Image.merge("RGB", image.split()[::-1])
    opaque = np.dstack([deep, np.full_like(deep[..., 0], 255)])
    formats = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "GIF", "BMP", "PPM", "JPEG2000", "HEIF")
    frames = ("MPO", "GIF", "TIFF", "WEBP", "PNG")
    return (
        {format: saved(image, format, quality=95) for format in formats}
        | {
            f"{f} frames": saved(image, f, save_all=True, append_images=[other.copy()])
            for f in frames
        }
        | {
            "progressive": saved(image, "JPEG", progressive=True),
            "JPEG padded": saved(image, "JPEG") + bytes(500),
            "CMYK JPEG": saved(image.convert("CMYK"), "JPEG"),
            "CMYK TIFF": saved(image.convert("CMYK"), "TIFF"),
            "Lab TIFF": saved(image.convert("LAB"), "TIFF"),
            "LZW TIFF": saved(image, "TIFF", compression="tiff_lzw"),
            "JPEG TIFF": saved(image, "TIFF", compression="jpeg"),
            "palette": saved(image.quantize(), "PNG"),
            "opaque alpha": saved(image.convert("RGBA"), "PNG"),
            "profile PNG": saved(swapped, "PNG", icc_profile=swapped_profile()),
            "profile JPEG": saved(swapped, "JPEG", icc_profile=swapped_profile()),
            "profile palette": saved(swapped.quantize(), "PNG", icc_profile=swapped_profile()),
            "profile 16-bit": tiff(deep[..., ::-1] * 257, iccprofile=swapped_profile()),
            "damaged profile": saved(image, "JPEG", icc_profile=b"nonsense"),
            "damaged EXIF": saved(image, "JPEG", exif=b"Exif\0\0nonsense"),
            "16-bit PNG": imagecodecs.png_encode(deep * 257),
            "12-bit PNG": imagecodecs.png_encode(deep * 16),
            "16-bit alpha PNG": imagecodecs.png_encode(opaque * 257),
            "16-bit TIFF": tiff(deep * 257, compression="lzw"),
            "12-bit TIFF": tiff(deep * 16, bigtiff=True),
            "12-bit PPM": b"P6 96 64 65535\n" + (deep * 16).astype(">u2").tobytes(),
            "12-bit JPEG 2000": imagecodecs.jpeg2k_encode(deep * 16),
            "planar TIFF": tiff(
                np.moveaxis(deep, 2, 0) * 257, photometric="rgb", planarconfig="separate"
            ),
            "big-endian BigTIFF": tiff(np.asarray(image), bigtiff=True, byteorder=">"),
            "JPEG 2000 TIFF": tiff(np.asarray(image), compression="jpeg2000"),
            "extra band": tiff(
                np.dstack([image, image])[..., :4], photometric="rgb", extrasamples=[0]
            ),
            "nearly opaque": imagecodecs.png_encode(
                opaque * 257 - np.uint16(np.arange(96)[:, None] * [0, 0, 0, 5])
            ),
            "float TIFF": tiff(np.float32(deep / 255), photometric="rgb"),
            "five channels": tiff(
                np.dstack([deep, deep[..., :2]]) * 16,
                photometric="minisblack",
                planarconfig="contig",
            ),
        }
    )


def grey_forms():
    grey = scene().convert("L")
    deep = np.asarray(grey, np.uint16)
    holed, hot = np.float32(deep / 255), deep * 16
    holed[0, :3], hot[0, 0] = (np.nan, np.inf, -np.inf), 65535
    return {
        "grey JPEG": saved(grey, "JPEG"),
        "grey and alpha": saved(grey.convert("LA"), "PNG"),
        "grey 16-bit PNG": saved(Image.fromarray(deep * 257), "PNG"),
        "grey 12-bit PNG": saved(Image.fromarray(deep * 16), "PNG"),
        "grey 16-bit PGM": saved(Image.fromarray(deep * 257), "PPM"),
        "grey 16-bit JPEG 2000": saved(Image.fromarray(deep * 257), "JPEG2000"),
        "grey big-endian": tiff(deep * 257, byteorder=">"),
        "grey white is zero": tiff(65535 - deep * 257, photometric="miniswhite"),
        "grey hot pixel": tiff(hot),
        "grey stack": tiff(np.stack([deep * 16] + [deep * 0] * 4)),
        "grey fill value": tiff(
            np.where(np.arange(64)[:, None] + np.arange(96) < 6, -9999, deep / 255)
        ),
        "grey int32": tiff(deep.astype(np.int32)),
        "grey float64": tiff(deep / 255),
        "grey float to 255": tiff(np.float32(deep)),
        "grey float with holes": tiff(holed),
    }

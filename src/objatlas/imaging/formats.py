"""Which files are pictures."""

import re

HEIC_INSTALL_LINE = "pip install pillow-heif"

# Pillow's names. Its other plug-ins stay out: some guess, and one runs Ghostscript.
DECODERS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "GIF", "BMP", "PPM", "JPEG2000")

PICTURE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .apng .tif .tiff .webp .avif .gif .bmp .ppm .pgm .pbm .pnm "
    ".pfm .jp2 .j2k .jpx .jpf .heic .heif .hif".split()
)
# Pictures that cannot be read are still reported, so that nobody takes them for included.
# Camera raw files look like TIFFs, of which a decoder would return only a tiny preview.
UNSUPPORTED_SUFFIXES = frozenset(
    ".arw .cr2 .cr3 .dng .nef .nrw .orf .pef .raf .rw2 .srw .jxl .psd .svg .exr .tga .dcm "
    ".fits .czi .nd2".split()
)

HEADER_BYTES = 32
TIFF_SIGNATURE = re.compile(rb"II[*+]\0|MM\0[*+]")
HEIC_SIGNATURE = re.compile(rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", re.DOTALL)
_SIGNATURES = (
    TIFF_SIGNATURE,
    HEIC_SIGNATURE,
    re.compile(
        rb"\xff\xd8\xff|\x89PNG\r\n|GIF8[79]a|RIFF....WEBP|....ftypavi[fs]|BM....\0\0\0\0"
        rb"|P[1-6fF]\s+(#|\d+\s+\d)|\0\0\0\x0cjP  |\xff\x4f\xff\x51",
        re.DOTALL,
    ),
)


def looks_like_picture(header: bytes) -> bool:
    """For files whose name does not say."""
    return any(signature.match(header) for signature in _SIGNATURES)

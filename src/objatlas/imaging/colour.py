"""The L*a*b* colour space, in which equal distances look about equally different."""

import cv2
import numpy as np

from objatlas.core.types import Floats, Pixels


def to_lab(pixels: Pixels) -> Floats:
    """From (h, w, 3) sRGB to float32 under D65: L* from 0 to 100, a* and b* within ±110.

    OpenCV interpolates in a table, which is right to half a unit. Its 8-bit form rounds as well.
    """
    return cv2.cvtColor(np.multiply(pixels, 1 / 255, dtype=np.float32), cv2.COLOR_RGB2LAB)

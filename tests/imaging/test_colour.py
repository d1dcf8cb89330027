import numpy as np
from skimage.color import rgb2lab

from objatlas.imaging.colour import to_lab


def test_lab_agrees_with_scikit_image_over_the_whole_cube():
    chart = np.mgrid[0:256:5, 0:256:5, 0:256:5].reshape(3, 52, -1).T.astype(np.uint8)
    lab = to_lab(chart)
    assert lab.dtype == np.float32
    assert np.abs(lab - rgb2lab(chart)).max() < 0.5

import numpy as np
import pytest
from PIL import Image, ImageFilter

from objatlas.imaging.mask_files import read_mask

TRUE = np.pad(np.ones((120, 160), bool), 40)
IDS = (TRUE * (1 + np.arange(240) % 40)).astype(np.uint8)
WHITE = Image.fromarray(TRUE).convert("L")


def palette():
    image = Image.fromarray(TRUE.astype(np.uint8)).convert("P")
    image.putpalette([0, 0, 0, 64, 0, 0])
    return image


FORMS = {
    "bits.png": Image.fromarray(TRUE),
    "ids.png": Image.fromarray(IDS),
    "deep.png": Image.fromarray(IDS.astype(np.uint16)),
    "palette.png": palette(),
    "clear.png": Image.merge("LA", (Image.new("L", WHITE.size), WHITE)),
    "soft.png": WHITE.filter(ImageFilter.GaussianBlur(2)),
    "lossy.jpg": WHITE,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_mask(tmp_path, name):
    FORMS[name].save(tmp_path / name)
    assert (read_mask(tmp_path / name) != TRUE).mean() < 0.001

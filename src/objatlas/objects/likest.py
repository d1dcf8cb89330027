"""The region of a picture that looks most like a given thing."""

from PIL import Image

from objatlas.core.types import Floats, Mask, Pixels, Survey
from objatlas.objects.outline import Tracer
from objatlas.objects.proposals import propose

_LIKENESS_WEIGHT = 30  # against wholeness, which keeps the choice from a part of the thing


def likest_region(survey: Survey, pixels: Pixels, vector: Floats) -> Mask | None:
    """None if nothing in the picture stands out. `vector` is the encoder's, for the thing."""
    proposals = propose(survey, pixels, len(survey.patches))[1]
    if not len(proposals.looks):
        return None
    best = (proposals.wholeness + _LIKENESS_WEIGHT * (proposals.looks @ vector)).argmax()
    return Tracer(Image.fromarray(pixels), survey.grid).trace(proposals.membership(int(best)))[0]

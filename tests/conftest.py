import os
import sys
from functools import partial

import pytest
import torch
from hypothesis import settings
from makers import save_random_model, write_pictures

import objatlas
from objatlas.core.options import DEFAULT_MODEL
from objatlas.features.weights import locate_model

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")

if not torch.cuda.is_available():  # Triton reads this once, and transformers may import it.
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A tiny DINOv2 with random weights."""
    folder = tmp_path_factory.mktemp("model")
    save_random_model(folder)
    return folder


@pytest.fixture(scope="session")
def default_model():
    try:
        return locate_model(DEFAULT_MODEL)
    except objatlas.ObjatlasError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def many_means(monkeypatch):
    """Sets how many rows count as very many, so that a quick test takes their path."""
    import objatlas.pipeline.group  # noqa: F401 (and with it, every module that asks)

    def lower(rows):
        for name, module in list(sys.modules.items()):
            if name.startswith("objatlas.") and "MANY_ROWS" in vars(module):
                monkeypatch.setattr(module, "MANY_ROWS", rows)

    return lower


@pytest.fixture
def source(tmp_path):
    return write_pictures(tmp_path / "photos")


@pytest.fixture
def discover(model, tmp_path):
    return partial(
        objatlas.discover, out=tmp_path / "out.atlas", model=model, size=56, progress=False
    )

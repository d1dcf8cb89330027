"""Arguments that several of a project's methods take."""

import os
from pathlib import Path
from typing import TextIO

from objatlas.core.paths import PathLike, user_path


def model_name(model: PathLike | None) -> str | None:
    return None if model is None else os.fspath(model)


def destination(to: PathLike | TextIO | None) -> Path | TextIO | None:
    return user_path(to) if isinstance(to, str | os.PathLike) else to

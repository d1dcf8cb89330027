"""Paths as users give them, and as disks compare them."""

import os
import unicodedata
from pathlib import Path

PathLike = str | os.PathLike[str]


def user_path(path: PathLike) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on a file named ~x)


def folded(name: PathLike) -> str:
    """Equal for names that some disk takes for one, by ignoring case or how accents are composed.

    Where capitals are compared, a dotless i is an i, which `casefold` alone would miss.
    """
    return unicodedata.normalize("NFKD", os.fspath(name)).upper().casefold()

"""Recognising a project's paths in the ways that other programs and people write them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from objatlas.store.records import printable


def _parts(path: str) -> tuple[str, ...]:
    # macOS stores accents apart from their letters; Windows writes backslashes.
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", path))
    return tuple(part.strip() for part in parts if part.strip() not in ("", "."))


def shared_folders(path: str, name: str) -> tuple[int, bool]:
    """On how many folders above the file the two agree, and whether they differ above those."""
    pairs = list(zip(*(_parts(text.casefold())[-2::-1] for text in (path, name)), strict=False))
    agreeing = next((n for n, (a, b) in enumerate(pairs) if a != b), len(pairs))
    return agreeing, agreeing < len(pairs)


class PathIndex:
    def __init__(self, paths: Iterable[str]) -> None:
        self._exact = {printable(path): path for path in paths}
        self._whole: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        self._endings: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for text, path in self._exact.items():
            parts = _parts(text)
            self._whole[parts].append(path)
            folded = tuple(part.casefold() for part in parts) or ("",)
            for last in {folded[-1], PurePosixPath(folded[-1]).stem}:
                for start in range(len(parts)):
                    self._endings[(*folded[start:-1], last)].append(path)

    def matches(self, text: str) -> list[str]:
        """The paths that the text may mean, by the closest kind of match that there is.

        It may have more folders in front, or fewer, and may lack its extension or letter case.
        """
        if text in self._exact:
            return [self._exact[text]]
        parts = _parts(re.sub(r"^(\d+)\.0+$", r"\1", text))  # a row number saved as a float
        if found := self._whole.get(parts) or self._endings.get(tuple(p.casefold() for p in parts)):
            return found
        return next(
            (self._whole[parts[i:]] for i in range(len(parts)) if parts[i:] in self._whole), []
        )

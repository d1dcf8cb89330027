"""Recognising a project's paths in the ways that other programs and people write them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePosixPath

from objatlas.store.records import printable

Parts = tuple[str, ...]


def _parts(path: str) -> Parts:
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

    @cached_property
    def _whole(self) -> dict[Parts, list[str]]:
        """Like `_endings`, it is needed only once a text is not exact."""
        whole: defaultdict[Parts, list[str]] = defaultdict(list)
        for text, path in self._exact.items():
            whole[_parts(text)].append(path)
        return whole

    @cached_property
    def _endings(self) -> dict[Parts, list[str]]:
        endings: defaultdict[Parts, list[str]] = defaultdict(list)
        for text, path in self._exact.items():
            folded = tuple(part.casefold() for part in _parts(text))
            for last in {folded[-1], PurePosixPath(folded[-1]).stem} if folded else ():
                for start in range(len(folded)):
                    endings[(*folded[start:-1], last)].append(path)
        return endings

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

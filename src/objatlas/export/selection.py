"""What goes into a training set, on which side of the split, and what is left out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np

from objatlas.core.errors import ObjatlasError
from objatlas.core.options import Exporting
from objatlas.export.names import distinct_names, safe_name
from objatlas.export.split import validation_rows
from objatlas.pipeline.items import Member, Object
from objatlas.pipeline.stored import Stored
from objatlas.store.ledger import CONFIRMED
from objatlas.store.records import counted, printable
from objatlas.store.table import Table

SPLITS = TRAIN, VAL = "train", "val"


class Selection:
    """With `whole_scenes`, a picture goes in with all of its objects or not at all.

    A detector would learn any other object in it as background.
    """

    def __init__(self, stored: Stored, options: Exporting, whole_scenes: bool) -> None:
        self.stored, self.options, result = stored, options, stored.result
        self.file_noun = "picture" if result.has_pictures else "row"
        self.noun = "object" if result.object_source else self.file_noun
        self.left_out: Counter[tuple[str, str]] = Counter()  # by noun and reason
        self.notes: list[str] = []
        self.table = table = self._filtered(whole_scenes)
        if not len(table):
            remedy = "confirm more, or filter less" if result.members else "discover more pictures"
            raise ObjatlasError(
                f"nothing is left to export ({'; '.join(self.omissions())}): {remedy}"
            )
        # Whether each row of the table is for validation.
        self.held_out = validation_rows(result, table, options.validation, options.seed)
        # The exported categories' names and ids, in the order of their class numbers.
        self.categories = {
            result.ledger.name(id): id for id in np.unique(table["category"]).tolist()
        }

    def _filtered(self, whole_scenes: bool) -> Table:
        result, least = self.stored.result, self.options.min_confidence
        items, table = result.item_table, result.table
        bare = items[items["reason"].astype(bool) | (items["status"] == "skipped")]
        for status, reason in zip(bare["status"], bare["reason"], strict=True):
            self.left_out[self.file_noun, "unreadable" if status == "skipped" else reason] += 1
        failing, why = table["state"] < CONFIRMED, "not confirmed"
        if not self.options.confirmed_only:
            failing, why = failing & (table["confidence"] < least), f"confidence under {least:g}"
        if not failing.any():
            return table
        self.left_out[self.noun, why] = int(failing.sum())
        if whole_scenes and (partly := {*table["path"][failing]} & {*table["path"][~failing]}):
            why = "only some objects pass, and the others would train as background"
            self.left_out["picture", why] = len(partly)
            failing |= [path in partly for path in table["path"]]
        return table[~failing]

    @cached_property
    def members(self) -> Sequence[Member]:
        return self.stored.result.members_in(self.table)

    def omissions(self) -> list[str]:
        return [f"{counted(n, noun)}: {why}" for (noun, why), n in self.left_out.items()]

    @cached_property
    def _held_out_paths(self) -> set[str]:
        return set(self.table["path"][self.held_out])

    def split_of(self, path: str) -> str:
        return VAL if path in self._held_out_paths else TRAIN

    @cached_property
    def unvalidated(self) -> list[str]:
        """The categories that could not be given a member for validation."""
        present = set(self.table["name"][self.held_out])
        return [name for name in self.categories if self.options.validation and name not in present]

    @cached_property
    def stems(self) -> dict[str, str]:
        """For each picture, a file name without a suffix that no other picture has."""

        def flat(path: str) -> str:
            bare = printable(path).removesuffix(PurePosixPath(printable(path)).suffix)
            return safe_name(bare.replace(".", "_"))

        return distinct_names(self.table["path"], flat)


def by_picture(members: Iterable[Member]) -> dict[str, list[Member]]:
    pictures: dict[str, list[Member]] = {}
    for member in members:
        pictures.setdefault(member.path, []).append(member)
    return pictures


def objects_among(members: Iterable[Member]) -> list[Object]:
    return [member for member in members if isinstance(member, Object)]

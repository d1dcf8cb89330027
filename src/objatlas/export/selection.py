"""What goes into a training set, on which side of the split, and what is left out."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import PurePosixPath

from objatlas.core.errors import ObjatlasError
from objatlas.core.options import Exporting
from objatlas.export.names import distinct_names, safe_name
from objatlas.export.split import validation_paths
from objatlas.pipeline.listing import Member, Object
from objatlas.pipeline.stored import Stored
from objatlas.store.records import counted, printable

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
        self.members = self._filtered(whole_scenes)
        if not self.members:
            remedy = "confirm more, or filter less" if result.members else "discover more pictures"
            raise ObjatlasError(
                f"nothing is left to export ({'; '.join(self.omissions())}): {remedy}"
            )
        self._held_out = validation_paths(result, self.members, options.validation, options.seed)
        ordered = sorted(self.members, key=lambda member: member.category or 0)
        # The exported categories' names and ids, in the order of their class numbers.
        self.categories = {member.name or "": member.category for member in ordered}

    def _filtered(self, whole_scenes: bool) -> list[Member]:
        result, kept, incomplete = self.stored.result, [], set()
        for item in result.items:
            if item.category is None:
                why = "unreadable" if item.status == "skipped" else item.reason
                self.left_out[self.file_noun, why] += 1
        for member in result.members:
            if objection := self._objection(member):
                self.left_out[self.noun, objection] += 1
                incomplete.add(member.path)
            else:
                kept.append(member)
        if whole_scenes and (partly := {member.path for member in kept} & incomplete):
            why = "only some objects pass, and the others would train as background"
            self.left_out["picture", why] = len(partly)
            return [member for member in kept if member.path not in partly]
        return kept

    def _objection(self, member: Member) -> str | None:
        if member.label_source == "human":
            return None
        if self.options.confirmed_only:
            return "not confirmed"
        least = self.options.min_confidence
        return f"confidence under {least:g}" if (member.confidence or 0) < least else None

    def omissions(self) -> list[str]:
        return [f"{counted(n, noun)}: {why}" for (noun, why), n in self.left_out.items()]

    def split_of(self, path: str) -> str:
        return VAL if path in self._held_out else TRAIN

    def in_split(self, split: str) -> list[Member]:
        return [member for member in self.members if self.split_of(member.path) == split]

    @cached_property
    def unvalidated(self) -> list[str]:
        """The categories that could not be given a member for validation."""
        present = {member.name for member in self.in_split(VAL)}
        return [name for name in self.categories if self.options.validation and name not in present]

    @cached_property
    def stems(self) -> dict[str, str]:
        """For each picture, a file name without a suffix that no other picture has."""

        def flat(path: str) -> str:
            bare = printable(path).removesuffix(PurePosixPath(printable(path)).suffix)
            return safe_name(bare.replace(".", "_"))

        return distinct_names((member.path for member in self.members), flat)


def by_picture(members: Iterable[Member]) -> dict[str, list[Member]]:
    pictures: dict[str, list[Member]] = {}
    for member in members:
        pictures.setdefault(member.path, []).append(member)
    return pictures


def objects_among(members: Iterable[Member]) -> list[Object]:
    return [member for member in members if isinstance(member, Object)]

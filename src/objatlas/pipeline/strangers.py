"""Describing pictures as a project would, without storing anything."""

from contextlib import closing
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from objatlas.core.options import Running
from objatlas.core.types import Floats, Pixels
from objatlas.features.codebook import PICTURES_AT_ONCE
from objatlas.pipeline.cuts import Chooser, given_cuts
from objatlas.pipeline.cutting import Cut, Job, cut_out
from objatlas.pipeline.encode import PictureEncoder
from objatlas.pipeline.findings import examined_of, sightings_of, skipping, uncut
from objatlas.pipeline.marks import Marks
from objatlas.pipeline.scan import Found
from objatlas.pipeline.stored import Stored
from objatlas.store.records import Content, Encoded, Entry, Findings

if TYPE_CHECKING:
    from objatlas.pipeline.parts import PartChooser


class Described(NamedTuple):
    entries: list[Entry]
    vectors: dict[Content, Floats]  # of the pictures, or the objects, that the project lacks
    findings: dict[Content, Findings]
    notes: list[str]


class Strangers:
    def __init__(self, stored: Stored, running: Running) -> None:
        self._stored, self._result = stored, stored.result
        self.encoder = PictureEncoder.of_project(stored.result.settings, stored.model, running)

    @cached_property
    def _chooser(self) -> "Chooser | PartChooser":
        return self._stored.parts or Chooser(self._stored.pictures, self._result.contents.values())

    @cached_property
    def _held(self) -> set[Content]:
        return set(self._result.contents.values())

    def describe(
        self,
        source: Path,
        files: list[Found],
        marks: Marks | None = None,
        min_score: float | None = None,
    ) -> Described:
        entries = {file.path: Entry(file.path, None, file.reason) for file in files}
        paths = [file.path for file in files if not file.reason]
        vectors: dict[Content, Floats] = {}
        cuts: dict[Content, list[Cut]] = {}
        sizes: dict[Content, tuple[int, int]] = {}
        with closing(self.encoder.outcomes(source, paths, () if marks else self._held)) as outcomes:
            # Regions are large, so only a few pictures' are held at a time.
            while some := list(islice(outcomes, PICTURES_AT_ONCE)):
                entries |= {entry.path: entry for entry, _ in some}
                new = [encoded for _, encoded in some if encoded]
                sizes |= {one.content: (one.width, one.height) for one in new}
                if self._result.object_source in ("found", "parts"):
                    for content, *_, columns in new:
                        cuts[content] = self._chooser.cuts(content, columns, sizes[content])
                elif new and not marks:
                    vectors.update(
                        zip([one.content for one in new], self.vectors(new), strict=True)
                    )
        listed = list(entries.values())
        notes: list[str] = []
        if marks:
            cuts, notes = given_cuts(marks, listed, sizes, min_score)
        if self._result.object_source:
            return self._objects(source, listed, sizes, cuts, marks)._replace(notes=notes)
        return Described(listed, vectors, {}, notes)

    def vectors(self, pictures: list[Encoded]) -> list[Floats]:
        """Of whole pictures, in the space in which the project groups them."""
        if histograms := self._stored.histograms:
            return list(histograms.vectors_of(pictures, self.encoder.options))
        return [picture.vector for picture in pictures]

    def _objects(
        self,
        source: Path,
        entries: list[Entry],
        sizes: dict[Content, tuple[int, int]],
        cuts: dict[Content, list[Cut]],
        marks: Marks | None,
    ) -> Described:
        firsts = {entry.content: entry for entry in reversed(entries) if entry.content}
        jobs = [Job(firsts[c], sizes[c], uncut(c, some, ())) for c, some in cuts.items() if some]
        vectors: dict[Content, Floats] = {}
        masks: dict[Content, Pixels] = {}
        reasons: dict[str, str] = {}
        for entry, made in cut_out(source, jobs, self.encoder):
            reasons |= {} if entry.content else {entry.path: entry.reason}
            vectors |= {one.content: one.vector for one in made}
            masks |= {one.content: one.regions["mask"] for one in made if one.regions}
        findings, examined = dict(self._result.findings), examined_of(entries, marks)
        for content, some in cuts.items():
            original = findings[content].original if content in self._held else content
            seen = sightings_of(content, sizes[content], some, vectors, masks.__getitem__)
            findings[content] = Findings(original, seen, content in examined)
        for key in self._result.keys:
            vectors.pop(key, None)
        return Described(skipping(entries, reasons), vectors, findings, [])

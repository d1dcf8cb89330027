"""How one run of discover decides what to cut out of its pictures."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from objatlas.core.options import Options
from objatlas.core.threads import serial_algebra
from objatlas.core.types import Box
from objatlas.pipeline.cuts import chooser_for, chosen_cuts, examples_among, given_cuts
from objatlas.pipeline.cutting import Cut
from objatlas.pipeline.marks import Marks
from objatlas.pipeline.progress import progress_bar
from objatlas.store.catalogue import Catalogue
from objatlas.store.records import Content, Entry
from objatlas.store.shards import Shards

if TYPE_CHECKING:
    from objatlas.pipeline.cluster import Cluster


@dataclass
class RunChooser:
    """By the user's boxes, by constellations, or else by the collection's own judgement."""

    pictures: Shards
    options: Options
    marks: Marks | None
    constellations: bytes | None
    _pinned: Mapping[Content, Box] = field(default_factory=dict, init=False)

    def learn_constellations(self, entries: list[Entry], catalogue: Catalogue) -> None:
        """Boxes that people have edited stay where they are."""
        from objatlas.pipeline.parts import edited_boxes, learn_constellations

        contents = [entry.content for entry in entries if entry.content]
        self._pinned = edited_boxes(catalogue)
        self.constellations = learn_constellations(self.pictures, contents, self.options)

    def cuts(
        self,
        entries: list[Entry],
        sizes: Mapping[Content, tuple[int, int]],
        undecided: list[Content],
        cluster: "Cluster | None",
    ) -> tuple[dict[Content, list[Cut]], list[str]]:
        """Those of the undecided pictures, or with given boxes of all; and notes for the user."""
        if self.marks:
            return given_cuts(self.marks, entries, sizes, self.options.min_score)
        cuts: dict[Content, list[Cut]] = {}
        if not undecided:
            return cuts, []
        pictures, learnt, shown = self.pictures, self.constellations, self.options.progress
        with serial_algebra(), progress_bar("Choosing objects", len(undecided), shown) as advance:
            examples = [] if learnt else examples_among(sizes)
            for content, some in (
                cluster.choose(pictures, undecided, examples, learnt)
                if cluster
                else chosen_cuts(chooser_for(pictures, examples, learnt), pictures, undecided)
            ):
                box = self._pinned.get(content)
                cuts[content] = [cut._replace(box=box) for cut in some] if box else some
                advance()
        return cuts, []

"""Deciding what to cut out of each picture: the collection's choice, or the user's boxes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING

from objatlas.core.types import Floats
from objatlas.pipeline.cutting import Cut
from objatlas.pipeline.marks import Marks
from objatlas.store.records import Columns, Content, Entry, printable
from objatlas.store.shards import ShardReader

if TYPE_CHECKING:
    from objatlas.pipeline.parts import PartChooser


class Chooser:
    """Judges proposals by a sample of the collection, which depends on content alone."""

    def __init__(self, pictures: ShardReader, contents: Iterable[Content]) -> None:
        from objatlas.objects.choice import Examples
        from objatlas.objects.proposals import Proposals

        sample = examples_among(contents)
        self.columns = [field.name for field in fields(Proposals)]
        self._places = {content: place for place, content in enumerate(sample)}
        stored = (Proposals(**pictures.regions(content, *self.columns)) for content in sample)
        self._examples = Examples.fit(_halves(pictures.vectors(sample)), stored)

    def cuts(self, content: Content, columns: Columns, size: tuple[int, int]) -> list[Cut]:
        from objatlas.objects.choice import choose
        from objatlas.objects.proposals import Proposals

        proposals = Proposals(**columns)
        numbers, scores = choose(
            proposals, self._examples.merits(proposals, self._places.get(content))
        )
        return [
            Cut(score, membership=proposals.membership(number))
            for number, score in zip(numbers, scores.tolist(), strict=True)
        ]


def examples_among(contents: Iterable[Content]) -> list[Content]:
    from objatlas.objects.choice import MOST_EXAMPLES

    return sorted(set(contents))[:MOST_EXAMPLES]


def chooser_for(
    pictures: ShardReader, contents: Iterable[Content], constellations: bytes | None
) -> "Chooser | PartChooser":
    if not constellations:
        return Chooser(pictures, contents)
    from objatlas.pipeline.parts import PartChooser

    return PartChooser(constellations)


def chosen_cuts(
    chooser: "Chooser | PartChooser", pictures: ShardReader, contents: Sequence[Content]
) -> Iterator[tuple[Content, list[Cut]]]:
    for content, (width, height) in zip(contents, pictures.sizes(contents).tolist(), strict=True):
        columns = pictures.regions(content, *chooser.columns)
        yield content, chooser.cuts(content, columns, (width, height))


def _halves(vectors: Floats) -> Floats:
    """(n, 2, d) unit vectors, from the pairs of them that are stored as one."""
    return 2**0.5 * vectors.reshape(len(vectors), 2, -1)


def given_cuts(
    marks: Marks,
    entries: Sequence[Entry],
    sizes: Mapping[Content, tuple[int, int]],
    least: float | None,
) -> tuple[dict[Content, list[Cut]], list[str]]:
    """The cuts by content, and notes on what is left out."""
    least = marks.file.usual_threshold if least is None else least
    cuts: dict[Content, list[Cut]] = {entry.content: [] for entry in entries if entry.content}
    left_out: defaultdict[str, list[str]] = defaultdict(list)
    for path, content in ((entry.path, entry.content) for entry in entries if entry.content):
        if path not in marks.by_path:
            left_out[f"pictures that {marks.file.path.name} has nothing on"].append(path)
            continue
        inside = sorted(marks.on(path, *sizes[content]), key=lambda mark: -mark.score)
        single = [mark for mark in inside if not mark.crowd]
        sure = [mark for mark in single if mark.score >= least]
        boxes = {mark.box: mark.score for mark in reversed(sure)}
        for why, count in {
            "with no area inside their picture": len(marks.by_path[path].marks) - len(inside),
            "round crowds": len(inside) - len(single),
            f"that score under {least:g} (--min-score)": len(single) - len(sure),
            "given twice": len(sure) - len(boxes),
        }.items():
            left_out[f"left out, boxes {why}"] += [path] * count
        cut_short = "boxes cut to their picture (is each x, y, width and height?)"
        left_out[cut_short] += [path] * marks.overrunning(path, *sizes[content])
        in_order = dict.fromkeys(mark.box for mark in sure)
        cuts[content] += [Cut(boxes[box], box, path=path) for box in in_order]
    notes = [
        f"{what}: {len(paths)}, first {printable(paths[0])!r}"
        for what, paths in left_out.items()
        if paths
    ]
    return cuts, marks.stray_notes() + notes

"""The pictures that a run leaves in the project: the map, and the contact sheets."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PIL import Image

from objatlas.core.threads import thread_pool
from objatlas.figures.boxes import draw_boxes
from objatlas.figures.mosaic import Cell, draw_mosaic
from objatlas.figures.sheet import COLUMNS, draw_sheet
from objatlas.imaging.reader import decoder_settings, unpack_thumbnail
from objatlas.pipeline.items import Member, Object
from objatlas.pipeline.listing import UNSURE_SCORE_BELOW
from objatlas.pipeline.result import Category, Result
from objatlas.pipeline.stored import Stored
from objatlas.store.catalogue import Catalogue
from objatlas.store.files import PARTIAL_SUFFIX, written_whole
from objatlas.store.folder import writing
from objatlas.store.ledger import automatic_name
from objatlas.store.records import counted, one_line
from objatlas.store.shards import Shards

MAP_NAME = "map.jpg"
SHEETS_NAME = "sheets"
_OUTLIERS_NAME, _BOXES_NAME = "outliers.jpg", "boxes.jpg"
_DRAWN_AT_ONCE = 2  # More would only wait for the GIL.
Thing = TypeVar("Thing")
_DRAWN = (
    MAP_NAME,
    f"{SHEETS_NAME}/{_OUTLIERS_NAME}",
    f"{SHEETS_NAME}/{_BOXES_NAME}",
    f"{SHEETS_NAME}/category-*.jpg",
    f"**/.*{PARTIAL_SUFFIX}",
)


def redraw(folder: Path) -> Result:
    with writing(folder, 1) as catalogue:
        return draw_pictures(folder, catalogue)


def draw_pictures(
    folder: Path, catalogue: Catalogue, opened: tuple[Shards, Shards] | None = None
) -> Result:
    """Draw them all if the result has changed, else only those that are missing. Returns it.

    `opened` are the shards of the pictures and of the members, if they are checked already.
    """
    result = Result(folder, catalogue)
    sheets = folder / SHEETS_NAME
    if not result.settings["drawn"]:
        for pattern in _DRAWN:
            for stale in folder.glob(pattern):
                stale.unlink()

    stored = Stored(folder, result)
    if opened:
        stored.pictures, stored.members = opened

    def thumbnail(member: Member) -> bytes:
        return stored.thumbnail(result.key(member))

    def sheet(category: int | None, title: str, parts: dict[str, list[Member]]) -> Image.Image:
        shown = {
            name: [unpack_thumbnail(thumbnail(item)) for item in items]
            for name, items in parts.items()
        }
        return draw_sheet(title, category, shown)

    def category_sheet(place: int) -> Image.Image:
        category = result.categories[place]
        noun = "object" if result.object_source else "picture"
        title = f"{one_line(category.name)}: {counted(category.size, noun)}"
        return sheet(category.id, title, _samples(category))

    def mosaic() -> Image.Image:
        cells = {
            place: Cell(item.category or 0, thumbnail(item))
            for place, item in _faces(result).items()
        }
        return draw_mosaic(result.map_shape, cells)

    drawings: dict[Path, Callable[[], Image.Image]] = {folder / MAP_NAME: mosaic}
    if result.has_pictures:
        sheets.mkdir(exist_ok=True)
        for place, id in enumerate(result.sizes()):
            drawings[sheets / f"{automatic_name(id)}.jpg"] = partial(category_sheet, place)
        if outliers := result.outliers():
            title, parts = f"outliers: {len(outliers)}", {"oddest first": outliers[: 4 * COLUMNS]}
            drawings[sheets / _OUTLIERS_NAME] = partial(sheet, None, title, parts)
    if result.object_source:
        drawings[sheets / _BOXES_NAME] = lambda: _boxes_sheet(result, stored.pictures)
    missing = [path for path in drawings if not path.exists()]
    # Drawn boxes are cut from their files, and threads would put back each other's settings.
    with decoder_settings(), thread_pool(_DRAWN_AT_ONCE) as pool:
        list(pool.map(lambda path: _save(drawings[path](), path), missing))
    with catalogue.transaction():
        catalogue.set(drawn=True)
    return result


def _save(picture: Image.Image, path: Path) -> None:
    with written_whole(path) as unfinished:
        picture.save(unfinished, "JPEG", quality=88)


def _faces(result: Result) -> dict[tuple[int, int], Member]:
    """For each occupied cell, the most confident member of its most common category."""
    cells: defaultdict[tuple[int, int], list[Member]] = defaultdict(list)
    for category in result.categories:
        for item in category.members:
            cells[item.map_row or 0, item.map_col or 0].append(item)
    faces = {}
    for place, items in cells.items():
        [(commonest, _)] = Counter(item.category for item in items).most_common(1)
        faces[place] = next(item for item in items if item.category == commonest)
    return faces


def _samples(category: Category) -> dict[str, list[Member]]:
    members = [item for item in category.members if not item.duplicate_of]
    if len(members) <= 4 * COLUMNS:
        return {"most confident first": members}
    return {
        "most confident": members[:COLUMNS],
        "from the rest": _spread(members[COLUMNS:-COLUMNS], 2 * COLUMNS),
        "least confident": members[-COLUMNS:],
    }


def _spread(things: list[Thing], most: int) -> list[Thing]:
    count = min(most, len(things))
    return [things[i * len(things) // count] for i in range(count)]


def _boxes_sheet(result: Result, pictures: Shards) -> Image.Image:
    """A sample of whole pictures of each outcome, with their boxes."""
    objects: dict[str, list[Object]] = {path: [] for path in result.contents}
    for one in result.objects:
        objects[one.path].append(one)
    outcomes: dict[str, list[str]] = {"with objects": [], "with low scores": [], "with none": []}
    sure, doubtful, empty = outcomes.values()
    for path, some in objects.items():
        (empty if not some else doubtful if some[0].score < UNSURE_SCORE_BELOW else sure).append(
            path
        )

    def boxed(path: str) -> Image.Image:
        content = result.contents[path]
        thumbnail, [size] = pictures.thumbnail(content), pictures.sizes([content]).tolist()
        boxes = [(one.box, one.category) for one in objects[path]]
        return draw_boxes(unpack_thumbnail(thumbnail), (size[0], size[1]), boxes)

    parts = {
        f"pictures {outcome}: {len(paths)}": [
            boxed(path) for path in _spread(paths, rows * COLUMNS)
        ]
        for (outcome, paths), rows in zip(outcomes.items(), (4, 2, 2), strict=True)
        if paths
    }
    return draw_sheet(f"objects: {len(result.objects)}", None, parts)

"""A folder per split and category: ImageFolder's layout, and YOLO's for classification."""

from pathlib import Path

from objatlas.core.errors import ObjatlasError
from objatlas.export.copying import Original, working_on_originals
from objatlas.export.documents import write_contents
from objatlas.export.names import distinct_names
from objatlas.export.selection import Selection, by_picture, objects_among
from objatlas.pipeline.items import Member

UNSPLIT = "unsplit"


def write_folders(selection: Selection, folder: Path) -> None:
    """Loaders number the classes by the folders that they see, and some refuse an empty one.

    So a category that cannot be in both splits is in neither.
    """
    names, apart = distinct_names(selection.categories), set(selection.unvalidated)
    if len(apart) == len(names):
        raise ObjatlasError(
            "no category has enough distinct pictures for both training and validation: use "
            "--validation 0"
        )
    pictures = by_picture(selection.members)

    def place(member: Member) -> Path:
        split = UNSPLIT if member.name in apart else selection.split_of(member.path)
        return folder / split / names[member.name or ""]

    def write(original: Original) -> list[Path]:
        members, stem = pictures[original.path], selection.stems[original.path]
        if objects := objects_among(members):
            return original.crop({place(one) / f"{stem}_{one.number}": one.box for one in objects})
        return [original.copy(place(members[0]) / stem)]

    with working_on_originals(selection, list(pictures), write) as written:
        sources = {
            file: path for path, files in zip(pictures, written, strict=True) for file in files
        }
    write_contents(folder, selection, sources, sorted(names.items(), key=lambda pair: pair[1]))

"""Writing an export without destroying anything that is not an earlier export."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from objatlas.core.errors import ObjatlasError
from objatlas.store.files import written_whole


@contextmanager
def replacing_export(path: Path, mark: bytes) -> Iterator[Path]:
    """Yields the path to write to. A file that is there must be empty or start with `mark`."""
    refuse_to_overwrite(path, mark)
    if path.exists() and not path.is_file():  # a pipe or a terminal
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path) as partial:
        yield partial


def refuse_to_overwrite(path: Path, mark: bytes) -> None:
    if path.is_dir():
        raise ObjatlasError(f"{path} is a folder: give --to a file name")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(mark)) not in (b"", mark):
                raise ObjatlasError(
                    f"{path} exists and is not an earlier export: use another name, or delete it"
                )

"""The JSON files that go with exported pictures."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from objatlas.export.selection import Selection
from objatlas.store.records import printable

Sources = dict[Path, str]  # each picture written, and the path that it has in the source


@contextmanager
def json_list(path: Path, key: str = "", rest: object = None) -> Iterator[Callable[[object], None]]:
    """Yields a function that writes the next element, so that none is kept in memory.

    The list is the whole file, or else the value of `key` beside what `rest` holds by the end.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="ascii") as file:
        separator = ""

        def add(element: object) -> None:
            nonlocal separator
            file.write(f"{separator}\n{json.dumps(element)}")
            separator = ","

        file.write(f'{{"{key}": [' if key else "[")
        yield add
        file.write(f"\n],\n{json.dumps(rest).removeprefix('{')}\n" if key else "\n]\n")


def write_contents(
    folder: Path, selection: Selection, sources: Sources, labels: Iterable[tuple[str, object]]
) -> None:
    """The way back from the format's labels and file names to the project's."""
    contents: Mapping[str, object] = {
        "categories": [
            {"label": label, "id": selection.categories[name], "name": name}
            for name, label in labels
        ],
        "sources": {
            file.relative_to(folder).as_posix(): printable(path) for file, path in sources.items()
        },
    }
    (folder / "contents.json").write_text(json.dumps(contents, indent=1), encoding="ascii")

"""Starting from labels that the user already has."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from objatlas.core.errors import ObjatlasError, UsageError
from objatlas.pipeline.path_index import PathIndex
from objatlas.pipeline.scan import scan
from objatlas.pipeline.truth_table import classes_by_path, read_claims
from objatlas.pipeline.vectors import is_vector_file, load_array
from objatlas.review.draft import Draft, tidy_name
from objatlas.store.ledger import CONFIRMED, IMPORTED, REJECTED


class Labels:
    """Read before a run, so that a bad file is refused at once."""

    def __init__(self, file: Path, source: Path, column: str | None) -> None:
        if not file.is_file():
            raise ObjatlasError(f"{file} is not a file: give --labels a CSV of paths and classes")
        if is_vector_file(source):
            index = PathIndex(map(str, range(len(np.atleast_1d(load_array(source))))))
        else:
            index = PathIndex(found.path for found in scan(source))
        classes, strays = classes_by_path(read_claims(file, index, column), index, file.name)
        self._file, self._names, self.notes = file, {}, []
        for path, label in classes.items():
            try:
                self._names[path] = tidy_name(label)
            except UsageError as error:
                raise ObjatlasError(f"the label of {path!r} in {file} is wrong: {error}") from None
        if strays:
            first = strays[0].path
            self.notes.append(
                f"rows of {file.name} that match no file: {len(strays)}, first {first!r}"
            )

    def apply(self, draft: Draft) -> str:
        """A picture's label is for its best object. None is taken in twice."""
        board, table = draft.board, draft.table
        left_out: defaultdict[str, list[str]] = defaultdict(list)
        chosen: dict[int, str] = {}
        for path, name in self._names.items():
            rows = (
                board.in_picture(board.result.contents[path])
                if path in board.result.contents
                else []
            )
            if not rows:
                left_out["for files that are skipped or have no object"].append(path)
                continue
            row, picture = (
                max(rows, key=lambda row: table["score"][row]),
                board.result.contents[path],
            )
            mark = picture.hex() + "#" * bool(board.result.object_source)
            if chosen.setdefault(row, name).casefold() != name.casefold():
                left_out["that contradict an identical file's"].append(path)
            elif board.ledger.labels.get(mark) == name:
                continue
            elif table["state"][row] in (CONFIRMED, REJECTED):
                if draft.called(name) != table["category"][row] or not board.live[row]:
                    left_out["that a correction overrules"].append(path)
            else:
                draft.set(np.array([row]), draft.target(name), IMPORTED)
                draft.labels[mark] = name
        self.notes += [
            f"labels {why}: {len(paths)}, first {paths[0]!r}"
            for why, paths in left_out.items()
            if paths
        ]
        count = len(draft.verdicts)
        if count:
            from objatlas.review.guesses import spread_labels

            spread_labels(draft)
        return f"Take {count} labels from {self._file.name}"

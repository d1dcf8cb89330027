"""The methods by which a `Project` gives new pictures their categories."""

import logging
from pathlib import Path
from typing import Any, TextIO

from objatlas.core.options import Predicting, Table
from objatlas.core.paths import PathLike, user_path
from objatlas.export import csv
from objatlas.export.destination import refuse_to_overwrite
from objatlas.pipeline.items import Item, Object
from objatlas.pipeline.listing import Listing
from objatlas.pipeline.stored import Stored
from objatlas.project.arguments import destination, model_name
from objatlas.project.contents import Contents

_log = logging.getLogger("objatlas")


class Predictions(Contents):
    def predict(
        self,
        source: PathLike,
        to: PathLike | TextIO | None = None,
        *,
        model: PathLike | None = None,
        **options: Any,
    ) -> list[Item]:
        """Categories for a new picture, a folder of them or an .npy, without adding them.

        `to` also writes them as CSV. `model` is needed only if its folder has moved. `options` are
        device, workers, max_pixels and progress; and boxes and min_score, if the project had boxes.
        """
        return self._predict("csv", source, to, model, options).items

    def predict_objects(
        self,
        source: PathLike,
        to: PathLike | TextIO | None = None,
        *,
        model: PathLike | None = None,
        **options: Any,
    ) -> list[Object]:
        """Like `predict`, with a row for each object in the new pictures."""
        return self._predict("objects-csv", source, to, model, options).objects

    def _predict(
        self,
        format: Table,
        source: PathLike,
        to: PathLike | TextIO | None,
        model: PathLike | None,
        options: dict[str, Any],
    ) -> Listing:
        from objatlas.pipeline.predict import predict

        mark, target = csv.mark(format, self._result), destination(to)
        if isinstance(target, Path):
            refuse_to_overwrite(target, mark)
        listing, notes = predict(
            Stored(self.path, self._result, model_name(model)),
            user_path(source),
            Predicting(**options),
        )
        for note in notes:
            _log.warning(note)
        if target is not None:
            csv.write_csv(listing, format, target)
        return listing

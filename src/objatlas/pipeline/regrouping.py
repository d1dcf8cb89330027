"""Bringing a project's grouping up to date with its members, keeping what can be kept."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from objatlas.core.options import Categorising, Options, stage_key
from objatlas.core.types import Lattice, Prototypes
from objatlas.pipeline.findings import inherited
from objatlas.pipeline.listing import Listing
from objatlas.pipeline.result import map_settings, stored_map
from objatlas.pipeline.vectors import VECTORS_KEY
from objatlas.store.catalogue import Catalogue
from objatlas.store.ledger import Ledger
from objatlas.store.shards import Shards

if TYPE_CHECKING:
    from objatlas.pipeline.cluster import Cluster


def grouping_key(options: Options) -> str:
    stages = {stage.__name__: stage_key(stage, options) for stage in options.grouping_stages}
    return stage_key(Categorising, options, **stages)


def update_grouping(
    folder: Path,
    catalogue: Catalogue,
    shards: Shards,
    before: Listing,
    now: Listing,
    options: Options,
    keeping: bool,
    cluster: "Cluster | None",
) -> bool:
    """Returns whether an earlier grouping was kept.

    Storing words commits, so it comes before every write that belongs to the new result.
    """
    same = (now.entries, now.findings) == (before.entries, before.findings)
    if keeping and options.recipe != "bof" and now.keys and (same or {*now.keys} == {*before.keys}):
        return True  # Nothing is to be done, so the assignments need not be read.
    settings, contents, former = catalogue.settings(), set(now.keys), set(before.keys)
    earlier = catalogue.assignments().as_dict() if keeping else {}
    if shards.encoding == VECTORS_KEY and contents.isdisjoint(earlier):
        earlier = {}  # The file was replaced, perhaps from another space. Pictures may come back.
    if earlier and now.object_source == "given":
        earlier = inherited(before, now, earlier) | earlier
    histograms, same_space = None, True
    if options.recipe == "bof":
        from objatlas.pipeline.words import Histograms, outgrown

        if same_space := bool(earlier) and not outgrown(settings, contents):
            histograms = Histograms.stored(folder, catalogue, settings, repair=True)
            histograms.words.complete(shards, sorted(contents), options, cluster)
        else:
            histograms = Histograms.learn(
                folder, catalogue, shards, sorted(contents), options, cluster
            )
        shards.damaged += histograms.words.shards.damaged
    if contents and (not earlier or contents != former):
        from objatlas.pipeline.group import group  # Only now is torch worth its import time.

        earlier_map = stored_map(settings) if earlier else None
        if earlier_map and not same_space:  # Its cells still hold, but not its weights.
            earlier_map = Prototypes(earlier_map.centres[:, :0], earlier_map.lattice)
        steps = catalogue.steps()
        grouped_at = settings.get("grouped_at", 0) if earlier else len(steps)
        ledger = Ledger(steps, grouped_at)
        verdicts = Listing(
            now.entries, {}, now.findings, now.object_source, ledger
        ).verdicts_by_key()
        assignments, layout = group(
            contents,
            shards,
            histograms,
            options,
            earlier,
            earlier_map,
            verdicts,
            ledger.first_free,
            former,
        )
        catalogue.replace_assignments(assignments)
        catalogue.set(drawn=False, grouped_at=grouped_at, **map_settings(layout))
        catalogue.set(**histograms.settings() if histograms else {})
    elif not earlier:  # No picture has an object.
        catalogue.replace_assignments({})
        catalogue.set(drawn=False, **map_settings(Prototypes(np.zeros((1, 1)), Lattice(1, 1))))
    return bool(earlier)

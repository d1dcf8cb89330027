"""Signs that a category follows how its pictures were filed or shot, not what they show."""

from collections import defaultdict
from itertools import count

import numpy as np
from PIL import Image

from objatlas.core.types import Floats, Ints
from objatlas.imaging.reader import unpack_thumbnail
from objatlas.numeric.groups import group_members, squared_distances
from objatlas.review.board import Board
from objatlas.store.records import printable

_MOSTLY, _FEWEST = 0.8, 8
_SAMPLED, _SIDE = 2400, 10


class Cautions:
    """What does not change with edits is worked out once, for the rows that the board has now."""

    def __init__(self, board: Board) -> None:
        self._board, paths = board, board.table["path"]
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._folders = np.array([numbers[path.rpartition("/")[0]] for path in paths], int)
        self._folder_names = list(numbers)
        self._sample = self._alike = np.empty(0, int)
        if board.result.has_pictures and len(paths) > _FEWEST:
            groups = group_members(np.unique(board.table["cluster"], return_inverse=True)[1])
            each = max(_FEWEST, _SAMPLED // len(groups))
            largest = sorted(groups, key=len, reverse=True)[: _SAMPLED // each]
            chosen = np.concatenate([members[:each] for members in largest])
            # One row for each picture, and none for a copy, which would share its frame trivially.
            originals = board.result.copied([board.row(row).picture for row in chosen])
            by_original = dict(zip(originals, chosen.tolist(), strict=True))
            self._sample = np.array(list(by_original.values()))
            frames = np.array([self._frame(row) for row in self._sample])
            distances = squared_distances(frames, frames)
            np.fill_diagonal(distances, np.inf)
            self._alike = self._sample[distances.argmin(1)]

    def _frame(self, row: int) -> Floats:
        """The colours along the edge of its picture."""
        thumbnail = self._board.stored.pictures.thumbnail(self._board.row(row).picture)
        small = unpack_thumbnail(thumbnail).resize((_SIDE, _SIDE), Image.Resampling.BOX)
        levels = np.asarray(small.convert("RGB"), np.float32) / 255
        return np.concatenate([levels[0], levels[-1], levels[:, 0], levels[:, -1]]).ravel()

    def by_category(self) -> dict[int, str]:
        categories = np.where(self._board.live, self._board.table["category"], -1)
        found = dict.fromkeys(
            self._by_background(categories),
            (
                "The edges of these pictures alone pick this category out, so it may follow the "
                "background rather than the subject."
            ),
        )
        for category, folder, share in self._by_folder(categories[: len(self._folders)]):
            where = f"the folder “{printable(folder)}”" if folder else "the top folder"
            text = (
                f"{share:.0%} of this category is in {where}, which holds little else. Check that "
                "it follows the subject, not a camera or a batch."
            )
            found[category] = f"{text} {found.get(category, '')}".strip()
        return found

    def _by_background(self, categories: Ints) -> list[int]:
        own, other = categories[self._sample], categories[self._alike]
        ids, dense, sizes = np.unique(own, return_inverse=True, return_counts=True)
        agreeing = np.bincount(dense, own == other, len(ids)) / sizes
        chance = sizes / max(len(own), 1)
        beyond_chance = agreeing - chance >= _MOSTLY * (1 - chance)
        return ids[(ids >= 0) & (sizes >= _FEWEST) & (chance < 1) & beyond_chance].tolist()

    def _by_folder(self, categories: Ints) -> list[tuple[int, str, float]]:
        live, width = categories >= 0, len(self._folder_names)
        categories, folders = categories[live], self._folders[live]
        pairs, shared = np.unique(categories * width + folders, return_counts=True)
        ids, places = np.divmod(pairs, width)
        sizes, held = np.bincount(categories)[ids], np.bincount(folders)[places]
        most = (shared >= _FEWEST) & (shared >= _MOSTLY * np.maximum(sizes, held))
        most &= held < _MOSTLY * len(folders)  # A folder that holds nearly all tells nothing.
        return [
            (int(ids[i]), self._folder_names[places[i]], shared[i] / sizes[i])
            for i in np.flatnonzero(most)
        ]

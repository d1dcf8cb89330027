"""A simulated reviewer corrects Caltech-101, seeing only the answers that the page would show.

Every click and key command is an action; the letters of a name are not. A label is right if its
category bears the name of the picture's class.
"""

import json
import shutil
from collections import Counter
from itertools import groupby
from pathlib import Path

from common import discover_cached, folders

import objatlas
from objatlas.atlas.session import Session
from objatlas.core.options import Running
from objatlas.experiments import datasets

BUDGET, TARGET = 500, 0.97


class Reviewer:
    def __init__(self, folder: Path, class_of) -> None:
        self.folder, self.class_of = folder, class_of
        self.session = Session(folder, None, Running(progress=False))
        self.actions, self.curve, self.typing = 0, [(0, 0.0)], False

    def get(self, path: str) -> dict:
        return json.loads(self.session.json(f"{path}.json"))

    def names(self) -> dict[int, str]:
        return {category["id"]: category["name"] for category in self.get("overview")["categories"]}

    def edit(self, actions: int, op: str, **details: object) -> dict:
        self.actions += actions
        reply = self.session.edit({"op": op, **details})
        with self.session.views() as views:  # The score is kept apart from what the reviewer sees.
            board = views.board
            rows = map(board.row, range(len(board.table)))
            right = [
                (1 + len(board.twins.get(row.picture, ())))
                * (board.ledger.name(category) == self.class_of(row.path))
                for row, category in zip(rows, board.table["category"].tolist(), strict=True)
            ]
            self.curve.append((self.actions, sum(right) / len(board.result.contents)))
        return reply

    def leave_the_name_field(self) -> None:
        self.actions += self.typing  # Escape
        self.typing = False

    def correct(self, screen: list[dict], wrong: list[bool], least_gain: float) -> None:
        """For each wrong class: a click each, or two for a run; then m and Enter."""
        kinds = [
            self.class_of(m["path"]) if bad else None for m, bad in zip(screen, wrong, strict=True)
        ]
        for kind, count in Counter(filter(None, kinds)).most_common():
            clicks = sum(min(len(list(run)), 2) for own, run in groupby(kinds) if own == kind)
            if count >= least_gain * (clicks + 2):
                self.leave_the_name_field()
                ids = [m["id"] for m, own in zip(screen, kinds, strict=True) if own == kind]
                self.edit(clicks + 2, "move", members=ids, name=kind)

    def name_every_category(self) -> None:
        """On the tab that puts look-alikes together. Shift-Enter saves a name and goes on."""
        self.actions += 2  # the first category, and the tab
        for category in self.names():
            number, kind = 0, None
            while (page := self.get(f"lists/category-{category}-similar/{number}"))["members"]:
                kinds, before = [self.class_of(m["path"]) for m in page["members"]], self.actions
                kind = kind or Counter(kinds).most_common(1)[0][0]
                self.correct(page["members"], [own != kind for own in kinds], 0.7)
                if self.actions == before:  # Otherwise the page has filled up with the next ones.
                    if (number := number + 1) >= page["pages"]:
                        break
                    self.leave_the_name_field()
                    self.actions += 1
            self.edit(1 if self.typing else 2, "name", category=category, name=kind)  # r first
            self.typing = True

    def go_through_the_unsure(self) -> None:
        self.leave_the_name_field()
        for least_gain in (0.5, 0.33):
            self.edit(2, "improve")  # i, and the list
            number = 0
            while self.actions < BUDGET and (
                screen := self.get(f"lists/unsure/{number}")["members"]
            ):
                names = self.names()  # Each thumbnail shows its category's.
                self.correct(
                    screen,
                    [names[m["category"]] != self.class_of(m["path"]) for m in screen],
                    least_gain,
                )
                self.actions, number = self.actions + 1, number + 1

    def report(self) -> None:
        curve = [point for point in self.curve if point[0] <= BUDGET]
        for limit in range(100, BUDGET + 1, 50):
            print(f"{limit} actions: {[share for done, share in curve if done <= limit][-1]:.3f}")
        print(
            f"{TARGET:.0%} at", next((done for done, share in curve if share >= TARGET), "no point")
        )


def review(project: objatlas.Project, classes: list[str], work: Path) -> None:
    def class_of(link: str) -> str:
        return classes[int(Path(link).stem)].removesuffix("_easy")

    shutil.rmtree(copy := work / "reviewed.atlas", ignore_errors=True)
    shutil.copytree(project.path, copy)
    before = project.evaluate({item.path: class_of(item.path) for item in project.items}).scores
    print(f"{len(project.categories)} categories, purity {before['purity']:.3f}")
    reviewer = Reviewer(copy, class_of)
    reviewer.name_every_category()
    print(f"all named after {reviewer.actions} actions: {reviewer.curve[-1][1]:.3f}")
    reviewer.go_through_the_unsure()
    reviewer.report()


if __name__ == "__main__":
    arguments = folders(__doc__).parse_args()
    caltech = datasets.caltech101(arguments.data)
    files = [caltech.folder / path for path in caltech.paths]
    review(discover_cached(files, arguments.work), caltech.classes, arguments.work)

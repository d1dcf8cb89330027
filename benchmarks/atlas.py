"""The atlas on 100,000 pictures, in Chromium: the first view, zooming, and edits.

Encoding so many would take an hour, so they are composed, and their vectors are drawn.
"""

import os
import shutil
import time

import numpy as np
from common import ask, folders
from large_inputs import Real
from large_project import large_project
from playwright.sync_api import sync_playwright

import objatlas

COUNT, SIDE = 100_000, 128
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
FIRST_VIEW = """async () => {
  const times = [];
  for (const selector of ["canvas[aria-busy]", "canvas[aria-busy=false]"]) {
    while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
    times.push(performance.now());
  }
  return times;
}"""
ZOOM = """async () => {
  const canvas = document.querySelector("canvas"), gaps = [];
  const frame = () => new Promise(requestAnimationFrame);
  let last = await frame();
  for (let step = 0; step < 120; step++) {
    const turn = {deltaY: step < 60 ? -25 : 25, clientX: 700, clientY: 400, bubbles: true};
    canvas.dispatchEvent(new WheelEvent("wheel", turn));
    const now = await frame();
    gaps.push(now - last);
    last = now;
  }
  return gaps;
}"""


def in_the_browser(url: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for _ in range(3):  # Each has an empty cache. The first also meets a browser just started.
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(url, wait_until="commit")
            drawn, painted = page.evaluate(FIRST_VIEW)
            print(f"the map after {drawn:.0f} ms, with all its thumbnails after {painted:.0f} ms")
        gaps = page.evaluate(ZOOM)
        print(f"ms a frame in zooming, median and 95%: {np.percentile(gaps, (50, 95)).round()}")
        browser.close()


def edits(url: str) -> None:
    categories = ask(f"{url}api/overview.json")[1]["categories"]
    print(f"{len(categories)} categories, the largest of {categories[0]['size']}")
    ids, times = [category["id"] for category in categories], {}
    for number, (first, second, third) in enumerate(
        zip(ids[0:30:3], ids[1::3], ids[2::3], strict=False)
    ):
        seconds, page = ask(f"{url}api/lists/category-{third}-doubtful/0.json")
        times.setdefault("a page of members", []).append(seconds)
        shown = [member["id"] for member in page["members"]]
        for op, details in {
            "name": {"category": first, "name": f"name {number}"},
            "move": {"members": shown[:30], "category": first},
            "reject": {"members": shown[30:]},
            "merge": {"categories": [first, second]},
            "confirm": {"category": first},
            "undo": {},
        }.items():
            times.setdefault(op, []).append(ask(f"{url}api/edits", {"op": op, **details})[0])
    for op in ("split", "grow", "improve"):
        times[op] = [ask(f"{url}api/edits", {"op": op, "category": ids[0]})[0]]
    for name, some in times.items():
        print(f"{name}: median {np.median(some):.0f} ms, slowest {max(some):.0f} ms")


if __name__ == "__main__":
    arguments = folders(__doc__).parse_args()
    shutil.rmtree(copy := arguments.work / "edited.atlas", ignore_errors=True)
    real = Real.load(arguments.data, arguments.work)
    shutil.copytree(large_project(real, COUNT, SIDE, arguments.work), copy)
    os.sync()  # or writing the copy out would slow what is timed
    started = time.perf_counter()
    with objatlas.open(copy).serve(0) as atlas:
        print(f"the server starts in {time.perf_counter() - started:.1f} s")
        in_the_browser(atlas.url)
        edits(atlas.url)

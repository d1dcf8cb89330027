"""Every feature as overview.py runs it. Paths are in the folder that overview_inputs.py made, and
whatever is named `out` is deleted before each run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from common import ask

QUERY = "new/000000.jpg"
SCHEDULER = "SCHEDULER"  # stands for the address of a cluster that is started for the job
PROJECTS = 1000, 100_000
BOXED = 30, 300


@dataclass(frozen=True)
class Job:
    name: str
    size: str
    peer: tuple[str, str]  # its name, and a script in this folder with its arguments
    command: str | None
    python: str
    again: bool = False  # whether the peer and the last line of `python` are timed once more, warm
    atlas: tuple[str, Callable[[str], float]] | None = None  # a project; milliseconds from a URL
    copied: str | None = None  # a project that is copied to `out` before each run


def discovery() -> Iterator[Job]:
    notebook = "Notebook recipe", "notebook_recipe.py {}"
    for name, flags, options, peer, sizes in (
        ("`discover`", "", "", notebook, (100, 1000)),
        ("`--objects`", "--objects", "objects=True", notebook, BOXED),
        (
            "`--recipe bof`",
            "--recipe bof --categories 20",
            "recipe='bof', categories=20",
            ("OpenCV bags", "opencv_bags.py {} 20 out.npy"),
            (100, 1000),
        ),
        (
            "`--recipe constellation`",
            "--recipe constellation --categories 4",
            "recipe='constellation', categories=4",
            ("OpenCV bags", "opencv_bags.py {} 4 out.npy"),
            (100, 600),
        ),
    ):
        for size in sizes:
            source = f"{'mixed' if 'constellation' in name else 'pictures'}-{size}"
            yield Job(
                name,
                f"{size:,}",
                (peer[0], peer[1].format(source)),
                f"discover {source} --out out {flags}",
                f"objatlas.discover('{source}', 'out', {options})",
            )
    for size in (20, 200):
        source, boxes = f"voc-{size}/JPEGImages", f"voc-{size}/Annotations"
        yield Job(
            "`--boxes`",
            f"{size:,}",
            (notebook[0], notebook[1].format(source)),
            f"discover {source} --out out --boxes {boxes}",
            f"objatlas.discover('{source}', 'out', boxes='{boxes}')",
        )
    for size in BOXED:
        yield Job(
            "`--scheduler`, on the same cores",
            f"{size:,}",
            ("Without it", f"baselines.py locally pictures-{size} out"),
            f"discover pictures-{size} --out out --scheduler {SCHEDULER}",
            f"objatlas.discover('pictures-{size}', 'out', scheduler='{SCHEDULER}')",
        )
    for size in PROJECTS:
        source, project = f"pictures-{size}", f"{size}.atlas"
        yield Job(
            "`discover`, unchanged",
            f"{size:,}",
            ("Listing the files", f"baselines.py walk {source}"),
            f"discover {source} --out {project}",
            f"objatlas.discover('{source}', '{project}')",
        )


def arrays() -> Iterator[Job]:
    for size, side, centres in ((5000, 16, 100), (60_000, 45, 300)):
        file = f"vectors-{size}.npy"
        for name, more, peer, script, call in (
            ("`AutoCluster`", "", "EVoC", "evoc {}", "AutoCluster().fit(rows)"),
            (
                "`SOM`",
                f", {side**2:,} units",
                "XPySom",
                f"xpysom {{}} {side}",
                f"SOM(({side}, {side}), epochs=10).fit(rows)",
            ),
            (
                "`kmeans`",
                f", {centres} centres",
                "scikit-learn",
                f"kmeans {{}} {centres}",
                f"kmeans(rows, {centres}, iterations=20)",
            ),
            (
                "`NeuralGas`",
                f", {centres} units",
                "scikit-learn's k-means",
                f"kmeans {{}} {centres}",
                f"NeuralGas({centres}, epochs=20).fit(rows)",
            ),
            ("`nearest`", "", "scikit-learn", "nearest {}", "nearest(rows[:5000], rows, 10)"),
        ):
            yield Job(
                name,
                f"{size:,}{more}",
                (peer, f"baselines.py {script.format(file)}"),
                f"discover {file} --out out" if peer == "EVoC" else None,
                f"import numpy\nrows = numpy.load('{file}')\nobjatlas.{call}",
                again=True,
            )
    for size in BOXED:
        yield Job(
            "`bof.extract`",
            f"{size:,}",
            ("pyhesaff", f"baselines.py hesaff pictures-{size}"),
            None,
            "import concurrent.futures as futures, glob, os\nfrom objatlas import bof\n"
            "pool = futures.ThreadPoolExecutor(os.cpu_count())\n"
            f"list(pool.map(bof.extract, glob.glob('pictures-{size}/*')))",
            again=True,
        )


def _members(url: str) -> list[dict]:
    return ask(f"{url}api/lists/category-0-doubtful/0.json")[1]["members"]


def _search(url: str) -> float:
    return ask(f"{url}api/search", Path(QUERY).read_bytes())[0]


def _move(url: str) -> float:
    shown = [member["id"] for member in _members(url)[:10]]
    taken = ask(f"{url}api/edits", {"op": "move", "members": shown, "category": 1})[0]
    ask(f"{url}api/edits", {"op": "undo"})
    return taken


def _search_blobs(url: str) -> float:
    request = {"picture": _members(url)[0]["picture"]}
    while "indexing" in (answer := ask(f"{url}api/blobs", request))[1]:
        pass
    return answer[0]


def projects() -> Iterator[Job]:
    for size in PROJECTS:
        project, count = f"{size}.atlas", f"{size:,}"
        opened = f"project = objatlas.open('{project}')\n"
        neighbours = f"baselines.py neighbours vectors-of-{size}.npy"
        dump = "Dumping the tables", f"baselines.py dump {project} out"
        yield Job(
            "`predict`, 20 pictures",
            count,
            ("Notebook search", f"{neighbours} new"),
            f"predict {project} new",
            f"{opened}project.predict('new')",
            again=True,
        )
        yield Job(
            "`search`",
            count,
            ("Notebook search", f"{neighbours} {QUERY}"),
            f"search {project} {QUERY}",
            f"{opened}project.search('{QUERY}')",
            again=True,
            atlas=(project, _search),
        )
        yield Job(
            "`evaluate`",
            count,
            ("scikit-learn's scores", f"baselines.py scores truth-{size}.csv"),
            f"evaluate {project} --truth truth-{size}.csv --column category",
            f"{opened}project.evaluate('truth-{size}.csv', column='category')",
        )
        yield Job(
            "`view`, until the map is sent",
            count,
            dump,
            f"view {project}",
            f"{opened}import urllib.request\nwith project.serve(0) as atlas:\n"
            " urllib.request.build_opener(urllib.request.ProxyHandler({}))"
            ".open(atlas.url + 'api/map.json').read()",
            atlas=(project, lambda url: ask(f"{url}api/map.json")[0]),
        )
        yield Job(
            "Moving 10 members",
            count,
            ("One SQLite commit", "baselines.py commit out.sqlite"),
            None,
            "project = objatlas.open('out')\nsome = project.categories[0].members[:20]\n"
            "project.move([some.pop() for _ in range(10)], 1)",
            again=True,
            atlas=("out", _move),
            copied=project,
        )
        for format in ("csv", "parquet"):
            yield _export(format, count, project, dump)


def _export(format: str, size: str, project: str, peer: tuple[str, str]) -> Job:
    return Job(
        f"`export`, {format}",
        size,
        peer,
        f"export {project} --format {format} --to out",
        f"objatlas.open('{project}').export('{format}', 'out')",
    )


def training_sets() -> Iterator[Job]:
    for formats, prefix, sizes in (
        (("folders", "label-studio", "site"), "", (100, 1000)),
        (("coco", "yolo"), "objects-", BOXED),
    ):
        for format in formats:
            for size in sizes:
                peer = "Copying the files", f"baselines.py copy pictures-{size} out"
                yield _export(format, f"{size:,}", f"{prefix}{size}.atlas", peer)


def segments() -> Iterator[Job]:
    for method in ("gabor", "gmrf", "blobworld"):
        theirs = "gabor" if method == "gabor" else "felzenszwalb"
        name = "scikit-image's Gabor" if method == "gabor" else "Felzenszwalb"
        for size in (1, 100):
            yield Job(
                f"`segment`, {method}",
                f"{size:,}",
                (name, f"baselines.py segment {theirs} pictures-{size} out"),
                f"segment pictures-{size} --method {method} --to out",
                f"objatlas.segment('pictures-{size}', 'out', method='{method}')",
            )
    for size in (100, 1000):
        picture, project = f"pictures-{size}/000000.jpg", f"blobs-{size}.atlas"
        search = "project = objatlas.open('{}')\nproject.search('000000.jpg', by='blobs')"
        yield Job(
            "`search --by blobs`, indexing",
            f"{size:,}",
            ("Colour histograms", f"baselines.py histograms pictures-{size} out.npy"),
            "search out 000000.jpg --by blobs",
            search.format("out"),
            copied=f"{size}.atlas",
        )
        yield Job(
            "`search --by blobs`",
            f"{size:,}",
            ("Colour histograms", f"baselines.py by_histogram histograms-{size}.npy {picture}"),
            f"search {project} 000000.jpg --by blobs",
            search.format(project),
            again=True,
            atlas=(project, _search_blobs),
        )


def constellations() -> Iterator[Job]:
    for model in ("fergus", "weber"):
        for size in (25, 150):
            present, absent = f"motorbikes-{size}", f"clutter-{size}"
            yield Job(
                f"`constellation learn`, {model}",
                f"{size} + {size}",
                ("OpenCV words, SVM", f"opencv_presence.py {present} {absent} out"),
                f"constellation learn {present} --background {absent} --model {model} --to out",
                f"objatlas.ConstellationModel.learn('{present}', '{absent}', model='{model}')",
            )
    for size in BOXED:
        yield Job(
            "`constellation detect`",
            f"{size:,}",
            ("OpenCV words, SVM", f"baselines.py presence theirs.pickle pictures-{size}"),
            f"constellation detect ours.constellation pictures-{size}",
            f"objatlas.ConstellationModel.load('ours.constellation').detect('pictures-{size}')",
        )


def all_jobs() -> list[Job]:
    """Each job's sizes follow each other, the smaller first."""
    jobs = [Job("`--help`; `import`", "", ("Bare Python", "baselines.py bare"), "--help", "pass")]
    for group in (discovery, arrays, projects, training_sets, segments, constellations):
        jobs += group()
    order = list(dict.fromkeys(job.name for job in jobs))
    return sorted(jobs, key=lambda job: order.index(job.name))

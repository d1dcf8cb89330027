"""Progress bars, on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)


@contextmanager
def progress_bar(title: str, total: int, shown: bool) -> Iterator[Callable[[], None]]:
    """Yields a function to call after each of `total` steps."""
    console = Console(stderr=True)
    columns = (
        TextColumn(f"{title:<20}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("left:"),
        TimeRemainingColumn(),
    )
    with Progress(
        *columns, console=console, disable=not shown, refresh_per_second=4, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=total)
        live = console.is_terminal or console.is_jupyter
        logged = 0.0

        def advance() -> None:
            nonlocal logged
            bar.advance(task)
            # A log file cannot redraw a bar, so it gets a line every half minute.
            if shown and not live and (elapsed := bar.tasks[0].elapsed or 0) > logged + 30:
                logged = elapsed
                console.print(bar.get_renderable())

        yield advance

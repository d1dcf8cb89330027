"""The view command."""

import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import objatlas
from objatlas.cli.app import Flattened, app
from objatlas.core.options import DEFAULT_PORT, Running


@app.command(sort_key=1)
def view(
    project: Path,
    /,
    *,
    port: int = DEFAULT_PORT,
    host: str = "127.0.0.1",
    browser: bool = True,
    token: Annotated[str | None, Parameter(env_var="OBJATLAS_TOKEN")] = None,
    allow_host: Annotated[list[str] | None, Parameter(negative="")] = None,
    model: str | None = None,
    running: Annotated[Running | None, Flattened] = None,
) -> None:
    """Browse and correct a project in the web atlas, until Ctrl-C.

    Parameters
    ----------
    project
        A project folder.
    port
        If it is busy, a free one is taken.
    host
        The address to listen on. Any but loopback requires a token, which is made if none is given.
    browser
        Open the atlas in the default browser.
    token
        A secret that every visitor must have.
    allow_host
        Another host name under which the atlas is reached, such as that of a notebook's proxy.
    model
        Where the project's model is, if its folder has moved.
    """
    import webbrowser

    chosen: dict[str, Any] = asdict(running or Running()) | {
        "allow_hosts": allow_host or (),
        "model": model,
    }
    with objatlas.open(project).serve(port, host, token=token, **chosen) as atlas:
        print(atlas.url, flush=True)
        print("Every edit is saved at once. Ctrl-C stops the atlas.", file=sys.stderr)
        if browser:
            webbrowser.open(atlas.url)
        with suppress(KeyboardInterrupt):
            atlas.wait()

"""The local web server."""

import gc
import html
import json
import re
import secrets
import socket
import threading
import time
from collections.abc import Collection
from pathlib import Path
from typing import Self

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from objatlas.atlas.guard import Guard, is_loopback, refusal
from objatlas.atlas.lists import Json
from objatlas.atlas.session import Session
from objatlas.atlas.site import page_files
from objatlas.core.errors import NotFoundError, ObjatlasError, UsageError

MOST_UPLOADED, _MOST_JSON = 50_000_000, 20_000_000
# The system's own table calls scripts plain text on some machines, and browsers then refuse them.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".jpg": "image/jpeg",
    ".png": "image/png",
}


def _response(data: bytes, suffix: str, lasting: bool = False) -> Response:
    caching = "private, max-age=600" if lasting else "no-store"
    return Response(data, headers={"Cache-Control": caching}, media_type=_TYPES.get(suffix))


def _json(answer: Json) -> Response:
    return _response(json.dumps(answer).encode(), ".json")


async def _body(request: Request, most: int) -> bytes:
    too_large = HTTPException(
        413, f"that is over the limit of {most // 10**6} MB: send a smaller file"
    )
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise too_large
    return bytes(body)


async def _object(request: Request) -> Json:
    try:
        value = json.loads(await _body(request, _MOST_JSON))
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise UsageError("the request is not a JSON object")
    return value


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    status = (
        404 if isinstance(error, NotFoundError) else 400 if isinstance(error, UsageError) else 409
    )
    return refusal(status, str(error).encode(errors="backslashreplace").decode())


def application(session: Session) -> Starlette:
    files = page_files()

    def page(request: Request) -> Response:
        if (name := request.path_params["name"] or "index.html") not in files:
            raise NotFoundError("there is no such page")
        return _response(files[name], Path(name).suffix)

    def answer(request: Request) -> Response:
        path = request.path_params["path"]
        if path.endswith(".json"):
            return _response(session.json(path), ".json")
        return _response(
            session.image(path, "full" in request.query_params), Path(path).suffix, True
        )

    def sample(request: Request) -> Response:
        texts = request.query_params.get("category", ""), request.query_params.get("size", "30")
        if not all(re.fullmatch("[0-9]{1,15}", text) for text in texts):
            raise UsageError("a sample needs a category and a size, as whole numbers")
        return _json(session.sample(int(texts[0]), int(texts[1])))

    async def edit(request: Request) -> Response:
        return _json(await run_in_threadpool(session.edit, await _object(request)))

    async def search(request: Request) -> Response:
        described = request.headers.get("content-type", "").startswith("application/json")
        query = await _object(request) if described else await _body(request, MOST_UPLOADED)
        return _json(await run_in_threadpool(session.search, query))

    def blobs(request: Request) -> Response:
        return _json(session.blobs(request.path_params["picture"]))

    async def search_blobs(request: Request) -> Response:
        return _json(await run_in_threadpool(session.search_blobs, await _object(request)))

    routes = [
        Route("/api/edits", edit, methods=["POST"]),
        Route("/api/search", search, methods=["POST"]),
        Route("/api/blobs", search_blobs, methods=["POST"]),
        Route("/api/blobs/{picture}.json", blobs),
        Route("/api/sample.json", sample),
        Route("/api/{path:path}", answer),
        Route("/{name:path}", page),
    ]
    handled = ObjatlasError, OSError, HTTPException
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(handled, _failure))


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if port:  # It is busy, or not ours to use.
            return _listen(host, 0)
        raise ObjatlasError(
            f"cannot listen on {host!r} ({error}): give an address of this machine"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or small answers wait 40 ms
    return listener


class Atlas:
    """A running server, on a thread of its own. `url` opens it."""

    def __init__(
        self, session: Session, host: str, port: int, token: str | None, hosts: Collection[str]
    ) -> None:
        if port not in range(65536):
            raise UsageError(f"port must be from 0 to 65535, not {port!r}")
        if token is not None and not re.fullmatch(r"[\w-]{12,}", token, re.ASCII):
            raise UsageError("a token is at least 12 letters, digits, dashes or underscores")
        self._session, self._listener = session, _listen(host, port)
        address, self.port = self._listener.getsockname()[:2]
        token = token or (None if is_loopback(address) else secrets.token_urlsafe(24))
        shown = (
            socket.gethostname()
            if address in ("0.0.0.0", "::")
            else f"[{address}]"
            if ":" in address
            else address
        )
        self.url = f"http://{shown}:{self.port}/" + (f"?token={token}" if token else "")
        app = Guard(application(session), token, hosts, self.port)
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([self._listener],), daemon=True
        )
        gc.freeze()  # Sweeping a large project's rows would now and then hold an edit up.
        self._thread.start()

    def wait(self) -> None:
        """Until it is closed, or Ctrl-C."""
        while self._thread.is_alive():
            time.sleep(0.1)  # Ctrl-C inside a join would mark the thread as ended while it runs.

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._listener.close()
        self._session.close()
        gc.unfreeze()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Atlas at {self.url}>"

    def _repr_html_(self) -> str:
        return f'<a href="{html.escape(self.url)}" target="_blank">Open the atlas</a>'

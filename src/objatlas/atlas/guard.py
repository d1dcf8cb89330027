"""Who may talk to the server."""

import hmac
import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; frame-ancestors 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


def _host_name(header: str) -> str:
    try:
        return "" if "@" in header else urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


class Guard:
    """With a token, whoever has it is let in under any host name. Without, only loopback names and
    `hosts` are, which stops a web page from reaching the server through a name that it controls.
    """

    def __init__(self, app: ASGIApp, token: str | None, hosts: Collection[str], port: int) -> None:
        self._app, self._token, self._hosts = (
            app,
            token,
            {_host_name(host) for host in hosts} - {""},
        )
        self._cookie = f"objatlas-{port}"  # Cookies are shared between a host's ports.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, send_marked)

    def _is_token(self, text: str) -> bool:
        return hmac.compare_digest(text.encode(), (self._token or "").encode())

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if not self._token:
            if not (is_loopback(name := _host_name(host)) or name in self._hosts):
                return refusal(403, "this host name is not allowed: name it with --allow-host")
        elif request.scope["path"] == "/" and self._is_token(request.query_params.get("token", "")):
            response = RedirectResponse("./", 303)  # which takes the token out of the address bar
            response.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
            return response
        else:
            bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
            if not any(map(self._is_token, (bearer, request.cookies.get(self._cookie, "")))):
                return refusal(
                    401, "open the whole address that objatlas view printed, with its token"
                )
        if request.method not in ("GET", "HEAD"):
            site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
            # A proxy may rewrite the host, so the browser's own word on the site counts first.
            own = (
                site == "same-origin" if site else not origin or origin.partition("://")[2] == host
            )
            # No form can send this header, and no other site's script may.
            if not own or "x-objatlas" not in request.headers:
                return refusal(403, "edits are taken only from the atlas's own page")
        return None

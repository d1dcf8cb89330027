"""Requests to a running atlas."""

import http.client
import json


def ask(atlas, path, body=None, **headers):
    """The status, and the answer's JSON or bytes."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if body is not None:
        headers = {"X-Objatlas": "1"} | headers
    if isinstance(body, dict):
        body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
    connection = http.client.HTTPConnection("127.0.0.1", atlas.port, timeout=60)
    method = "GET" if body is None else "POST"
    connection.request(method, f"/{path}", body, {k: v for k, v in headers.items() if v})
    response = connection.getresponse()
    data, ask.headers = response.read(), response.headers
    connection.close()
    return response.status, json.loads(data) if "json" in response.getheader(
        "content-type", ""
    ) else data


def get(atlas, path):
    status, answer = ask(atlas, f"api/{path}")
    assert status == 200, answer
    return answer

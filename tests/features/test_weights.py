import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from makers import python

from objatlas import ObjatlasError
from objatlas.core.options import DEFAULT_MODEL
from objatlas.features.weights import PINNED_REVISIONS, locate_model

REVISION = PINNED_REVISIONS[DEFAULT_MODEL]


@pytest.fixture
def hub(model, tmp_path):
    """A stand-in for the hub on loopback, which serves the tiny model under any name."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(self.path)
            file = model / self.path.rpartition("/")[2]
            found = server.working and file.is_file()
            body = file.read_bytes() if found else b""
            self.send_response(200 if found else 404)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", REVISION)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.working = [], True
    server.environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HOME": str(tmp_path / "cache"),
        "NO_PROXY": "127.0.0.1",
    }
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("name", [DEFAULT_MODEL, "some-lab/their-dinov2"])
def test_a_model_is_downloaded_once(hub, source, tmp_path, name):
    def run(out):
        command = ["-m", "objatlas", "discover", source, "--out", tmp_path / out, "--model", name]
        assert python(*command, env=hub.environment).returncode == 0

    run("first")
    revision = PINNED_REVISIONS.get(name, "main")
    assert set(hub.requests) == {
        f"/{name}/resolve/{revision}/{f}" for f in ("config.json", "model.safetensors")
    }
    hub.requests.clear()
    run("second")
    assert hub.requests == []


def test_a_failed_download_names_the_remedies(hub, source, tmp_path):
    hub.working = False
    run = python("-m", "objatlas", "discover", source, "--out", tmp_path / "p", env=hub.environment)
    assert run.returncode == 1
    [line] = run.stderr.splitlines()
    assert all(words in line for words in ("could not download", "proxy", "--model"))
    assert not (tmp_path / "p").exists()


def test_a_path_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(ObjatlasError, match=r"has no config\.json"):
        locate_model(str(tmp_path))
    with pytest.raises(ObjatlasError, match="no model folder"):
        locate_model(str(tmp_path / "missing"))

"""The atlas in headless Chromium, as a user has it."""

import shutil
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
_UNTIL_IDLE = """async () => {
    for (let tries = 0; !document.querySelector("body:not([data-busy]) .brand"); tries++) {
        if (tries > 12000) throw new Error("the page did not start, or stayed busy");
        await new Promise(resume => setTimeout(resume, 5));
    }
}"""


@contextmanager
def chromium():
    """A window of the system's own. Playwright's is never downloaded."""
    api = pytest.importorskip("playwright.sync_api", reason="the browser tests need Playwright")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the browser tests need `chromium` on PATH (on Debian: apt install chromium)")
    api.expect.set_options(timeout=30_000)
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        yield browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
        browser.close()


class Tab:
    """One open page. Each action returns once the page has all the answers that it asked for."""

    def __init__(self, context, url):
        self.page, self.errors, self.requests = context.new_page(), [], []
        self.page.on("console", lambda m: m.type == "error" and self.errors.append(m.text))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("request", lambda request: self.requests.append(request))
        self.page.goto(url)
        self.settle()

    def __call__(self, selector, text=None):
        return self.page.locator(selector, has_text=text)

    def settle(self):
        self.page.evaluate(_UNTIL_IDLE)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def enter(self, text, key="Enter"):
        self.page.keyboard.insert_text(text)
        self.press(key)

    def click(self, selector, index=0, **options):
        self(selector).nth(index).click(**options)
        self.settle()

    def drag(self, selector, start, end):
        """Between two points, given as shares of the element's width and height."""
        box, mouse = self(selector).bounding_box(), self.page.mouse
        for (x, y), act in ((start, mouse.down), (end, mouse.up)):
            mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
            act()
        self.settle()

    def paths(self, selector=".tile"):
        """Of the members on show, in their order."""
        return self(selector).evaluate_all("all => all.map(tile => tile.title.split('\\n')[0])")

    @property
    def selected(self):
        return self.paths(".tile[aria-selected=true]")

    @property
    def address(self):
        return self.page.evaluate("location.hash")


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def plain_host(folder):
    """A web host that knows nothing of objatlas. Gives its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder)) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()

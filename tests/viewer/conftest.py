import os
import queue
import shutil
import threading
from contextlib import contextmanager

import pytest
from served import chromium, shows

from allsharp import viewer


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") or os.environ.get("CI")):
        pytest.skip("chromium is not on the PATH")
    pytest.importorskip("playwright.sync_api").expect.set_options(timeout=60_000)
    with chromium() as started:
        yield started


@contextmanager
def watched_page(browser):
    """It may throw no error, and may ask no other server for anything."""
    page, faults = browser.new_page(viewport={"width": 1000, "height": 700}, has_touch=True), []
    page.set_default_timeout(120_000)  # the first stacking may have to compile
    page.on("pageerror", lambda error: faults.append(error.stack))
    local = ("http://127.0.0.1:", "blob:http://127.0.0.1:", "file:", "data:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


class App:
    """The start page's session in this process, with one page that tests share."""

    def __init__(self, session, page):
        self.session, self.page = session, page

    def open(self, *paths):
        """Open a stack, with the tools as they are at first."""
        tools = {"tool": "inspect", "wipe": False, "overlay": "", "relief": False, "size": 40}
        self.page.keyboard.press("Escape")
        self.update(**tools)
        self.session.choose(list(map(str, paths)))
        self.settle()

    def update(self, **changes):
        self.page.evaluate("(c) => import('./store.js').then((store) => store.update(c))", changes)

    def settle(self):
        """Wait until the page has been heard, the work is done, and the page shows it."""
        self.page.evaluate("import('./api.js').then((api) => api.send('step', {by: 1e6}))")
        while self.session.jobs.current:
            self.session.changes.wait(self.session.changes.count, 0.02)
        self.page.wait_for_selector("#job", state="hidden")
        if (document := self.session.document) and document.tiler:
            look = document.tiler.look.describe()["name"]
            shows(self.page, result=document.tiler.name, strokes=len(self.strokes), look=look)

    @property
    def strokes(self):
        return self.session.document.project.strokes


@pytest.fixture(scope="module")
def app(browser, tmp_path_factory):
    options = {"method": "pyramid", "threads": 1}
    session, address = viewer.Start(tmp_path_factory.mktemp("out"), options=options), queue.Queue()
    serving = {"browser": False, "end_with_page": True, "listening": address.put}
    thread = threading.Thread(target=viewer.serve, args=[session], kwargs=serving, daemon=True)
    thread.start()
    with pytest.MonkeyPatch.context() as patch:
        with watched_page(browser) as page:
            page.goto(address.get(timeout=60))
            yield App(session, page)
            patch.setattr("allsharp.viewer.presence._GRACE", 1)
        thread.join(60)
    assert not thread.is_alive(), "the server outlived its last page"

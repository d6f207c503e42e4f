"""`allsharp view` as a process, and a browser to open it in."""

import http.client
import io
import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
from PIL import Image

_QUIET = ("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
          "--disable-component-update", "--disable-sync", "--force-color-profile=srgb")  # fmt: skip


class Served:
    def __init__(self, process):
        self.process, self.url = process, process.stdout.readline().strip()
        assert self.url, process.stderr.read()
        self.port, self.root = urlsplit(self.url).port, urlsplit(self.url).path

    def request(self, path, body=None, **headers):
        """The status and the body. A path that starts with a slash goes without the token."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        data = json.dumps(body) if isinstance(body, dict) else body
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        try:
            connection.request(
                "GET" if body is None else "POST",
                path if path.startswith("/") else self.root + path,
                data,
                {"Content-Type": "application/json"} | headers,
            )
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def settled(self):
        """The state, once no job is under way."""
        seen = -1
        while True:
            if body := self.request(f"state?seen={seen}")[1]:
                state = json.loads(body)
                if not state["job"]:
                    return state
                seen = state["count"]


@contextmanager
def viewing(*arguments, cwd):
    command = [sys.executable, "-m", "allsharp", "view", *map(str, arguments), "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=cwd, text=True, **pipes) as process:
        try:
            yield Served(process)
        finally:
            process.kill()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        yield browser
        browser.close()


def shows(page, **data):
    page.wait_for_selector("#stage" + "".join(f"[data-{k}='{v}']" for k, v in data.items()))


def place(page, x, y):
    """Where a pixel of the picture is in the window."""
    box = page.locator("#stage").bounding_box()
    across, down = page.evaluate(f"import('./view.js').then((view) => view.toStage({x}, {y}))")
    return box["x"] + across, box["y"] + down


def seen(page, x, y, side=16):
    (left, top), (right, bottom) = place(page, x, y), place(page, x + side, y + side)
    clip = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    return np.array(Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("RGB"), float)


def drag(page, *points):
    page.mouse.move(*place(page, *points[0]))
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*place(page, *point), steps=3)

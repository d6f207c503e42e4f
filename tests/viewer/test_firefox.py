"""The main path in Firefox, where that and Mozilla's marionette_driver are installed."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from scenes import save_frames, sweep, texture
from served import viewing

from allsharp import retouch
from allsharp.io import read_picture

driver = pytest.importorskip("marionette_driver")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
CSS, ENTER = "css selector", "\ue007"


@pytest.mark.skipif(not FIREFOX, reason="firefox is not on the PATH")
def test_choose_paint_export_and_close(tmp_path):
    def find(selector):
        wait = driver.Wait(browser, 120)
        return wait.until(lambda _: browser.find_elements(CSS, selector), message=selector)[0]

    def sharpness():
        """In the middle of the stage."""
        shot = browser.screenshot(find("#stage"), format="binary")
        grey = np.array(Image.open(io.BytesIO(shot)).convert("L"), float)
        y, x = np.array(grey.shape) // 2
        return np.abs(np.diff(grey[y - 30 : y + 30, x - 30 : x + 30])).mean()

    folder = save_frames(tmp_path / "fly", sweep(texture((160, 300)), 5))
    with viewing("-o", tmp_path, "--method", "pyramid", cwd=tmp_path) as served:
        browser = driver.marionette.Marionette(
            bin=FIREFOX, headless=True, port=0, gecko_log=str(tmp_path / "firefox.log")
        )
        try:
            browser.start_session()
            browser.navigate(served.url)
            find("[data-page=start] [data-choose=stack]").click()
            find("dialog[open] #chooser-path").clear()
            find("#chooser-path").send_keys(f"{folder}{ENTER}")
            find("#chooser-list label:nth-child(5)")
            find("#chooser-confirm").click()
            find("#stage[data-strokes='0']")
            before = sharpness()
            find("[value=brush]").click()
            find("#filmstrip li:first-child button").click()
            stage = find("#stage[data-source=frame-0]")
            hand = browser.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
            hand.pointer_move(-100, 0, origin=stage).pointer_down()
            hand.pointer_move(100, 0, duration=50, origin=stage).pointer_up().perform()
            find("#stage[data-strokes='1']")
            find("[value=inspect]").click()  # or the brush's ring would count
            driver.Wait(browser, 120).until(lambda _: 0 < sharpness() < 0.7 * before)
            find("#export").click()
            find("dialog[open] #export-confirm").click()
            driver.Wait(browser, 120).until(lambda _: "Exported" in find("#message").text)
            browser.navigate("about:blank")
            assert served.process.wait(60) == 0
        finally:
            browser.cleanup()
    again = retouch.apply(tmp_path / "fly.allsharp.json").image
    assert np.array_equal(read_picture(tmp_path / "fly-stacked.tif"), again)

import io
import sys

import numpy as np
import pytest
from PIL import Image, ImageCms
from scenes import motion, psnr, save_frames, sweep, texture
from served import drag, place, seen, shows, viewing

import allsharp
from allsharp import retouch
from allsharp.batch import run_batch
from allsharp.io import read_picture
from allsharp.io.profiles import profile


def test_stack_paint_undo_crash_and_export(tmp_path, page):
    frames = sweep(texture((300, 600)), 5, motions=[motion(n, -n) for n in range(5)])
    folder = save_frames(tmp_path / "fly", frames.astype(np.uint16) * 257, "{}.tif")
    plain = allsharp.stack(folder, frames=":4", method="pyramid")
    with viewing(folder, "--method", "depth", cwd=tmp_path) as served:
        page.goto(served.url)
        shows(page, strokes=0)
        first = page.get_attribute("#stage", "data-result")
        page.uncheck("#filmstrip li:last-child input")
        page.select_option("#method select", "pyramid")
        page.click("#stack")
        page.wait_for_selector(f"#stage:not([data-result='{first}'])")
        page.keyboard.press("b")
        page.click("#filmstrip li:first-child button")
        page.uncheck("#match")
        shows(page, source="frame-0")
        sharp = seen(page, 440, 92)
        page.mouse.move(*place(page, 448, 100))
        under_cursor = seen(page, 440, 92)
        drag(page, (400, 100), (500, 100))
        wet = seen(page, 440, 92)
        page.mouse.up()
        shows(page, strokes=1)
        drag(page, (400, 220), (500, 220))
        page.mouse.up()
        shows(page, strokes=2)
        page.keyboard.press("Control+z")
        shows(page, strokes=1)
        page.reload()
        shows(page, strokes=1)
        painted = seen(page, 440, 92)
        assert min(psnr(under_cursor, painted), psnr(wet, painted)) > psnr(sharp, painted) + 8
        served.process.kill()
        page.wait_for_selector("text=The viewer has stopped")

    with viewing(folder, cwd=tmp_path) as served:
        page.goto(served.url)
        shows(page, strokes=1)
        assert not page.is_checked("#filmstrip li:last-child input")
        page.wait_for_selector("#redo:enabled")  # the picture shows just before its job ends
        for keys, count in (("Control+Shift+z", 2), ("Control+z", 1)):
            page.keyboard.press(keys)
            shows(page, strokes=count)
        (path := tmp_path / "fly-stacked.tif").write_text("earlier")
        page.click("#export")
        page.click("#export-confirm")
        page.wait_for_selector("text=exists already")
        assert path.read_text() == "earlier"
        page.click("#export-replace")
        page.wait_for_selector("text=Exported")

    exported, core, outside = (
        read_picture(path),
        np.s_[85:115, 400:500],
        np.ones(plain.image.shape, bool),
    )
    outside[57:143, 357:543] = False
    assert exported.dtype == np.uint16
    assert np.abs(exported[core].astype(int) - plain.sources.frame(0)[core]).max() <= 1
    assert psnr(exported[core], plain.image[core], 65535) < 30
    assert np.array_equal(exported[outside], plain.image[outside])
    assert np.array_equal(exported, retouch.apply(tmp_path / "fly.allsharp.json").image)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows refuses such names")
def test_inspecting_shows_true_colour_and_names_as_text(tmp_path, page):
    sharp, name = texture((240, 400)), "<img src=x onerror=alert(1)>{}.png"
    sharp[20:80, 20:80] = 150, 110, 60
    folder = save_frames(tmp_path / "fly", sweep(sharp, 4), name, icc_profile=profile("prophoto"))
    spaces = (ImageCms.ImageCmsProfile(io.BytesIO(profile(n))) for n in ("prophoto", "srgb"))
    true = ImageCms.profileToProfile(Image.new("RGB", (1, 1), (150, 110, 60)), *spaces).getpixel(
        (0, 0)
    )
    with viewing(folder, "--method", "pyramid", cwd=tmp_path) as served:
        page.goto(served.url)
        shows(page, strokes=0)
        assert seen(page, 40, 40).mean(axis=(0, 1)) == pytest.approx(true, abs=4)
        assert page.text_content("#filmstrip li span") == name.format(0)
        assert not page.locator("img[src=x]").count()

        result = seen(page, 340, 150)
        page.mouse.click(*place(page, 40, 150))
        shows(page, source="frame-0")
        assert page.text_content("#wipe-source") == name.format(0)
        assert (
            np.abs(np.diff(seen(page, 340, 150), axis=1)).mean()
            < 0.6 * np.abs(np.diff(result, axis=1)).mean()
        )
        page.click("#filmstrip li:nth-child(2) button", modifiers=["Shift"])
        shows(page, source="slab-0-1")
        page.evaluate("import('./store.js').then((store) => store.update({otherMethod: 'depth'}))")
        page.click("[value=method]")
        shows(page, source="method-depth")

        page.keyboard.press("Escape")
        page.click("[data-set=overlay][value=depth]")
        shows(page, overlay="depth")
        near, far = (seen(page, x, 150).mean(axis=(0, 1)) for x in (40, 340))
        assert far[1] > near[1] + 60  # from violet to yellow
        page.keyboard.press("r")
        page.wait_for_selector("#stage[data-relief]")
        before = seen(page, 200, 120)
        drag(page, (100, 100), (160, 120))
        assert before.std() > 10
        assert psnr(seen(page, 200, 120), before) < 30


def test_a_batch_is_stepped_through_worst_first(tmp_path, page):
    (shoot := tmp_path / "shoot").mkdir()
    frames = sweep(texture((300, 540)), 9)
    save_frames(shoot / "a-good", frames)
    save_frames(shoot / "b-gap", frames[[0, 1, 2, 7, 8]])
    broken = save_frames(shoot / "c-broken", frames[:3]) / "01.png"
    broken.write_bytes(broken.read_bytes()[:5000])
    run_batch(shoot, tmp_path / "out", method="pyramid")
    with viewing(tmp_path / "out", cwd=tmp_path) as served:
        page.goto(served.url)
        page.wait_for_selector("#empty.failed >> text=01.png")
        names = [
            text.split(" · ")[1] for text in page.locator("#stack-list option").all_inner_texts()
        ]
        assert names == ["c-broken", "b-gap", "a-good"]
        page.click("#next-stack")
        shows(page, strokes=0)
        page.click("#reasons button")
        page.wait_for_selector(".region")
        page.keyboard.press("PageDown")
        page.wait_for_selector("#grade[data-grade=pass]")

"""The page under a user's hands. The tests share one server and one page."""

import io
import shutil
import threading

import numpy as np
import pytest
import tifffile
from batch_samples import wait_for
from io_samples import write_dng
from PIL import Image
from playwright.sync_api import expect
from scenes import motion, save_frames, sweep, texture
from served import drag, place, seen, shows

from allsharp.retouch import Project
from allsharp.viewer.document import Document


@pytest.fixture
def stack(app, tmp_path, request):
    """Opens frames that no other test's project fits."""

    def opened(frames=None):
        seed = len(list(app.session.folder.iterdir())) + 1
        frames = sweep(texture((160, 300), seed), 5) if frames is None else frames
        app.open(folder := save_frames(tmp_path / request.node.originalname[5:30], frames))
        return folder

    return opened


@pytest.fixture
def page(app):
    return app.page


@pytest.fixture
def gate(monkeypatch):
    """Makes a method of `Document` wait until the event that it gives is set."""
    event = threading.Event()

    def before(name):
        method = getattr(Document, name)

        def gated(*arguments, **keywords):
            event.wait(60)
            return method(*arguments, **keywords)

        monkeypatch.setattr(Document, name, gated)
        return event

    yield before
    event.set()


def dab(app, x, y):
    app.page.mouse.click(*place(app.page, x, y))
    app.settle()


def restack(app, *toggled):
    boxes = app.page.locator("#filmstrip input")
    boxes.evaluate_all("(boxes, places) => places.forEach((n) => boxes[n].click())", toggled)
    app.page.click("#stack")
    app.settle()


def choose_frame(page, place, **how):
    page.click(f"#filmstrip li:nth-child({place + 1}) button", **how)


def test_the_frames_side_of_the_wipe_is_as_alive_as_the_results(app, page, stack):
    stack()
    dab(app, 90, 80)
    shows(page, source="frame-1")
    left = page.locator("#wipe").bounding_box()["x"]
    dab(app, 270, 80)
    shows(page, source="frame-4")
    assert page.locator("#wipe").bounding_box()["x"] > left + 300

    page.keyboard.press("d")
    page.wait_for_selector("#stage[data-source-overlay=depth]")
    red, green, blue = seen(page, 272, 70).mean(axis=(0, 1))
    assert min(red, green) > blue + 50  # the yellow of the last frame

    zoom = page.text_content("#zoom-level")
    page.mouse.wheel(0, -300)
    expect(page.locator("#zoom-level")).not_to_have_text(zoom)
    page.keyboard.press("1")
    before = place(page, 0, 0)
    drag(page, (290, 60), (290, 120))
    page.mouse.up()
    wait_for(lambda: place(page, 0, 0)[1] > before[1] + 10)
    box = {"left": 250, "top": 60, "width": 30, "height": 30}
    page.evaluate("(box) => import('./view.js').then((view) => view.goTo(box))", box)
    expect(page.locator("#source .region")).to_be_visible()


def test_a_tall_picture_fits_and_1_shows_exact_pixels(app, page, stack):
    stack(sweep(texture((301, 121), 90), 3))
    page.reload()  # the filmstrip then takes its room after the picture is there
    app.settle()
    stage = page.locator("#stage").bounding_box()
    tiler = app.session.document.tiler
    height = tiler.canvas.region.height
    (_, top), (_, bottom) = place(page, 0, 0), place(page, 0, height)
    assert [top - stage["y"], stage["y"] + stage["height"] - bottom] == pytest.approx(
        [16, 16], abs=1
    )

    tile = np.array(Image.open(io.BytesIO(tiler.tile("result", 0, 0, 0))), float)
    page.keyboard.press("+")
    page.keyboard.press("1")
    expect(page.locator("#zoom-level")).to_have_text("100%")
    assert np.array(place(page, 0, 0)) == pytest.approx(np.round(place(page, 0, 0)), abs=1e-3)
    assert np.abs(seen(page, 40, 100, 32)[:31, :31] - tile[100:131, 40:71]).mean() < 0.5


def test_the_verdict_and_export_are_in_sight_on_small_screens(app, page, stack):
    stack()
    for width, height in ((1366, 650), (768, 900), (1000, 700)):
        page.set_viewport_size({"width": width, "height": height})
        for name in ("#grade", "#reasons li", "#export", "#stack"):
            expect(page.locator(name).first).to_be_in_viewport(ratio=1)


def test_strokes_stay_on_the_subject_while_every_second_frame_is_out(app, page, stack):
    motions = [motion(1.5 * n, -0.7 * n) for n in range(18)]
    stack(sweep(texture((160, 300), 91), 18, motions=motions))
    page.keyboard.press("b")
    choose_frame(page, 1)
    dab(app, 30, 40)
    painted, order = app.strokes[0].points, app.session.document.tiler.result.sources.indices
    out = sorted({*order[::2], app.session.document.tiler.result.alignment.reference} - {1})
    restack(app, *out)
    assert np.abs(np.subtract(app.strokes[0].points, painted)).max() > 0.5
    expect(page.locator("#frame-name")).to_have_text("01.png")  # the source has stayed
    restack(app, *out)
    assert np.array(app.strokes[0].points) == pytest.approx(np.array(painted), abs=0.05)


def test_a_slab_of_a_sorted_stack_outlasts_its_end_frame(app, page, stack):
    stack(sweep(texture((160, 300), 92), 7)[[3, 0, 6, 2, 5, 1, 4]])
    order = app.session.document.tiler.result.sources.indices
    assert order in ([1, 5, 3, 0, 6, 4, 2], [2, 4, 6, 0, 3, 5, 1])
    page.keyboard.press("b")
    choose_frame(page, 0)
    choose_frame(page, 6, modifiers=["Shift"])
    shows(page, source="slab-0-6")
    dab(app, 150, 80)
    restack(app, 6)
    tiler = app.session.document.tiler
    assert [tiler.result.sources.indices[n] for n in tiler.palette.span(app.strokes[0].source)] == [
        0
    ]

    expect(page.locator("#skipped")).to_be_hidden()
    restack(app, 0)
    expect(page.locator("#skipped")).to_contain_text("1 of 1 stroke skipped")
    page.click("#export")
    expect(page.locator("#export-facts")).to_contain_text("with 0 strokes (1 more skipped)")


def test_what_was_undone_is_neither_lost_to_a_miss_nor_drawn_from(app, page, stack):
    stack()
    # B on a Russian keyboard
    page.dispatch_event("body", "keydown", {"key": "\u0438", "code": "KeyB"})
    shows(page, tool="brush")
    dab(app, 50, 50)
    dab(app, 250, 120)
    page.dispatch_event("body", "keydown", {"key": "\u044f", "code": "KeyZ", "ctrlKey": True})
    dab(app, 150, -30)
    assert len(app.strokes) == len(app.session.document.project.undone) == 1
    page.keyboard.down("Shift")
    dab(app, 120, 50)
    page.keyboard.up("Shift")
    assert np.array(app.strokes[1].points) == pytest.approx(np.array([(50, 50), (120, 50)]), abs=1)


def test_pen_and_finger_paint_and_two_fingers_zoom(app, page, stack):
    stack()
    page.keyboard.press("b")
    device = page.context.new_cdp_session(page)

    def pen(kind, *point):
        x, y = place(page, *point)
        held = {"button": "left", "buttons": int(kind != "mouseReleased"), "clickCount": 1}
        event = {"type": kind, "x": x, "y": y, "pointerType": "pen", "force": 0.5}
        device.send("Input.dispatchMouseEvent", event | held)

    def touch(kind, *places):
        points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(places)]
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    pen("mousePressed", 40, 40)
    pen("mouseMoved", 80, 40)
    touch("touchStart", place(page, 200, 140))  # the hand comes to rest
    touch("touchEnd")
    pen("mouseMoved", 120, 40)
    pen("mouseReleased", 120, 40)
    touch("touchStart", place(page, 40, 100))
    touch("touchMove", place(page, 120, 100))
    touch("touchEnd")
    app.settle()
    ends = [(*stroke.points[0], *stroke.points[-1]) for stroke in app.strokes]
    assert np.array(ends) == pytest.approx(
        np.array([(40, 40, 120, 40), (40, 100, 120, 100)]), abs=1
    )

    zoom, (x, y) = page.text_content("#zoom-level"), place(page, 150, 80)
    touch("touchStart", (x - 30, y))
    touch("touchStart", (x - 30, y), (x + 30, y))
    for reach in (60, 90):
        touch("touchMove", (x - reach, y), (x + reach, y))
    touch("touchEnd")
    expect(page.locator("#zoom-level")).not_to_have_text(zoom)
    app.settle()
    assert len(app.strokes) == 2


def test_export_waits_follows_the_ending_and_gives_the_keys_back(app, page, stack):
    stack()
    (path := app.session.folder / "taken.png").write_text("earlier")
    page.keyboard.press("b")
    page.click("#export")
    page.fill("#export-name", "taken.png")
    expect(page.locator("#export-format")).to_have_value("png")
    for _ in range(2):
        with page.expect_response("**/do/export"):
            page.keyboard.press("Enter")
        expect(page.locator("#export-replace")).to_be_visible()
    assert path.read_text() == "earlier"
    page.select_option("#export-format", "jpg")
    expect(page.locator("#export-name")).to_have_value("taken.jpg")
    page.fill("#export-name", "deep.ome.zarr")
    page.check("#export-model")
    page.click("#export-confirm")
    page.wait_for_selector("text=Exported")
    assert sorted(p.name for p in path.parent.glob("deep*")) == ["deep.glb", "deep.ome.zarr"]

    page.keyboard.down(" ")
    shows(page, tool="pan")
    drag(page, (100, 80), (130, 80))
    page.mouse.up()
    page.keyboard.up(" ")
    app.settle()
    assert not app.strokes
    expect(page.locator("#export-dialog")).to_be_hidden()


def test_errors_are_plain_and_go_with_their_cause(app, page, stack):
    folder = stack()
    kept = shutil.move(folder, folder.with_name("away"))
    choose_frame(page, 0)
    expect(page.locator("#message.failed")).to_contain_text("00.png")
    expect(page.locator("#wipe-source")).to_have_text("00.png: cannot be read")
    assert seen(page, 270, 120).std() < 1
    shutil.move(kept, folder)
    choose_frame(page, 0)
    shows(page, source="frame-0")
    expect(page.locator("#message")).to_be_hidden()

    page.route("**/do/stack", lambda route: route.abort(), times=1)
    page.click("#stack")
    expect(page.locator("#message.failed")).to_contain_text("allsharp is not answering")
    app.session.open(0)
    expect(page.locator("#message")).to_be_hidden()


def test_a_project_that_another_program_changed_can_be_loaded(app, page, stack):
    stack()
    page.keyboard.press("b")
    dab(app, 50, 50)
    path = app.session.document.path
    Project.load(path).add(app.strokes[0]).add(app.strokes[0]).save(path)
    dab(app, 150, 50)
    expect(page.locator("#message.failed")).to_contain_text("press Load its changes")
    page.click("#outdated button")
    shows(page, strokes=3)
    expect(page.locator("#outdated")).to_be_hidden()


def test_options_apply_and_a_cancelled_run_leaves_no_trace(app, page, stack, gate):
    stack(sweep(texture((160, 300), 93), 5, motions=[motion(2 * n, n) for n in range(5)]))
    expect(page.locator("#facts")).not_to_contain_text("300 \u00d7 160")
    page.click("[popovertarget=options]")
    page.select_option("#options [name=crop]", "false")
    page.select_option("#options [name=align]", "translation")
    page.select_option("#options [name=exposure]", "none")
    restack(app)
    facts = "5 frames · 300 \u00d7 160 px"
    expect(page.locator("#facts")).to_have_text(facts)
    saved = Project.load(app.session.document.path).run.keywords
    assert saved == {"method": "pyramid", "crop": False, "align": "translation", "exposure": "none"}

    go = gate("stack")
    page.select_option("#method select", "depth")
    page.uncheck("#filmstrip li:first-child input")
    page.click("#stack")
    page.click("#cancel")
    page.wait_for_selector("text=Cancelling")
    go.set()
    expect(page.locator("#method select")).to_have_value("pyramid")
    expect(page.locator("#facts")).to_have_text(facts)
    assert page.is_checked("#filmstrip li:first-child input")


def test_a_stack_whose_opening_was_cancelled_can_be_stacked(app, page, stack, gate):
    stack()
    go = gate("__init__")
    app.session.open(0)
    page.click("#cancel")
    page.wait_for_selector("text=Cancelling")
    go.set()
    page.wait_for_selector("text=This stack is not open")
    page.click("#stack")
    app.settle()
    assert app.session.document.tiler


def test_dim_channels_show_steadily_through_named_time_points(app, page, tmp_path):
    grey = sweep(texture((120, 200), 94), 4)[..., 0].astype(np.uint16)
    lit, dye = grey * 100, grey + 400
    lit[..., 100:], dye[..., :100] = 0, 400
    planes = np.stack([lit, dye], axis=1)
    times = np.array([planes, planes, planes, np.stack([lit // 2, dye], axis=1)])
    about = {"axes": "TZCYX", "Channel": {"Name": ["Brightfield", "GFP"]}, "TimeIncrement": 30}
    tifffile.imwrite(path := tmp_path / "cells.ome.tif", times, metadata=about)
    app.open(path)

    def colours():
        return [seen(page, x, 30, 60).mean(axis=(0, 1)) for x in (20, 120)]

    bright, stain = colours()
    assert np.ptp(bright) < 5 < 90 < bright.min()
    assert stain.max() > 90
    page.click("#export")
    expect(page.locator("#export-format option")).to_have_text(["TIFF", "OME-TIFF", "OME-Zarr"])
    page.keyboard.press("Escape")

    page.keyboard.press("r")
    page.wait_for_selector("#stage[data-relief]")
    page.route("**/relief", lambda _: None)  # the next relief never comes
    page.evaluate("[1, 2, 3].forEach(() => document.querySelector('#next-stack').click())")
    app.settle()
    expect(page.locator("#stack-list :checked")).to_have_text("4 of 4 · cells: time point 4 (90 s)")
    expect(page.locator("#relief canvas")).to_be_hidden()
    page.unroute_all(behavior="ignoreErrors")
    page.keyboard.press("r")
    assert np.array(colours()) == pytest.approx(np.array([bright / 2, stain]), abs=4)

    page.uncheck("[aria-label='Brightfield visible']")
    app.settle()
    page.fill("[aria-label='GFP colour']", "#0000ff")
    app.settle()
    assert np.array(colours()) == pytest.approx(np.array([(0, 0, 0), (0, 0, stain.max())]), abs=4)
    page.fill("[aria-label='GFP white']", "900")
    app.settle()
    assert colours()[1][2] < 0.6 * stain.max()


def test_raw_frames_are_shown_developed_and_exported_as_dng(app, page, tmp_path):
    for number, frame in enumerate(sweep(texture((120, 200), 95) * (1, 0.6, 0.3), 3)):
        write_dng(tmp_path / f"{number}.dng", frame)
    app.open(tmp_path)
    result = app.session.document.tiler.result
    true = result.shown(result.layers.picture(result.layers.whole))[30:90, 30:90].mean(axis=(0, 1))
    assert seen(page, 30, 30, 60).mean(axis=(0, 1)) == pytest.approx(true, abs=4)
    page.click("#export")
    page.fill("#export-name", "negative")
    page.select_option("#export-format", "dng")
    page.click("#export-confirm")
    page.wait_for_selector("text=Exported")
    assert (app.session.folder / "negative.dng").is_file()

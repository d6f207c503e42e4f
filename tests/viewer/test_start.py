"""The start page, a card, and ending with the last page."""

import json

import pytest
from batch_samples import frames_of, shoot
from playwright.sync_api import expect
from scenes import save_frames, sweep, texture
from served import shows, viewing

from allsharp import InputError, simulate
from allsharp.io import read_picture
from allsharp.viewer import Start, browsing
from allsharp.viewer.presence import Presence


def go_to(page, folder):
    page.fill("#chooser-path", str(folder))
    with page.expect_response("**/ask/list"):
        page.keyboard.press("Enter")


def test_files_are_chosen_and_come_back_as_a_recent_project(app, tmp_path):
    page, name = app.page, "Käfer 甲虫"
    save_frames(tmp_path / name, sweep(texture(), 4))
    (tmp_path / name / "diary.txt").write_text("private")
    page.click("text=Open a stack")
    go_to(page, tmp_path / "none")
    expect(page.locator("#chooser-problem")).to_contain_text("is not there")
    go_to(page, tmp_path)
    page.click(f"#chooser-list >> text={name}")
    expect(page.locator("#chooser-list label")).to_have_text([f"0{n}.png" for n in range(4)])
    page.click("#chooser-list label:nth-child(2) input")
    page.click("#chooser-list label:nth-child(4) input", modifiers=["Shift"])
    page.click("text=Open 3 files")
    shows(page, strokes=0)
    expect(page.locator("#facts")).to_contain_text("3 frames")
    earlier = app.session.document
    page.click("#home")
    page.click(f"#recent >> text={name}")
    app.settle()
    assert app.session.document is not earlier
    assert app.session.document.path == earlier.path == app.session.folder / f"{name}.allsharp.json"


def test_the_demo_needs_no_pictures(app, monkeypatch):
    whole = simulate.simulate
    monkeypatch.setattr(simulate, "simulate", lambda kind: whole(kind, size=(64, 96), frames=3))
    app.session.show("start")
    app.page.click("#demo")
    app.settle()
    expect(app.page.locator("#title")).to_have_text("demo")
    assert app.session.document.tiler


def test_a_cards_stacks_are_split_joined_and_fused(app, tmp_path):
    page, card, out = app.page, tmp_path / "DCIM" / "100CANON", app.session.folder
    shoot(card, frames_of(1, 4), first=1, start=0)
    shoot(card, frames_of(2, 3), first=5, start=600)
    shoot(card, frames_of(2, 1), first=8, start=1200)
    (out / "IMG_0001.png").write_text("earlier")
    before = sorted(tmp_path.rglob("*"))
    app.session.show("start")
    page.click("text=Open a card")
    go_to(page, tmp_path)
    page.click("text=Find stacks here")
    counts = page.locator("#groups li > .row > span:first-of-type")
    expect(counts).to_have_text(["4 frames", "3 frames", "1 frame"])
    page.wait_for_selector("#groups img[src]")
    page.click("#groups li:nth-child(3) .join")
    expect(counts).to_have_text(["4 frames", "4 frames"])
    page.click("#groups li:first-child [aria-label='Split before shot 3']")
    expect(counts).to_have_text(["2 frames", "2 frames", "4 frames"])
    (card / "IMG_0003.JPG").write_bytes(b"")
    (card / "IMG_0004.JPG").write_bytes(b"")
    page.select_option("#card-format", ".png")
    page.select_option("#card [name=crop]", "false")
    page.click("text=Stack and save 3")
    expect(page.locator("#groups li:nth-child(3) .note")).to_contain_text("Saved as IMG_0005.png")
    expect(page.locator("#groups li:nth-child(2) .grade")).to_have_text("failed")
    assert (out / "IMG_0001.png").read_text() == "earlier"
    assert read_picture(out / "IMG_0001-2.png").shape == (64, 96, 3)
    assert sorted(tmp_path.rglob("*")) == before

    page.click("#groups li:nth-child(3) .inspect")
    app.settle()
    assert app.session.document.project.run.keywords == {"method": "pyramid", "crop": False}
    page.click("#home")
    expect(page.locator("#card")).to_be_visible()


def test_other_files_are_neither_listed_nor_opened(tmp_path):
    for name in ("keys.json", "notes.txt", ".hidden.png"):
        (tmp_path / name).write_text("private")
        with pytest.raises(InputError, match="is no picture"):
            Start(tmp_path).choose([str(tmp_path / name)])
    assert browsing.listing(str(tmp_path))["files"] == []
    for name in ("relative", "a\0b", 7, None):
        with pytest.raises(InputError, match="is not there"):
            Start(tmp_path).choose([name])


def test_the_program_waits_for_its_writing(monkeypatch):
    monkeypatch.setattr("allsharp.viewer.presence._TICK", 0)
    presence, answers = Presence(lambda: False), [False, True, True]
    presence._was_opened = True
    presence.wait_until_deserted(answers.pop)
    assert not answers


def test_the_command_keeps_to_its_token_and_ends_with_its_last_page(browser, tmp_path):
    with viewing("-o", tmp_path, cwd=tmp_path) as served:
        assert served.request("/ask/list", {"path": str(tmp_path)})[0] == 403
        status, body = served.request("ask/list", {"path": str(tmp_path)})
        assert (status, json.loads(body)["path"]) == (200, str(tmp_path))
        with browser.new_context() as context:
            first, second = context.new_page(), context.new_page()
            with first.expect_request("**/presence"):
                first.goto(served.url)
            second.goto(served.url)
            with second.expect_request("**/presence"):
                first.close()
        assert served.process.wait(60) == 0
        assert served.process.stderr.read().count("\n") == 1

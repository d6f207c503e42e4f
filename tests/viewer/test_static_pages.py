"""The pages that are files, opened as a double click opens them: as file://."""

import io

import numpy as np
import tifffile
from click.testing import CliRunner
from PIL import Image
from scenes import save_frames, sweep, texture

import allsharp
from allsharp.batch import run_batch
from allsharp.cli.main import main

FRAMES = sweep(texture((72, 96)), 3)


def pictures_shown(page):
    """How many there are. One that does not load raises."""
    script = "(all) => Promise.all(all.map((each) => (each.loading = 'eager', each.decode())))"
    return len(page.locator("img").evaluate_all(script))


def test_the_contact_sheet_leads_to_a_verdict(tmp_path, page):
    save_frames(tmp_path / "Käfer #1 50%", FRAMES)
    summary = run_batch(tmp_path, tmp_path / "é out", method="pyramid", workers=1)
    page.goto(summary.sheet.as_uri())
    assert pictures_shown(page) == 1
    page.click("a[href$='.html']")
    page.wait_for_selector("[alt='The depth map']")
    assert pictures_shown(page) >= 2


def test_the_verdict_shows_every_channel(tmp_path, page):
    planes = np.stack([FRAMES[..., 0]] * 2, axis=1).astype(np.uint16)
    planes[:, 0, :, 48:] = planes[:, 1, :, :48] = 0
    tifffile.imwrite(tmp_path / "cells.ome.tif", planes, metadata={"axes": "ZCYX"})
    result = allsharp.stack(tmp_path / "cells.ome.tif", method="pyramid", threads=1)
    result.save(tmp_path / "out.tif", report=tmp_path / "out.html")
    page.goto((tmp_path / "out.html").as_uri())
    shown = Image.open(io.BytesIO(page.locator("[alt='The fused picture']").screenshot()))
    left, right = (
        half.mean(axis=(0, 1)) for half in np.array_split(np.array(shown)[..., :3], 2, 1)
    )
    assert min(left.max(), right.max()) > 100
    assert left.argmax() != right.argmax()


def test_a_comparison_has_its_pictures(tmp_path, page):
    save_frames(tmp_path / "pairs", FRAMES[:1], "01-A.png")
    save_frames(tmp_path / "pairs", FRAMES[2:], "01-B.png")
    arguments = ["evaluate", str(tmp_path / "pairs"), "-o", str(tmp_path / "out")]
    outcome = CliRunner().invoke(main, [*arguments, "--method", "pyramid", "--threads", "1"])
    assert outcome.exit_code == 0, outcome.output
    page.goto((tmp_path / "out" / "report.html").as_uri())
    assert pictures_shown(page) >= 3

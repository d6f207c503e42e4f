import hashlib
import json
import shutil

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from scenes import motion, save_frames, sweep, texture

import allsharp
from allsharp import io
from allsharp.cli.main import main
from allsharp.recipes import Recipe

FRAMES = sweep(texture(), motions=[motion(x=0.7 * step) for step in range(5)])


@pytest.fixture
def shots(tmp_path):
    return save_frames(tmp_path / "shots", FRAMES)


def recorded(source, path, **options):
    result = allsharp.stack(source, **options)
    io.write_json(path, result.recipe())
    return result


@pytest.mark.parametrize(
    "options",
    [{}, {"frames": "4:0:-1", "method": "dwt", "levels": 2, "crop": False, "reference": 1}],
)
def test_the_same_picture_is_made_again_even_after_a_move(shots, tmp_path, options):
    io.write_picture(tmp_path / "dark.png", np.full_like(FRAMES[0], 4))
    first = recorded(shots, tmp_path / "r.json", dark=tmp_path / "dark.png", **options)
    again = Recipe.load(tmp_path / "r.json", [shutil.move(shots, tmp_path / "moved")]).run()
    assert np.array_equal(again.image, first.image)
    assert np.array_equal(again.depth, first.depth)


def test_every_changed_or_missing_input_is_named(shots, tmp_path):
    recorded(shots, report := tmp_path / "r.json")
    entry = json.loads(report.read_text())["recipe"]["inputs"]["frames"][0]
    assert entry["sha256"] == hashlib.sha256((shots / "00.png").read_bytes()).hexdigest()
    io.write_picture(shots / "01.png", FRAMES[2])
    (shots / "03.png").unlink()
    with pytest.raises(allsharp.InputError, match=r"01.png has changed, \S*03.png is missing;"):
        Recipe.load(report)


def test_a_report_from_windows_finds_its_frames_by_name(shots, tmp_path):
    recorded(shots, path := tmp_path / "r.json")
    report = json.loads(path.read_bytes())
    for number, entry in enumerate(report["recipe"]["inputs"]["frames"]):
        entry["path"] = rf"Q:\shots\{number:02}.png"
    path.write_text(json.dumps(report))
    assert Recipe.load(path, [shots]).inputs["frames"] == sorted(shots.iterdir())


def test_the_recorded_transforms_decide(shots, tmp_path):
    first = recorded(shots, path := tmp_path / "r.json")
    report = json.loads(path.read_text())
    report["alignment"]["frames"][0]["matrix"][1][2] += 3
    path.write_text(json.dumps({**report, "allsharp": "0.0.1"}))
    again = Recipe.load(path).run()
    assert again.alignment.matrices[0, 1, 2] == first.alignment.matrices[0, 1, 2] + 3
    assert "allsharp 0.0.1" in again.notices[-1]


@pytest.mark.parametrize(
    ("text", "words"),
    [("", "not a recipe"), ("[]", "not a recipe"), ('{"version": 9}', "newer")],
)
def test_other_files_are_refused(tmp_path, text, words):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(allsharp.InputError, match=words):
        Recipe.load(tmp_path / "r.json")


def test_an_array_cannot_be_made_again(tmp_path):
    recorded(FRAMES, tmp_path / "r.json")
    with pytest.raises(allsharp.InputError, match="from memory"):
        Recipe.load(tmp_path / "r.json")


def test_a_report_of_several_stacks_gives_each_again(tmp_path):
    lapse, report = np.moveaxis(FRAMES, 3, 0), tmp_path / "r.json"
    tifffile.imwrite(tmp_path / "in.ome.tif", lapse, metadata={"axes": "TZYX"})
    allsharp.stack_to(tmp_path / "in.ome.tif", tmp_path / "out.ome.tif", report=report, frames="1:")
    recipe = Recipe.load(report)
    again = [recipe.run(frames).image for frames in recipe.stacks()]
    assert np.array_equal(again, tifffile.imread(tmp_path / "out.ome.tif"))


def test_the_command_repeats_a_report(shots, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, ["stack", *map(str, arguments)], catch_exceptions=False)

    report, first, second = (tmp_path / name for name in ("r.json", "1.png", "2.png"))
    run(shots, "-o", first, "--report", report, "--method", "depth", "--align", "affine")
    assert run("--recipe", report, "-o", second).exit_code == 0
    assert first.read_bytes() == second.read_bytes()
    io.write_picture(shots / "01.png", FRAMES[2])
    outcome = run("--recipe", report, "-o", tmp_path / "3.png")
    assert (outcome.exit_code, "01.png has changed" in outcome.stderr) == (1, True)

from dataclasses import fields

import numpy as np
import pytest
from click.testing import CliRunner

from allsharp.cli.main import main
from allsharp.fusion.methods.dwt_sr.method import DwtSr
from allsharp.io import read_picture, write_picture
from allsharp.options import SparseSettings, declared
from allsharp.simulate import lens_pair
from allsharp.sparse import Dictionaries


@pytest.fixture(autouse=True)
def shots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shots").mkdir()
    for name, frame in zip("ab", lens_pair(seed=1, size=140), strict=False):
        write_picture(tmp_path / "shots" / f"{name}.png", frame)


def allsharp(line):
    return CliRunner().invoke(main, line.split())


@pytest.mark.parametrize(("method", "bands"), [("dwt-sr", 9), ("sr", 1)])
def test_saved_dictionaries_are_those_that_stacking_learns(tmp_path, method, bands):
    settings = f"shots --method {method} --patch 4 --stride 2 --atoms 20 --error-bound 5"
    for line in (
        f"dictionaries {settings} -o d.npz --draw d.png",
        "dictionaries --dictionaries d.npz --draw again.png",
        f"stack {settings} -o learnt.png",
        f"stack {settings} -o loaded.png --dictionaries d.npz",
    ):
        result = allsharp(line)
        assert result.exit_code == 0, result.output
    assert Dictionaries.load("d.npz").atoms.shape == (bands, 20, 4, 4)
    for names in (("d.png", "again.png"), ("learnt.png", "loaded.png")):
        np.testing.assert_array_equal(*(read_picture(tmp_path / name) for name in names))


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("dictionaries shots", 2, "-o FILE.npz"),
        ("dictionaries -o d.npz", 2, "either INPUT"),
        ("dictionaries shots -o d.png --draw d.png", 2, "same file"),
        ("dictionaries shots -o d.npz --draw d.gif", 1, "d.gif"),
        ("dictionaries shots -o shots/a.png --overwrite", 1, "one of the inputs"),
        ("dictionaries shots -o d.npz --method sr --levels 2", 2, "levels"),
        ("stack shots -o out.png --method sr --dictionaries shots/a.png", 1, "not a dictionary"),
        ("stack shots -o out.png --method sr --dictionaries none.npz", 1, "none.npz"),
    ],
)
def test_refusals_write_nothing(tmp_path, line, status, message):
    result = allsharp(line)
    assert result.exit_code == status
    assert message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["shots"]


def test_the_options_are_the_settings_with_their_defaults():
    options = {name: facts.default for name, facts in declared(SparseSettings).items()}
    defaults = {each.name: each.default for each in fields(DwtSr) if each.name != "device"}
    assert options == defaults

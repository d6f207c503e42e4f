import json

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from scenes import motion, save_frames, sweep, texture

from allsharp.cli.main import main
from allsharp.io import write_picture
from allsharp.metrics import score


@pytest.fixture
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures = np.random.default_rng(0).integers(0, 256, (4, 40, 48, 3), np.uint8)
    for name, picture in zip("fabc", pictures, strict=True):
        write_picture(tmp_path / f"{name}.png", picture)
    return pictures


def run(line):
    return CliRunner().invoke(main, ["score", *line.split()])


def test_json_is_one_flat_object(pictures):
    result = run("f.png a.png b.png --truth c.png --json")
    assert json.loads(result.stdout) == score(pictures[0], pictures[1:3], truth=pictures[3]).values
    assert not result.stderr


def test_a_folder_of_sources_leaves_out_the_fused_picture(pictures):
    result = run("f.png . --json --metric q_abf,q_y")
    expected = score(pictures[0], pictures[1:], metrics=["q_abf"])["q_abf"]
    assert json.loads(result.stdout) == {"q_abf": expected, "q_y": None}
    assert "q_y is undefined: there are more than two sources" in result.stderr


def test_the_sources_may_be_the_pages_of_one_file(pictures):
    tifffile.imwrite("pages.tif", pictures[1:3], photometric="rgb")
    assert run("f.png pages.tif").stdout == run("f.png a.png b.png").stdout != ""


def test_the_table_gives_directions(pictures):
    lines = run("f.png a.png b.png").stdout.splitlines()
    assert len(lines) == 17
    assert lines[-1].startswith("q_cv")
    assert "lower is better" in lines[-1]


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("f.png a.png small.png", 1, "small.png is 48 x 30 but a.png is 48 x 40"),
        ("f.png a.png gone.png", 1, "gone.png"),
        ("f.png a.png", 1, "two or more sources"),
        ("f.png a.png b.png --metric best", 2, "no metric 'best'"),
    ],
)
def test_bad_input_gets_one_line(pictures, tmp_path, line, status, words):
    write_picture(tmp_path / "small.png", pictures[0, :30])
    result = run(line)
    assert (result.exit_code, result.stderr.count("\n"), result.stdout) == (status, 1, "")
    assert words in result.stderr


def test_wildcards_that_the_shell_left_are_filled_in(pictures, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.png").rename(tmp_path / f"[1]{name}.png")
    result = run("f.png [1]*.png --json")
    assert json.loads(result.stdout) == score(pictures[0], pictures[1:3]).values


def test_a_simulation_s_truth_and_depth_are_not_taken_for_frames(pictures, tmp_path):
    (tmp_path / "simulation.json").write_text("{}")
    for arguments in (["score", "f.png", "."], ["stack", ".", "-o", "out.png"]):
        result = CliRunner().invoke(main, arguments)
        assert (result.exit_code, result.stderr) == (1, "error: .: is a simulation; give frames\n")


def test_the_papers_names_are_taken_and_a_clash_is_told(pictures):
    result = run("f.png a.png b.png --json --metric Q_AB/F,Q^{AB/F},Q_PWW,Q_cv")
    assert list(json.loads(result.stdout)) == ["q_abf", "q_m", "q_cv"]
    assert result.stderr.endswith("the PATN paper's Q_cv is Cvejic's, which is q_c\n")
    assert not run("f.png a.png b.png --metric q_cv").stderr


def test_a_cropped_result_is_told_remedies_that_work(pictures, tmp_path):
    save_frames(tmp_path / "in", sweep(texture(), 3, motions=[motion(x) for x in (-4, 0, 4)]))
    stack = "stack in -o out.png --method pyramid --overwrite "
    CliRunner().invoke(main, stack + "--aligned moved")
    assert "was cropped by allsharp stack" in run("out.png in").stderr
    assert run("out.png moved --metric sf").exit_code == 0
    CliRunner().invoke(main, stack + "--align none --no-crop")
    assert run("out.png in --metric sf").exit_code == 0

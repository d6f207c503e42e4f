import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from scenes import motion, save_frames, sweep, texture

from allsharp import InputError, retouch
from allsharp.cli.main import main
from allsharp.io.profiles import profile
from allsharp.retouch import Project, Source, Stroke, ordering
from allsharp.run.description import Run
from allsharp.run.fingerprint import Fingerprint

STROKE = Stroke(Source("frame", (1,)), ((150.0, 70.0),), 30, 1, match=False)


@pytest.fixture
def project(tmp_path):
    exif = Image.Exif()
    exif[0x0110] = "Macro 1"
    frames = sweep(texture(), 5, motions=[motion(3 * n, 2 * n) for n in range(5)])
    folder = save_frames(tmp_path / "fly", frames, exif=exif, icc_profile=profile("adobe"))
    described = Run((folder,), {"method": "pyramid"})
    return Project(described, (STROKE,), frames=Fingerprint.of(described.open()))


def run(*arguments):
    return CliRunner().invoke(main, ["retouch", *map(str, arguments)])


def test_a_project_comes_back_whole_and_moves_with_its_frames(tmp_path, project):
    project = project.add(replace(STROKE, source=Source.parse("slab-1-3"))).undo()
    project.save(tmp_path / "fly.json")
    assert Project.load(tmp_path / "fly.json") == project
    assert len(project.redo().strokes) == 2
    assert not project.add(STROKE).undone
    (moved := tmp_path / "moved").mkdir()
    for name in ("fly", "fly.json"):
        (tmp_path / name).rename(moved / name)
    assert Project.load(moved / "fly.json").run.inputs == (moved / "fly",)


def test_the_command_paints_and_keeps_the_metadata(tmp_path, project):
    project.save(path := tmp_path / "fly.json")
    assert "with 1 stroke" in run(path, "-o", tmp_path / "out.png").stdout
    plain = retouch.apply(replace(project, strokes=()))
    with Image.open(tmp_path / "out.png") as image:
        assert (image.info["icc_profile"], image.getexif()[0x0110]) == (profile("adobe"), "Macro 1")
        pixels = np.array(image)
    assert np.array_equal(pixels[62:78, 142:158], plain.sources.frame(1)[62:78, 142:158])
    assert np.array_equal(pixels[:, :130], plain.image[:, :130])
    assert "--overwrite" in run(path, "-o", tmp_path / "out.png").stderr
    assert "one of the inputs" in run(path, "-o", tmp_path / "fly/00.png", "--overwrite").stderr


def test_strokes_stay_on_the_subject_when_the_framing_changes(project):
    before = retouch.apply(project)
    placed = project.placed_on(before)
    after = retouch.apply(replace(placed, run=replace(project.run, left_out=frozenset({0, 2}))))
    ((x, y),) = np.rint(placed.placed_on(after).strokes[0].points).astype(int)
    assert (x, y) != (150, 70)
    difference = (
        after.image[y - 8 : y + 8, x - 8 : x + 8].astype(int) - before.image[62:78, 142:158]
    )
    assert np.abs(difference).mean() < 1


@pytest.mark.parametrize("now", [[4, 0, 2], [2, 0, 4]])
def test_a_slab_keeps_its_frames_without_its_ends_whichever_way_they_are_sorted(now):
    order = ordering.merged([4, 1, 0, 3, 2], now)
    assert [now[n] for n in ordering.span(Source("slab", (1, 3)), now, order)] == [0]


def test_a_project_of_version_2_opens(tmp_path, project):
    project.save(path := tmp_path / "fly.json")
    saved = json.loads(path.read_text()) | {"version": 2}
    del saved["order"]
    path.write_text(json.dumps(saved))
    assert Project.load(path) == project


def test_strokes_from_a_left_out_frame_are_skipped_with_a_notice(tmp_path, project):
    project = replace(project, run=replace(project.run, left_out=frozenset({1})))
    project.save(tmp_path / "fly.json")
    assert "with 0 strokes" in run(tmp_path / "fly.json", "-o", tmp_path / "out.png").stdout
    result = retouch.apply(project)
    assert "skipped" in result.notices[-1]
    assert np.array_equal(result.image, retouch.apply(project.undo()).image)


def test_other_frames_are_refused(tmp_path, project):
    save_frames(tmp_path / "fly", sweep(texture(seed=3), 5))
    with pytest.raises(InputError, match="other frames"):
        retouch.apply(project)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "newer allsharp"),
        ({"format": "other"}, "no retouch project"),
        ({"strokes": [STROKE.to_dict() | {"size": 1e9}]}, "damaged"),
        ({"strokes": [STROKE.to_dict() | {"points": [[float("nan"), 1]]}]}, "damaged"),
        ({"anchors": {"2": [0] * 9}}, "damaged"),
        ({"options": {"reference": "x"}}, "damaged"),
        ({"inputs": ["gone"]}, "gone"),
    ],
)
def test_a_bad_project_gets_one_line(tmp_path, project, change, message):
    project.save(path := tmp_path / "fly.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    result = run(path, "-o", tmp_path / "out.png")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
    assert not (tmp_path / "out.png").exists()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(
    st.sampled_from(
        ["version", "inputs", "part", "options", "left_out", "anchors", "order", "strokes"]
    ),
    st.recursive(
        st.none() | st.floats() | st.integers() | st.text(max_size=3),
        lambda inner: (
            st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
        ),
    ),
)
def test_loading_anything_raises_only_input_errors(tmp_path, project, key, value):
    project.save(path := tmp_path / "fly.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    with suppress(InputError):
        Project.load(path)

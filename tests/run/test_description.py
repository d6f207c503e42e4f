import inspect
import json
import threading
from dataclasses import replace

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from scenes import motion, save_frames, sweep, texture
from threadpoolctl import threadpool_info, threadpool_limits

import allsharp
from allsharp import io, retouch
from allsharp.cli import batch, stack, view
from allsharp.cli.main import main
from allsharp.options import OF_A_RUN, Options, declared
from allsharp.recipes import Recipe
from allsharp.run.description import Run

FRAMES = sweep(texture(), motions=[motion(1.7 * n, scale=1 + 0.003 * n) for n in range(5)])


def test_every_way_to_run_gives_the_same_pixels(tmp_path):
    shots, out = save_frames(tmp_path / "shots", FRAMES), tmp_path / "out.png"
    options = {"frames": "1:", "reference": 0, "crop": False, "align": "similarity"}
    words = f"{shots} --frames 1: --reference 0 --no-crop --align similarity".split()
    report = tmp_path / "out.json"
    CliRunner().invoke(main, ["stack", *words, "-o", str(out), "--report", str(report)])
    retouch.Project(Run((shots,), options)).save(tmp_path / "project.json")
    summary = allsharp.run_batch(shots, tmp_path / "batch", workers=1, **options)
    expected = allsharp.stack(shots, **options).image
    assert not np.array_equal(expected, allsharp.stack(shots).image)
    for picture in (
        io.read_picture(out),
        Recipe.load(report).run().image,
        io.read_picture(summary.fused["shots"].result),
        retouch.apply(tmp_path / "project.json").image,
    ):
        np.testing.assert_array_equal(picture, expected)


@pytest.mark.parametrize("module", [stack, batch, view])
def test_each_command_offers_every_option(module):
    assert OF_A_RUN.keys() <= {parameter.name for parameter in module.command.params}


def test_stack_names_each_option_with_its_default():
    parameters = inspect.signature(allsharp.stack).parameters
    for name, facts in declared(Options).items():
        assert parameters[name].default == facts.default


def test_numpy_scalars_are_values_like_any_other(tmp_path):
    result = allsharp.stack(
        FRAMES,
        method=np.str_("dwt"),
        reference=np.int64(1),
        crop=np.False_,
        levels=np.int32(2),
        z_step=np.float32(0.5),
        memory=np.int64(2**31),
    )
    result.save(tmp_path / "a.png", report=tmp_path / "a.json", relief=np.float32(2))
    report = json.loads((tmp_path / "a.json").read_bytes())
    assert (report["options"]["reference"], report["settings"]["levels"]) == (1, 2)


def test_a_run_is_stored_whole(tmp_path):
    keywords = {"method": "dwt", "levels": 2, "frames": slice(1, None), "dark": tmp_path / "d.png"}
    run = Run((tmp_path / "a",), keywords, part=1, left_out=frozenset({2}))
    stored = json.loads(json.dumps(run.to_dict(tmp_path)))
    assert stored["inputs"] == ["a"]
    assert Run.from_dict(stored, tmp_path) == replace(run, keywords=run.stored_keywords())
    assert "levels" not in run.changed(method="auto").keywords


def test_overlapping_runs_leave_the_threads_of_other_libraries_as_they_were():
    def state():
        return cv2.getNumThreads(), [pool["num_threads"] for pool in threadpool_info()]

    first_began, second_began, first_ended = (threading.Event() for _ in range(3))

    def first():
        allsharp.stack(FRAMES, progress=lambda *_: first_began.set() or second_began.wait(60))
        first_ended.set()

    cv2.setNumThreads(3)
    with threadpool_limits(2):
        before, thread = state(), threading.Thread(target=first)
        thread.start()
        first_began.wait(60)
        allsharp.stack(FRAMES, progress=lambda *_: second_began.set() or first_ended.wait(60))
        thread.join()
        assert state() == before

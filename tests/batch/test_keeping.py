"""No run of a batch costs an earlier result."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from batch_samples import frames_of, results, tree

from allsharp import io
from allsharp.batch import read_batch, run_batch

pytestmark = pytest.mark.usefixtures("in_process")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    kept = (p for p in files if p.suffix in (".tif", ".png", ".glb"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in kept}


def planes(path, seed):
    path.mkdir(parents=True)
    for number, frame in enumerate([*frames_of(seed), np.zeros_like(frames_of(0)[0])]):
        tifffile.imwrite(path / f"{number}.tif", frame)  # of equal size, the last one the same


def z_stack(path, seed, times=1):
    path.mkdir(parents=True, exist_ok=True)
    lapse = np.array([frames_of(seed + 10 * time)[..., 0] for time in range(times)])
    tifffile.imwrite(path / "scan.ome.tif", lapse, metadata={"axes": "TZYX"})


@pytest.mark.parametrize("write", [planes, z_stack])
@pytest.mark.parametrize("second", ["tuesday", "monday"])
def test_another_shoot_with_the_same_names_and_sizes_is_another_stack(tmp_path, write, second):
    write(tmp_path / "monday/sample", 0)
    run_batch(tmp_path / "monday", out := tmp_path / "out")
    before = contents(out)
    shutil.rmtree(tmp_path / "monday")
    write(tmp_path / second / "sample", 1)
    (name,) = run_batch(tmp_path / second, out).fused
    assert name.endswith("-2")
    assert before.items() < contents(out).items()


def test_a_file_that_has_grown_keeps_the_names_of_its_stacks(tmp_path):
    for times in (2, 3):
        z_stack(tmp_path / "in", 0, times)
        run_batch(tmp_path / "in", tmp_path / "out")
    assert results(tmp_path / "out") == [f"scan_T{time}.ome.tif" for time in range(3)]


def test_other_options_replace_a_file_only_by_its_successor(tmp_path):
    root, out = tree(tmp_path / "in", "a"), tmp_path / "out"
    masters = {"format": "tif", "depth": True, "mesh": True, "aligned": True}
    run_batch(root, out, **masters)
    before = contents(out)
    assert run_batch(root, out, format="jpg", aligned=True).fused
    assert (contents(out), results(out)) == (before, ["a.jpg", "a.tif"])
    assert run_batch(root, out, **masters, frames=":2").fused  # they are still batch's own
    assert contents(out)["a.tif"] != before["a.tif"]
    assert len(list(out.glob("allsharp/aligned/a/*.tif"))) == 2


@pytest.mark.parametrize("refused", ["touch", "replace"])
def test_a_redo_that_fails_leaves_the_earlier_results(tmp_path, monkeypatch, refused):
    root, out = tree(tmp_path / "in", "a"), tmp_path / "out"
    run_batch(root, out)
    before, real = contents(out), getattr(Path, refused)

    def guarded(path, *arguments, **options):
        if Path(*arguments[:1] or [path]).parent == out / "allsharp/thumbnails":
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, refused, guarded)
        assert run_batch(root, out, method="depth").failed
    assert contents(out) == before
    assert read_batch(out)[0].result.is_file()
    assert run_batch(root, out, method="depth").fused


def test_every_file_is_on_the_disk_before_it_takes_a_name(tmp_path, monkeypatch):
    synced, unsynced, rename = set(), [], Path.replace

    def watched(path, target):
        unsynced.extend([target] * (path.stat().st_ino not in synced))
        return rename(path, target)

    monkeypatch.setattr(os, "fsync", lambda number: synced.add(os.fstat(number).st_ino))
    monkeypatch.setattr(Path, "replace", watched)
    run_batch(tree(tmp_path / "in", "a"), tmp_path / "out", depth="ome.tif", slabs=True)
    assert synced
    assert not unsynced


def test_a_result_that_was_cut_short_is_redone_and_a_retouched_one_is_not(tmp_path):
    root, out = tree(tmp_path / "in", "cut", "retouched"), tmp_path / "out"
    run_batch(root, out)
    io.write_picture(out / "retouched.png", io.read_picture(out / "retouched.png")[:20])
    before = contents(out)
    os.truncate(out / "cut.png", 100)
    summary = run_batch(root, out)
    assert (list(summary.fused), list(summary.kept)) == (["cut"], ["retouched"])
    assert contents(out) == before

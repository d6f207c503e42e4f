import codecs
import csv
import errno
import json
import os
import shutil
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
import tifffile
from batch_samples import frames_of, results, shoot, tree, untouched
from click.testing import CliRunner
from scenes import save_frames

import allsharp
from allsharp import io
from allsharp.batch import read_batch, run_batch, runner
from allsharp.batch.found import Found
from allsharp.batch.records import Record, worst_first
from allsharp.batch.store import locked
from allsharp.batch.watching import Settling
from allsharp.cli import batch, stack
from allsharp.cli.main import main
from allsharp.recipes import Recipe
from allsharp.run import pipeline
from allsharp.run.description import FILE_OPTIONS, Run

pytestmark = pytest.mark.usefixtures("in_process")


def run(*arguments):
    return CliRunner().invoke(main, ["batch", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def root(tmp_path):
    return tree(tmp_path / "in", "a", "b")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_results_are_those_of_stack_under_the_same_options(root, out):
    options = ("--method", "pyramid", "--frames", "1:", "--no-crop", "--format", "tif")
    extras = ("--depth", "--confidence", "map.png", "--aligned", "--report", "--mesh")
    assert run(root, "-o", out, *options, *extras).exit_code == 0
    assert sorted(path.name for path in out.iterdir()) == ["a.tif", "allsharp", "b.tif"]
    expected = allsharp.stack(root / "b", method="pyramid", frames="1:", crop=False)
    assert np.array_equal(io.read_picture(out / "b.tif"), expected.image)
    assert np.array_equal(tifffile.imread(out / "allsharp/depth/b.tif"), expected.height)
    for name in ("confidence/b.png", "aligned/b/aligned_0001.tif", "reports/b.html", "mesh/b.glb"):
        assert (out / "allsharp" / name).is_file()
    again = Recipe.load(out / "allsharp/reports/b.json").run()
    assert np.array_equal(again.image, expected.image)


def test_every_option_of_stack_is_offered_and_only_inputs_are_paths():
    offered = {option.name: option for option in batch.command.params}
    of_one_stack = {"inputs", "files_from", "recipe", "form"}
    assert {option.name for option in stack.command.params} - set(offered) <= of_one_stack
    paths = {name for name, option in offered.items() if option.type.name == "path"}
    assert paths == {"source", "output", *FILE_OPTIONS}


def test_each_stack_of_a_file_gets_its_own_result(tmp_path, out):
    lapse = np.array([frames_of(seed)[..., 0] for seed in (0, 1)])
    tifffile.imwrite(tmp_path / "lapse.ome.tif", lapse, metadata={"axes": "TZYX"})
    record = run_batch(tmp_path / "lapse.ome.tif", out).fused["lapse_T1"]
    expected = allsharp.stack(allsharp.open_stacks(tmp_path / "lapse.ome.tif")[1]).image
    assert np.array_equal(tifffile.imread(record.result), expected)
    assert np.array_equal(Recipe.load(record.report).run().image, expected)
    assert len(run_batch(tmp_path / "lapse.ome.tif", out).kept) == 2


def test_only_what_is_missing_failed_or_changed_is_done_again(tmp_path, out):
    root = tree(tmp_path / "in", "changed", "failed", "missing", "same", "touched")
    good = (root / "failed/01.png").read_bytes()
    (root / "failed/01.png").write_bytes(good[:200])
    first = run(root, "-o", out)
    assert first.exit_code == 1
    assert first.stderr.splitlines()[-1].startswith(f"failed: failed: {root / 'failed/01.png'}")
    assert results(out) == ["changed.png", "missing.png", "same.png", "touched.png"]
    before = untouched(out)
    (root / "failed/01.png").write_bytes(good)
    (out / "missing.png").unlink()
    save_frames(root / "changed", frames_of(0)[:1] // 2)
    os.utime(root / "touched/00.png", (1e9, 1e9))
    second = run_batch(root, out, method="auto", threads=1)
    assert (set(second.fused), second.failed) == ({"changed", "failed", "missing"}, {})
    assert all(untouched(out)[name] == before[name] for name in ("same.png", "touched.png"))
    assert not run_batch(root, out).fused


def test_other_options_or_overwrite_redo_all(root, out):
    run_batch(root, out, depth="tif")
    assert len(run_batch(root, out, format="jpg").fused) == 2
    assert results(out) == ["a.jpg", "a.png", "b.jpg", "b.png"]
    assert len(run_batch(root, out, format="jpg", overwrite=True).fused) == 2


def test_moving_the_input_and_the_output_redoes_nothing(root, out, tmp_path):
    run_batch(root, out)
    summary = run_batch(root.rename(tmp_path / "in2"), out.rename(tmp_path / "out2"))
    assert (set(summary.kept), summary.fused) == ({"a", "b"}, {})
    assert all(Path(path).exists() for path in read_batch(tmp_path / "out2")[0].run.inputs)


def test_a_card_that_was_formatted_and_used_again_replaces_nothing(tmp_path, out):
    run_batch(shoot(tmp_path / "card", frames_of(0), first=1, start=0), out)
    run_batch(shoot(tmp_path / "card", frames_of(1), first=1, start=9000), out)
    assert results(out) == ["card-2.jpg", "card.jpg"]


def test_files_of_others_are_never_replaced(root, out):
    out.mkdir()
    (out / "A.PNG").write_bytes(b"mine")
    run_batch(root, out)
    (out / "b.png").write_bytes(b"retouched")
    assert not run_batch(root, out).fused
    summary = run_batch(root, out, overwrite=True)
    assert "changed since" in summary.failed["b"].error
    assert results(out) == ["A.PNG", "a-2.png", "b.png"]
    assert [(out / name).read_bytes() for name in ("A.PNG", "b.png")] == [b"mine", b"retouched"]


def test_a_run_cut_short_at_any_rename_is_completed_by_the_next(tmp_path, monkeypatch):
    root, rename = tree(tmp_path / "in", "a"), Path.replace
    run_batch(root, tmp_path / "old")
    save_frames(root / "a", frames_of(0)[:1] // 2)
    for allowed in range(5):
        out, renames = (
            shutil.copytree(tmp_path / "old", tmp_path / str(allowed)),
            iter(range(allowed)),
        )

        def mortal(path, target, renames=renames):
            if "work" not in target.parts[-5:] and next(renames, None) is None:
                raise KeyboardInterrupt
            return rename(path, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", mortal)
            with pytest.raises(KeyboardInterrupt):
                run_batch(root, out)
        assert set(run_batch(root, out).fused) == {"a"}
        assert np.array_equal(io.read_picture(out / "a.png"), allsharp.stack(root / "a").image)


def test_running_out_of_memory_is_tried_again_and_then_named(root, out, monkeypatch):
    real, calls = pipeline.execute, []

    def greedy(frames, *options):
        calls.append(frames.paths[0].parent.name)
        if calls[-1] == "a" or calls.count("b") == 1:
            raise MemoryError
        return real(frames, *options)

    monkeypatch.setattr(pipeline, "execute", greedy)
    summary = run_batch(root, out)
    assert (sorted(calls), set(summary.fused)) == (["a", "a", "b", "b"], {"b"})
    assert "out of memory" in summary.failed["a"].error
    shutil.rmtree(root / "a")
    run_batch(root, out)
    assert [record.name for record in read_batch(out)] == ["b"]


def test_a_full_disk_ends_the_run_with_one_line_and_no_partial_file(root, out, monkeypatch):
    write = Path.write_bytes

    def full(path, data):
        write(path, data[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        outcome = run(root, "-o", out)
    assert outcome.exit_code == 1
    assert "disk is full" in outcome.stderr.splitlines()[-1]
    assert {path.name for path in out.rglob("*") if path.is_file()} <= {"lock"}
    assert run(root, "-o", out).exit_code == 0


def test_a_result_that_another_program_holds_fails_alone(root, out, monkeypatch):
    run_batch(root, out)
    rename = Path.replace

    def guarded(path, target):
        if target == out / "a.png":
            raise PermissionError(errno.EACCES, "in use")
        rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", guarded)
        summary = run_batch(root, out, overwrite=True)
    assert set(summary.fused) == {"b"}
    assert summary.failed["a"].error.startswith(f"{out / 'a.png'}: cannot be written")
    assert set(run_batch(root, out).fused) == {"a"}


def test_what_macos_writes_beside_a_file_is_no_result(root, out, monkeypatch):
    write = Path.write_bytes
    monkeypatch.setattr(
        Path, "write_bytes", lambda p, data: write(p.with_name(f"._{p.name}"), b"") + write(p, data)
    )
    assert not [name for name in run_batch(root, out).fused["a"].files if "._" in name]


def test_an_output_inside_the_input_is_not_taken_for_a_stack(root):
    for out in (root / "out", root / "out", root / "other"):
        assert [item.name for item in run_batch(root, out).planned] == ["a", "b"]


def test_bad_requests_are_refused_in_one_line(root, out, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "mine/allsharp/work").mkdir(parents=True)
    for status, words, *arguments in (
        (1, "input itself", root, "-o", root),
        (1, "not a folder", root, "-o", root / "a/00.png"),
        (1, "check the path", tmp_path / "none", "-o", out),
        (1, "no pictures", tmp_path / "empty", "-o", out),
        (1, "not from a batch", root, "-o", tmp_path / "mine"),
        (1, "dark.png", root, "-o", out, "--dark", tmp_path / "dark.png"),
        (2, "glb", root, "-o", out, "--mesh", "fbx"),
        (2, "wavelet", root, "-o", out, "--wavelet", "haar"),
    ):
        outcome = run(*arguments)
        assert (outcome.exit_code, len(outcome.stderr.splitlines())) == (status, 1)
        assert words in outcome.stderr
    assert not out.exists()
    with locked(out):
        assert "another batch is running" in run(root, "-o", out).stderr


def test_a_newer_record_is_refused_and_one_that_points_outside_is_ignored(root, out):
    record = run_batch(root, out).fused["a"]
    record.path.write_text(json.dumps({**record.to_dict(), "files": {"../in/a/00.png": [0, ""]}}))
    assert [each.name for each in read_batch(out)] == ["b"]
    record.path.write_text(json.dumps({**record.to_dict(), "version": 3}))
    assert "newer allsharp" in run(root, "-o", out).stderr


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [v for name, v in attributes if name in ("src", "href") and v[0] != "#"]

    def handle_data(self, data):
        self.text += data


@pytest.mark.skipif(os.name == "nt", reason="it allows no such names")
def test_the_sheet_puts_the_worst_first_and_keeps_names_as_text(tmp_path, out):
    root = tree(tmp_path / "in", "=1+1 #%é", "z<script>x")
    (root / "z<script>x/00.png").write_bytes(b"")
    sheet = run_batch(root, out).sheet
    page = Page(sheet.read_text(encoding="utf-8"))
    assert "script" not in page.tags
    assert page.text.index("z<script>x") < page.text.index("=1+1 #%é")
    assert len(page.links) == 4
    assert all((sheet.parent / unquote(link)).is_file() and "#" not in link for link in page.links)
    table = sheet.with_suffix(".csv").read_bytes()
    assert table.startswith(codecs.BOM_UTF8)  # or Excel misreads every accent
    rows = list(csv.DictReader(table.decode("utf-8-sig").splitlines()))
    assert [row["name"] for row in rows] == ["z_script_x", "'=1+1 #%é"]
    assert rows[0]["verdict"] == "failed"


def test_the_order_is_by_grade_and_then_by_how_much_is_in_doubt(out):
    grades = {"a": ("pass", 0), "b": ("review", 0.1), "c": ("review", 0.3), "d": ("reshoot", 0.2)}
    records = [
        Record(out, name, "", Run(), verdict={"grade": grade, "reasons": [{"share": share}]})
        for name, (grade, share) in grades.items()
    ]
    assert [record.name for record in worst_first(records)] == ["d", "c", "b", "a"]


def test_watching_fuses_each_stack_once_when_it_is_whole(tmp_path, out, monkeypatch):
    card, first, now, fused = tmp_path / "card", frames_of(0, 4), [0.0], []
    card.mkdir()
    last = card / "IMG_0004.JPG"
    whole = (shoot(tmp_path / "spare", first[3:], first=4, start=3) / last.name).read_bytes()
    events = {
        1: lambda: shoot(card, first[:2], first=1, start=0),
        4: lambda: shoot(card, first[2:3], first=3, start=2),
        7: lambda: last.write_bytes(whole[:900]),
        10: lambda: last.write_bytes(whole),
        13: lambda: shoot(card, frames_of(1), first=5, start=60),
    }

    class Clock:
        monotonic = staticmethod(lambda: now[0])

        @staticmethod
        def sleep(seconds):
            now[0] += 1
            events.get(now[0], lambda: None)()

    monkeypatch.setattr(runner, "time", Clock)
    summary = run_batch(
        card, out, watch=True, progress=lambda *_: now[0] < 30,
        on_stack=lambda record: fused.append((now[0], record.name, record.frames, record.error)),
    )  # fmt: skip
    assert fused == [(15, "IMG_0001", 4, None), (18, "IMG_0005", 3, None)]
    assert len(summary.fused) == 2


def test_a_slow_rail_is_given_longer(out):
    settling, slow = Settling(5), [Found("a", out, frames=3, shot=(0, 20))]
    assert [settling.ready(slow, now)[0] for now in (0, 29, 30, 31)] == [False, False, True, False]

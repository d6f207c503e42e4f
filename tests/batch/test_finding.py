import os
import shutil

import numpy as np
import pytest
import tifffile
from batch_samples import frames_of, shoot, tree
from hypothesis import given
from hypothesis import strategies as st
from io_samples import write_dng
from scenes import save_frames

from allsharp import io
from allsharp.batch import naming, run_batch
from allsharp.batch.found import Found

pytestmark = pytest.mark.usefixtures("in_process")


def plan(source, **options):
    summary = run_batch(source, source.parent / "out", dry_run=True, **options)
    assert not (source.parent / "out").exists()
    stacks = {item.picture: item.stack.frames for item in summary.planned}
    return stacks, [path.name for path in summary.singles]


def test_a_real_card_is_split_into_its_bursts(shared, tmp_path):
    summary = run_batch(shared / "data/formats/burst-grouping", tmp_path / "out", dry_run=True)
    found = {int(item.name[4:]): item.stack.frames for item in summary.planned}
    assert found == {4370: 5, 4377: 8, 4388: 6, 4406: 10, 4416: 10, 4426: 6, 4436: 7, 4446: 7,
                     4456: 6, 4490: 3, 4499: 2, 4509: 2}  # fmt: skip
    assert len(summary.singles) == 25


def test_real_stacks_stay_whole(shared, tmp_path):
    for folder in (shared / "data/stacks").iterdir():
        summary = run_batch(folder, tmp_path / "out", dry_run=True)
        assert (len(summary.planned), summary.singles) == (1, []), folder


def test_time_and_subject_each_part_stacks(tmp_path):
    card = shoot(tmp_path / "card", frames_of(0, 5), first=1, start=0)
    shoot(card, frames_of(1, 4), first=6, start=5)  # another subject without a pause
    shoot(card, frames_of(1, 4), first=10, start=40)  # the same one again after a pause
    shoot(card, frames_of(2)[:1], first=14, start=44)
    shoot(card, frames_of(2)[:1], first=15, start=4000)
    stacks = {"IMG_0001.jpg": 5, "IMG_0006.jpg": 4, "IMG_0010.jpg": 4}
    assert plan(card) == (stacks, ["IMG_0014.JPG", "IMG_0015.JPG"])
    assert plan(card, min_frames=5)[0] == {"IMG_0001.jpg": 5}


def test_a_sweep_survives_a_pause_a_stray_and_the_counter_starting_again(tmp_path):
    frames = frames_of(0, 9)
    card = shoot(tmp_path / "card", frames[:4], first=9996, start=0)
    shoot(card, [*frames[4:7], frames_of(1)[0], *frames[7:]], first=1, start=30)
    shoot(card, frames_of(2), first=7, start=500)
    assert plan(card) == ({"IMG_9996.jpg": 10, "IMG_0007.jpg": 3}, [])


def test_frames_blurred_to_nothing_stay_with_their_stack(tmp_path):
    blank = np.full_like(frames_of(0)[0], 120)
    card = shoot(tmp_path / "card", [blank, *frames_of(0), blank, *frames_of(1)], first=1, start=0)
    assert plan(card) == ({"IMG_0001.jpg": 5, "IMG_0006.jpg": 3}, [])


def test_without_times_only_a_flat_folder_is_split(tmp_path):
    (tmp_path / "in").mkdir()
    folder = save_frames(tmp_path / "in" / "mixed", [*frames_of(0), *frames_of(1)])
    assert plan(folder)[0] == {"00.png": 3, "03.png": 3}
    assert plan(folder.parent)[0] == {"mixed.png": 6}


def test_an_unreadable_file_stays_with_its_stack(tmp_path):
    card = shoot(tmp_path / "card", frames_of(0, 5), first=1, start=0)
    shoot(card, frames_of(1, 4), first=6, start=60)
    (card / "IMG_0003.JPG").write_bytes(b"")
    (card / "IMG_0009.JPG").write_bytes((card / "IMG_0009.JPG").read_bytes()[:1500])
    assert plan(card) == ({"IMG_0001.jpg": 5, "IMG_0006.jpg": 4}, [])


def test_raw_files_with_their_jpegs_give_one_tiff(tmp_path):
    pytest.importorskip("rawpy")
    card = shoot(tmp_path / "card", frames_of(0), first=1, start=0)
    for number, frame in enumerate(frames_of(0), 1):
        write_dng(card / f"IMG_{number:04}.dng", frame)
    assert plan(card) == ({"card.tif": 3}, [])
    for path in card.glob("*.JPG"):
        path.unlink()
    assert plan(card) == ({"card.tif": 3}, [])


def test_files_and_named_planes_hold_several_stacks(tmp_path):
    folder, planes = tmp_path / "scans", frames_of(0)[..., 0]
    (folder / "plate").mkdir(parents=True)
    tifffile.imwrite(folder / "pages.tif", planes, photometric="minisblack")
    io.write_picture(folder / "pages.jpg", planes[0])
    tifffile.imwrite(folder / "lapse.ome.tif", np.array([planes] * 2), metadata={"axes": "TZYX"})
    for well in ("B03", "C03"):
        save_frames(folder / "plate", planes, well + "_z{}.tif")
    names = ("pages.tif", "lapse_T0.ome.tif", "lapse_T1.ome.tif", "B03.tif", "C03.tif")
    assert plan(folder) == (dict.fromkeys(names, 3), ["pages.jpg"])


def test_wells_of_row_c_alone_are_not_channels(tmp_path):
    for well in ("C03", "C04"):
        save_frames(tmp_path / "plate", frames_of(0)[..., 0], well + "_z{}.tif")
    assert plan(tmp_path / "plate")[0] == {"C03.tif": 3, "C04.tif": 3}


def test_equal_names_are_told_apart(tmp_path):
    root = tree(tmp_path / "in", "ant/head", "bee/head", "bee/Wing", "ant/wing", "ant_head", "leg")
    stacks, _ = plan(root)
    expected = {"ant_head", "ant_head-2", "bee_head", "bee_Wing", "ant_wing", "leg"}
    assert {name.removesuffix(".png") for name in stacks} == expected


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_links_are_followed_but_not_in_circles(tmp_path):
    root, outside = tree(tmp_path / "in", "a"), tree(tmp_path / "outside", "b")
    (root / "a" / "up").symlink_to(root)
    (root / "self").symlink_to(root / "self")
    (root / "away").symlink_to(outside)
    (outside / "b" / "round").symlink_to(outside)
    shutil.copytree(root / "a", root / ".trash", symlinks=True)
    notices = []
    assert plan(root, on_notice=notices.append)[0] == {"a.png": 3, "b.png": 3}
    assert sorted(text.split(":")[0].rsplit("/")[-1] for text in notices) == ["round", "self", "up"]


@given(st.lists(st.text("aA./:\n é\ud800", max_size=3) | st.just("con") | st.just("é" * 300)))
def test_names_are_distinct_and_fit_any_system(tmp_path_factory, titles):
    root = tmp_path_factory.getbasetemp()
    names = naming.assign(
        [Found(title, root / "x") for title in titles], {}, [], root, root / "none"
    )
    assert len({name.casefold() for name in names}) == len(titles)
    for name in names:
        assert 0 < len(name.encode()) < 200
        assert name != "con"
        assert not set(name) & set("/:\n")
        assert name[0] != "."

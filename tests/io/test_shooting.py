import shutil
import struct
import subprocess
from datetime import UTC, datetime

import maker_notes
import pytest
from batch_samples import frames_of, shoot
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import IFD, Base

import allsharp
from allsharp.io.shooting import tags
from allsharp.io.shooting.marks import Mark

TEN = datetime(2024, 5, 1, 10, tzinfo=UTC).timestamp()
TAKEN = {Base.DateTimeOriginal: "2024:05:01 10:00:00", Base.SubsecTimeOriginal: "25"}
MARKS = [
    (maker_notes.olympus(3), Mark(True, 3), "Focus Bracketing, Shot 3"),
    (maker_notes.olympus(3, head=b"OM SYSTEM\0\0\0II\4\0"), Mark(True, 3), "Shot 3"),
    (maker_notes.olympus(2, kinds=1), Mark(), "AE Bracketing"),
    (maker_notes.olympus(composite=True), Mark(is_composite=True), "Focus-stacked"),
    (maker_notes.panasonic(7), Mark(True, 7), "Focus Bracketing"),
    (maker_notes.panasonic(7, mode=1), Mark(), "Burst Mode"),
    (maker_notes.canon(12), Mark(True, most=12), "Canon"),
    (maker_notes.canon(12, on=0), Mark(), "Canon"),
]


def block(main, details=None, order=">"):
    exif = Image.Exif()
    exif.endian = order
    exif.update({**main, IFD.Exif: details} if details else main)
    return exif.tobytes()


@given(st.sampled_from("<>"), st.integers(0, 260), st.binary(max_size=4))
def test_the_quick_tags_agree_with_pillow_and_bear_damage(order, position, damage):
    details = TAKEN | {IFD.MakerNote: maker_notes.olympus(3)[1]}
    whole = block({Base.Software: "camera 1.0"}, details, order)
    assert tags.of_block(whole) == ("camera 1.0", TEN + 0.25, Mark(True, 3), None)
    tags.of_block(whole[:position] + damage + whole[position + 4 :])
    tags.of_block(whole[:position])


@pytest.mark.parametrize(("note", "mark", "words"), MARKS)
def test_bracket_marks_are_read(tmp_path, note, mark, words):
    path = shoot(tmp_path, frames_of(0)[:1], first=1, start=0, notes=[note]) / "IMG_0001.JPG"
    assert tags.read(path).mark == mark
    if shutil.which("exiftool"):  # which shows that the note is laid out as the maker's
        assert words in subprocess.check_output(["exiftool", path], text=True)


def test_the_time_is_found_in_each_kind_of_container(tmp_path):
    def box(name, content):
        return struct.pack(">I4s", len(content) + 8, name) + content

    whole = block({}, TAKEN, "<")
    heads = {
        "nef": whole[6:],
        "orf": b"IIRO" + whole[10:],
        "rw2": b"IIU\0" + bytes(40) + whole,
        "raf": b"FUJIFILMCCD-RAW " + bytes(140) + whole,
        "cr3": box(b"ftyp", b"crx ") + box(b"CMT1", block({})[6:]) + box(b"CMT2", block(TAKEN)[6:]),
    }
    for ending, head in heads.items():
        (tmp_path / ending).write_bytes(head)
        assert tags.read(tmp_path / ending).time == TEN + 0.25, ending


@pytest.mark.parametrize(
    ("later_start", "expected"), [(0, [9998, 9999, 1, 2]), (-60, [1, 2, 9998, 9999])]
)
def test_a_folder_whose_counter_ran_on_is_opened_as_taken(tmp_path, later_start, expected):
    shoot(tmp_path, frames_of(0, 4)[:2], first=9998, start=0, pace=0.1)
    shoot(tmp_path, frames_of(0, 4)[2:], first=1, start=later_start, pace=0.1)
    assert [int(frame.path.stem[4:]) for frame in allsharp.open(tmp_path)] == expected

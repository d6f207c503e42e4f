"""Cut, corrupt and oversized files, and writes that fail."""

import gc
import struct
import subprocess
import sys

import numpy as np
import psutil
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from io_samples import write_dng, write_video
from PIL import Image
from scenes import sweep, texture

import allsharp
from allsharp import io

FRAMES = sweep(texture((32, 48)), 3)
FIRST = Image.fromarray(FRAMES[0])
GREY = FRAMES[..., 0]
DEPTH = {"photometric": "minisblack", "metadata": {"axes": "ZYX"}}
WRITERS = {
    "plain.jpg": FIRST.save,
    "progressive.jpg": lambda path: FIRST.save(path, progressive=True),
    "inks.jpg": FIRST.convert("CMYK").save,
    "plain.png": FIRST.save,
    "palette.png": FIRST.convert("P").save,
    "plain.bmp": FIRST.save,
    "plain.tif": FIRST.save,
    "lzw.tif": lambda path: FIRST.save(path, compression="tiff_lzw"),
    "tiles.tif": lambda path: tifffile.imwrite(path, FRAMES, tile=(16, 16), compression="zlib"),
    "z.ome.tif": lambda path: tifffile.imwrite(path, GREY, **DEPTH),
    "imagej.tif": lambda path: tifffile.imwrite(path, GREY, imagej=True, **DEPTH),
    "sensor.dng": lambda path: write_dng(path, FRAMES[0]),
    "pull.mp4": lambda path: write_video(path, FRAMES),
    "pull.mov": lambda path: write_video(path, FRAMES),
    "pull.avi": lambda path: write_video(path, FRAMES),
}
PUBLIC = ["heic/RGB_10__128x128.heif", "nd2/cluster.nd2", "czi/tiles_z.czi",
          "lif/PR2729_frameOrderCombinedScanTypes.lif"]  # fmt: skip


@pytest.fixture(scope="module", params=[*WRITERS, *PUBLIC])
def sample(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("bad") / request.param.rpartition("/")[2]
    if request.param in WRITERS:
        WRITERS[request.param](path)
    else:
        folder = request.getfixturevalue("shared") / "data/formats"
        path.write_bytes((folder / request.param).read_bytes())
    assert refusal(path) is None
    return path, path.read_bytes()


def refusal(path):
    try:
        frames = io.open_stacks(path)[-1]
        for frame in frames:
            assert frame.read().shape == (*frame.shape, frame.channels)
        frames[0].metadata()
    except allsharp.InputError as error:
        message = str(error)
    else:
        return None
    assert path.name in message
    assert "\n" not in message
    return message


@pytest.mark.skipif(sys.platform == "win32", reason="psutil lists open files unreliably there")
def test_no_file_stays_open_once_its_frames_are_dropped(sample):
    """On Windows it could be neither moved nor deleted."""
    path, data = sample
    gc.disable()
    try:
        for content in (data, data[: len(data) // 2]):
            path.write_bytes(content)
            refusal(path)
            assert str(path) not in [file.path for file in psutil.Process().open_files()]
    finally:
        gc.enable()


@given(share=st.floats(0, 0.99))
def test_a_cut_file_is_always_refused(sample, share):
    path, data = sample
    path.write_bytes(data[: int(share * len(data))])
    assert refusal(path)


@given(seed=st.integers(0, 2**32), count=st.integers(1, 8), reach=st.sampled_from([64, 400, 10**9]))
def test_a_corrupt_file_gives_a_picture_or_one_line(sample, seed, count, reach):
    path, data = sample
    random, damaged = np.random.default_rng(seed), np.frombuffer(data, np.uint8).copy()
    damaged[random.integers(0, min(reach, len(data)), count)] = random.integers(0, 256, count)
    path.write_bytes(damaged)
    refusal(path)


@pytest.mark.parametrize(("side", "words"), [(65_000, "gigapixels"), (40_000, "ends early")])
@pytest.mark.parametrize("name", ["plain.jpg", "plain.png", "plain.bmp"])
def test_a_false_size_is_refused_on_opening(tmp_path, name, side, words):
    WRITERS[name](path := tmp_path / name)
    data = bytearray(path.read_bytes())
    places = {"jpg": (">HH", data.find(b"\xff\xc0") + 5), "png": (">II", 16), "bmp": ("<II", 18)}
    layout, start = places[name[-3:]]
    struct.pack_into(layout, data, start, side, side)
    path.write_bytes(data)
    with pytest.raises(allsharp.InputError, match=words):
        allsharp.open(path)


def test_too_many_frames_are_refused_unless_some_are_chosen():
    endless = np.broadcast_to(GREY[0], (10**9, 32, 48))
    with pytest.raises(allsharp.InputError, match=r"limit of 10,000.*--frames"):
        allsharp.open(endless)
    assert len(allsharp.open(endless, frames=":5")) == 5


def test_a_tiff_of_too_many_pages_is_refused_unless_some_are_chosen(tmp_path):
    tifffile.imwrite(
        path := tmp_path / "a.tif",
        np.arange(10_001, dtype="u2").reshape(-1, 1, 1) + np.zeros((2, 5), "u2"),
    )
    assert "limit of 10,000" in refusal(path)
    assert allsharp.open(path, frames="-2:").read(1)[0, 0] == 10_000


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
@pytest.mark.parametrize("handler", ["SIG_IGN", "SIG_DFL"])
def test_a_full_disk_or_a_kill_in_mid_write_keeps_the_old_output(tmp_path, handler):
    # Past the size limit a write fails or, with the signal left on, the process is killed.
    script = f"""
import pathlib, resource, signal, numpy
from allsharp import io
io.encode_picture(numpy.zeros((1, 1), "u1"), ".tif")
signal.signal(signal.SIGXFSZ, signal.{handler})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
io.write_picture(pathlib.Path("out.tif"), numpy.ones((200, 200), "u2"))
"""
    (tmp_path / "out.tif").write_bytes(b"earlier")
    run = subprocess.run([sys.executable, "-Bc", script], cwd=tmp_path, capture_output=True)
    assert (tmp_path / "out.tif").read_bytes() == b"earlier"
    if handler == "SIG_IGN":
        assert b"OutputError: out.tif: cannot be written" in run.stderr
        assert len(list(tmp_path.iterdir())) == 1
    else:
        assert run.returncode < 0

import numpy as np
import pytest
from click.testing import CliRunner
from scenes import motion, psnr, save_frames, sweep, texture

import allsharp
from allsharp import io
from allsharp.cli.stack import command
from allsharp.output.exports import Exports

FRAMES = sweep(texture(), motions=[motion(2.3 * i, scale=1 + 0.004 * i) for i in range(5)])


def test_frames_and_slabs_lie_on_the_result():
    result = allsharp.stack(FRAMES, method="pyramid")
    assert np.array_equal(result.sources.slab(0, 5), result.image)
    for picture in (result.sources.frame(0), result.sources.slab(0, 2)):
        assert psnr(picture[:, :24], result.image[:, :24]) > 36
        assert psnr(picture[:, -24:], result.image[:, -24:]) < 30
    with pytest.raises(allsharp.OptionError, match="0 to 4"):
        result.sources.frame(5)


def test_slabs_cover_every_frame_and_none_lies_within_another():
    assert Exports(slab_size=4, slab_overlap=1).spans(10) == [(0, 4), (3, 7), (6, 10)]
    assert Exports(slab_size=4, slab_overlap=1).spans(8) == [(0, 4), (3, 7), (6, 8)]
    assert Exports().spans(1) == [(0, 1)]
    with pytest.raises(allsharp.OptionError, match="overlap"):
        Exports(slab_size=2, slab_overlap=2)


def test_the_command_writes_them_and_never_among_the_frames(tmp_path):
    folder, out = save_frames(tmp_path / "in", FRAMES), tmp_path / "out.png"
    common = [str(folder), "--method", "pyramid", "--slab-size", "3", "--slab-overlap", "1"]
    exports = ["--aligned", str(tmp_path / "a"), "--slabs", str(tmp_path / "s")]
    run = CliRunner().invoke(command, [*common, *exports, "-o", str(out)])
    assert "verdict: " in run.stdout
    slabs = sorted((tmp_path / "s").iterdir())
    assert [path.name for path in slabs] == ["slab_0000-0002.png", "slab_0002-0004.png"]
    shapes = [io.read_picture(path).shape for path in (*(tmp_path / "a").iterdir(), *slabs)]
    assert shapes == [io.read_picture(out).shape] * 7
    for more, message in ((exports, "exists"), (["--aligned", str(folder)], "holds the frames")):
        run = CliRunner().invoke(command, [*common, *more, "-o", str(tmp_path / "other.png")])
        assert message in str(run.exception)
        assert not (tmp_path / "other.png").exists()


def test_a_series_replaces_the_whole_of_an_earlier_one_and_nothing_else(tmp_path):
    folders = {"aligned": tmp_path, "slabs": tmp_path, "slab_overlap": 1}
    allsharp.fuse(FRAMES).export(**folders, slab_size=2)
    (tmp_path / "notes.tif").write_bytes(b"mine")
    shorter = allsharp.fuse(FRAMES[:3])
    with pytest.raises(allsharp.OutputError, match="exists"):
        shorter.export(slabs=tmp_path, slab_size=3)
    written = shorter.export(**folders, slab_size=3, overwrite=True)
    assert set(tmp_path.iterdir()) == {*written, tmp_path / "notes.tif"}
    (tmp_path / "aligned_0009.tif").write_bytes(b"mine")
    with pytest.raises(allsharp.OutputError, match="did not write it"):
        shorter.export(aligned=tmp_path, overwrite=True)

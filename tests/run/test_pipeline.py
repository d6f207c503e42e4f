import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scenes import motion, psnr, save_frames, sweep, texture

import allsharp

SHARP = texture()
MOTIONS = [motion(3.0 * (i - 2), 2.0 * (i - 2)) for i in range(5)]
MOVING = sweep(SHARP, motions=MOTIONS)


def test_the_result_is_cropped_to_what_all_frames_cover():
    result = allsharp.stack(MOVING)
    assert result.report["crop"] == {"top": 4, "left": 6, "height": 152, "width": 196}
    assert psnr(result.image, SHARP[4:-4, 6:-6]) > 38


def test_the_reference_frame_gives_the_framing():
    image = allsharp.stack(MOVING, reference=4, crop=False).image
    assert psnr(image[8:, 12:], SHARP[4:-4, 6:-6]) > 36


def test_without_alignment_the_size_is_the_frames():
    assert allsharp.stack(MOVING, align="none").image.shape == SHARP.shape


def test_a_frame_that_is_a_pixel_short_is_accepted():
    frames = list(sweep(SHARP))
    frames[1] = frames[1][:, :-1]
    assert psnr(allsharp.stack(frames).image, SHARP[:, :-1]) > 38


def test_progress_counts_up_and_can_cancel():
    calls = []
    allsharp.stack(MOVING, progress=lambda *call: calls.append(call))
    assert [call[1] for call in calls if call[0] == "aligning"] == [0, 1, 2, 3, 4]
    assert calls[-1][1] == calls[-1][2]
    with pytest.raises(allsharp.Cancelled):
        allsharp.stack(MOVING, progress=lambda stage, done, total: (stage, done) != ("fusing", 2))


@pytest.mark.parametrize(
    "options",
    [{"method": "best"}, {"align": "yes"}, {"reference": 5}, {"threads": 0}, {"wavelet": "db2"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(allsharp.OptionError):
        allsharp.stack(MOVING, **options)


def test_a_method_without_a_gpu_path_does_not_pretend():
    with pytest.raises(allsharp.UnavailableError, match="CPU only"):
        allsharp.stack(MOVING, method="pyramid", device="cuda")


def test_nan_is_refused_rather_than_spread():
    frames = MOVING.astype(np.float32)
    frames[4, 3, 3] = np.nan
    with pytest.raises(allsharp.InputError, match="frame 4"):
        allsharp.stack(frames)


def test_the_input_array_is_not_changed():
    frames = MOVING.astype(np.float32)
    allsharp.stack(frames)
    assert np.array_equal(frames, MOVING)


def test_memory_does_not_grow_with_the_frame_count(tmp_path):
    frames = list(sweep(texture((400, 520)), 3))
    peaks = []
    for count in (2, 2, 16):  # the first run also loads the kernels
        folder = save_frames(tmp_path / str(count), (frames + frames[::-1]) * count, "{}.jpg")
        tracemalloc.start()
        allsharp.stack(folder, threads=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.15 * peaks[1]


def test_help_loads_no_numerical_library():
    program = (
        "import sys; from allsharp.cli.main import main; main(['--help'], standalone_mode=False);"
        "sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


def test_the_strongest_real_breathing_is_followed(shared):
    alignment = allsharp.register(shared / "data/stacks/macro-pcb-switch")
    assert alignment.matrices[-1, 0, 0] / alignment.matrices[0, 0, 0] == pytest.approx(
        1.16, abs=0.01
    )
    assert not alignment.notices

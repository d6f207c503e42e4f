"""What on a camera's card is a stack, and where each ends."""

import cv2
import maker_notes
import numpy as np
import pytest
from batch_samples import frames_of, shoot
from click.testing import CliRunner
from io_samples import write_dng
from scenes import motion, sweep, texture

import allsharp
from allsharp import OptionError
from allsharp.batch import refocusing, run_batch, shots
from allsharp.cli.main import main
from allsharp.simulate import simulate

pytestmark = pytest.mark.usefixtures("in_process")


def planned(source, **options):
    return run_batch(source, source.parent / "out", dry_run=True, **options)


def sizes(source, **options):
    return [item.stack.frames for item in planned(source, **options).planned]


def swept(seed, count, **options):
    return list(sweep(texture(seed=seed), count, seed=seed, **options))


def by_hand(picture, count, seed):
    rng = np.random.default_rng(seed)
    moves = (motion(*rng.integers(-4, 5, 2))[:2] for _ in range(count))
    size = picture.shape[1::-1]
    return [cv2.warpAffine(picture, m, size, borderMode=cv2.BORDER_REFLECT) for m in moves]


@pytest.mark.parametrize("cuts", [(4,), (1,), (7,), (2, 5)])
def test_a_bracket_runs_on_through_the_cameras_folders(tmp_path, cuts):
    card, first = tmp_path / "DCIM", 10000 - cuts[0]
    shoot(card / "100CANON", swept(1, 3), first=first - 3, start=-100)
    for folder, places in enumerate(np.split(np.arange(8), cuts), 100):
        frames, number = (
            [swept(0, 8)[place] for place in places],
            (first + places[0] - 1) % 9999 + 1,
        )
        last = shoot(card / f"{folder}CANON", frames, first=number, start=float(places[0]))
    shoot(last, swept(2, 5), first=20, start=100)
    summary = planned(card)
    assert ([item.stack.frames for item in summary.planned], summary.singles) == ([3, 8, 5], [])
    numbers = [int(path.stem[4:]) for path in summary.planned[1].stack.inputs]
    assert numbers == [(first + place - 1) % 9999 + 1 for place in range(8)]
    assert sizes(card, split_every=4) == [4] * 4


def test_a_folder_for_each_bracket_keeps_its_name(tmp_path):
    for number in range(2):
        shoot(tmp_path / f"DCIM/10{number}NCZ_7", swept(0, 5), first=1, start=7 * number)
    assert [item.name for item in planned(tmp_path / "DCIM").planned] == ["100NCZ_7", "101NCZ_7"]


def test_a_slow_bracket_between_quick_ones_of_the_same_view_is_whole(tmp_path):
    card = shoot(tmp_path / "card", swept(0, 6), first=1, start=0, pace=0.2)
    shoot(card, swept(0, 3), first=7, start=60, pace=12)
    shoot(card, swept(0, 6), first=10, start=150, pace=0.2)
    assert sizes(card) == [6, 3, 6]


@pytest.mark.parametrize("seed", range(6))
def test_takes_without_a_pause_are_parted_but_a_way_back_is_not(tmp_path, seed):
    counts = np.random.default_rng(seed).integers(3, 10, 3).tolist()
    takes = [frame for count in counts for frame in swept(seed, count)]
    summary = planned(shoot(tmp_path / "takes", takes, first=1, start=0))
    assert [item.stack.frames for item in summary.planned] == counts
    assert summary.planned[0].stack.ending == "the focus jumps back"
    frames = swept(seed, counts[0] + 1)
    there_and_back = shoot(tmp_path / "back", frames + frames[-2::-1], first=1, start=0)
    assert sizes(there_and_back) == [2 * counts[0] + 1]


def test_short_takes_that_keep_step_with_the_sampling_are_parted(tmp_path):
    assert sizes(shoot(tmp_path / "card", swept(0, 4) * 5, first=1, start=0)) == [4] * 5


def test_a_turntable_whose_rail_goes_to_and_fro_gives_a_stack_for_each_view(tmp_path):
    views = [swept(0, 6, motions=[motion(degrees=5 * view)] * 6) for view in range(3)]
    frames = [*views[0], *views[1][::-1], *views[2]]
    assert sizes(shoot(tmp_path / "card", frames, first=1, start=0, pace=3)) == [6, 6, 6]


def test_takes_of_three_long_steps_are_neither_shaken_frames_nor_bursts(tmp_path, shared):
    frames = allsharp.open(shared / "data/stacks/micro-drosophila-eye").take([0, 8, 15])
    take = [cv2.resize(frame.read(), (480, 361), interpolation=cv2.INTER_AREA) for frame in frames]
    for view in range(3):
        turn = cv2.getRotationMatrix2D((240, 180), 5 * view, 1)
        turned = [cv2.warpAffine(f, turn, (480, 361), borderMode=cv2.BORDER_REFLECT) for f in take]
        card = shoot(tmp_path / "card", turned, first=1 + 3 * view, start=4 * view)
    assert sizes(card) == [3, 3, 3]


def test_a_shaken_frame_does_not_end_a_sweep(tmp_path):
    frames = swept(0, 7)
    frames[3] = cv2.blur(frames[3], (9, 3))
    assert sizes(shoot(tmp_path / "card", frames, first=1, start=0)) == [7]


def test_the_noise_of_a_frame_without_flash_does_not_end_a_sweep(tmp_path):
    frames = list(simulate("glints", seed=1, size=(120, 160), frames=10, blur=0.6).frames)
    noise = np.random.default_rng(0).normal(0, 1, (120, 160, 1))
    frames.insert(8, np.uint8(np.rint(0.04 * frames[0] + noise).clip(0)))
    assert sizes(shoot(tmp_path / "card", frames, first=1, start=0)) == [11]


@pytest.fixture
def clear(shared):
    frames = allsharp.open(shared / "data/stacks/micro-clear-cells")
    return [cv2.resize(frame.read(), (480, 366), interpolation=cv2.INTER_AREA) for frame in frames]


@pytest.mark.parametrize("place", [2, 4])
def test_a_stall_among_clear_cells_is_bridged(tmp_path, clear, place):
    card = shoot(tmp_path / "card", clear[:place], first=1, start=0)
    assert sizes(shoot(card, clear[place:], first=place + 1, start=30)) == [6]


def test_takes_of_clear_cells_are_parted_but_their_way_back_is_not(tmp_path, clear):
    assert sizes(shoot(tmp_path / "takes", clear * 2, first=1, start=0)) == [6, 6]
    assert sizes(shoot(tmp_path / "back", clear + clear[-2::-1], first=1, start=0)) == [11]


@pytest.mark.parametrize("seed", range(3))
def test_series_at_one_focus_are_left_alone_with_the_reason(tmp_path, seed):
    still = swept(seed, 5)[2]
    burst = by_hand(still, 5, seed)
    burst[seed] = cv2.blur(burst[seed], (5, 1))
    lit = [(still * 2 ** (stops / 2.2)).clip(0, 255).astype(np.uint8) for stops in (0, -2, 2)]
    card = shoot(tmp_path / "card", burst, first=1, start=0, pace=0.1)
    shoot(card, swept(seed, 3), first=6, start=30)
    shoot(card, lit, first=9, start=300)
    summary = planned(card)
    assert [item.name for item in summary.planned] == ["IMG_0006"]
    reasons = [refocusing.REPEATS] * 5 + [refocusing.EXPOSURES] * 3
    assert list(summary.left_alone.values()) == reasons


def test_a_flat_subject_that_passes_through_focus_is_a_stack(tmp_path):
    frames = [cv2.GaussianBlur(texture(), (0, 0), 0.1 + abs(z)) for z in range(-2, 3)]
    assert sizes(shoot(tmp_path / "card", np.uint8(frames), first=1, start=0)) == [5]


def test_the_cameras_marks_overrule_the_pictures(tmp_path):
    same = [frames_of(0)[0]] * 8
    numbered = [maker_notes.olympus(number) for number in (1, 2, 3, 1, 2, 3, 4)]
    notes = [*numbered[:3], maker_notes.olympus(composite=True), *numbered[3:]]
    summary = planned(shoot(tmp_path / "om", same, first=1, start=0, notes=notes))
    assert [item.stack.frames for item in summary.planned] == [3, 4]
    assert summary.left_alone == {tmp_path / "om/IMG_0004.JPG": "the camera's own composite"}
    notes = [maker_notes.canon(3)] * 7 + [maker_notes.canon(3, on=0)]
    assert sizes(shoot(tmp_path / "canon", same, first=1, start=0, notes=notes)) == [3, 3]


def test_the_user_overrules_times_and_pictures(tmp_path):
    card = shoot(tmp_path / "card", [*frames_of(0), *frames_of(1)], first=1, start=0)
    shoot(card, [frames_of(2)[0]] * 4, first=7, start=9)
    (card / "IMG_0002.JPG").write_bytes(b"")
    assert sizes(card, split_gap=3) == [6, 4]
    assert sizes(card, split_every=5) == [5, 5]
    assert sizes(card, split_gap=3, split_every=4) == [4, 2, 4]


def test_names_follow_the_template_and_the_dry_run_says_why_stacks_end(tmp_path):
    card = shoot(tmp_path / "card", [*frames_of(0), *frames_of(1, 4)], first=1, start=0)
    shoot(card, [frames_of(2)[0]] * 2, first=8, start=60)
    words = ["batch", str(card), "-o", str(tmp_path / "out"), "--dry-run"]
    said = CliRunner().invoke(main, [*words, "--name", "{date}_{folder}_{first}_{count}"]).output
    first, second, alone, total = said.splitlines()
    assert first.startswith("2024-05-01_card_IMG_0001_3.jpg: ")
    assert first.endswith("it ends since the subject changes")
    assert second.startswith("2024-05-01_card_IMG_0004_4.jpg: ")
    assert alone.endswith(f"IMG_0008.JPG to IMG_0009.JPG ({refocusing.REPEATS})")
    assert total == "2 stacks, 2 shots left alone"


@pytest.mark.parametrize("template", ["{colour}", "{date", "{first.stem}", "a/{first}", " "])
def test_a_bad_template_is_refused(tmp_path, template):
    with pytest.raises(OptionError, match="name is"):
        planned(tmp_path, name=template)


def test_a_raw_file_tells_its_time_without_being_unpacked(tmp_path, monkeypatch):
    rawpy = pytest.importorskip("rawpy")

    class Packed(rawpy.RawPy):
        other = property(lambda self: pytest.fail("it was unpacked"))

    monkeypatch.setattr(rawpy, "RawPy", Packed)
    path = write_dng(tmp_path / "a.dng", frames_of(0)[0], taken="1971:01:01 00:00:05")
    assert shots.read_shot(path).time == 365 * 86400 + 5


def test_the_review_page_links_to_pages_and_counts_every_frame(tmp_path):
    frames = swept(0, 6)
    frames.insert(3, np.zeros_like(frames[0]))
    card = shoot(tmp_path / "card", frames, first=1, start=0)
    shoot(card, frames[:1], first=8, start=5000)
    page = run_batch(card, tmp_path / "out", method="pyramid").sheet.read_text()
    assert '<a href="../allsharp/reports/IMG_0001.html">report</a>' in page
    assert "7 frames in" in page
    assert "IMG_0008.JPG (a single shot)" in page
    assert "from 6 of 7 frames" in (tmp_path / "out/allsharp/reports/IMG_0001.html").read_text()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_shot_of_any_card_is_in_one_stack_or_left_alone(tmp_path, seed):
    rng, card = np.random.default_rng(seed), tmp_path / "card"
    shape = [(64, 96), (1, 1), (33, 600), (40, 9)][seed % 4]
    pictures = [cv2.resize(frame, shape[::-1]) for frame in (*frames_of(0, 4), frames_of(1)[0])]
    pictures += [np.zeros_like(pictures[0]), pictures[0].swapaxes(0, 1)]
    for number, start in enumerate(np.cumsum(rng.choice([0, 1, 1, 1, 20], 20)).tolist(), 1):
        shoot(card, [pictures[rng.integers(len(pictures))]], first=number, start=start)
    cut = card / f"IMG_{rng.integers(1, 21):04}.JPG"
    cut.write_bytes(cut.read_bytes()[:-200])
    summary = planned(card)
    assert not any(item.stack.error for item in summary.planned)
    used = [path for item in summary.planned for path in item.stack.inputs]
    assert sorted(used + summary.singles) == sorted(card.iterdir())

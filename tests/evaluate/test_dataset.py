import pytest
from hypothesis import given
from hypothesis import strategies as st

from allsharp.errors import InputError
from allsharp.evaluate import OutputsEntrant, open_dataset


def make(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def found(folder):
    return {
        scene.name: (" ".join(p.name for p in scene.sources), scene.truth and scene.truth.name)
        for scene in open_dataset(folder).scenes
    }


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            "01/a.jpg 01/b.jpg notes.txt .git/x.png __MACOSX/01/._a.jpg",
            {"01": ("a.jpg b.jpg", None)},
        ),
        (
            "x-1-A.jpg x-1-B.jpg x-2-A.jpg x-2-B.png x-2-gt.png",
            {"x-1": ("x-1-A.jpg x-1-B.jpg", None), "x-2": ("x-2-A.jpg x-2-B.png", "x-2-gt.png")},
        ),
        ("c_01_1.tif c_01_2.tif c_01_3.tif", {"c_01": ("c_01_1.tif c_01_2.tif c_01_3.tif", None)}),
        (
            "s/frames/2.png s/frames/10.png s/truth.png s/depth.png",
            {"s": ("2.png 10.png", "truth.png")},
        ),
        ("s/a.png s/b.png s/GT.png s/mask.png s/depth.png", {"s": ("a.png b.png", "GT.png")}),
        ("s/f_1.png s/f_2.png s/f_5.png", {"s": ("f_1.png f_2.png f_5.png", None)}),
        ("set/01/a.png set/01/b.png", {"set/01": ("a.png b.png", None)}),
        (
            "set/x_1.png set/x_2.png set/y_1.png set/y_2.png",
            {"set/x": ("x_1.png x_2.png", None), "set/y": ("y_1.png y_2.png", None)},
        ),
        ("x_0.png x_1.png x_2.png", {"x": ("x_0.png x_1.png x_2.png", None)}),
        ("z/stack.tif", {"z": ("stack.tif", None)}),
        ("a.png b.png truth.png", {"data": ("a.png b.png", "truth.png")}),
        ("frames/0.png frames/1.png truth.png", {"data": ("0.png 1.png", "truth.png")}),
    ],
)
def test_layouts(tmp_path, names, expected):
    folder = make(tmp_path / "data", names)
    assert found(folder) == expected
    assert not open_dataset(folder).problems


@pytest.mark.parametrize("stray", ["y-A.png", "y_2.png", "x-F.png", "cover.png", "y/only.png"])
def test_an_unpaired_file_is_named_and_costs_no_scene(tmp_path, stray):
    dataset = open_dataset(make(tmp_path, f"x-A.png x-B.png {stray}"))
    assert [len(scene.sources) for scene in dataset.scenes] == [2]
    (problem,) = dataset.problems
    assert f"{tmp_path / stray}: is unpaired" in problem.message


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("notes.txt", "is empty"),
        ("x-A.png y-B.png", r"x-A\.png: is unpaired"),
        ("s/x", "no source"),
    ],
)
def test_a_data_set_without_scenes_is_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        open_dataset(make(tmp_path, names))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="gone"):
        open_dataset(tmp_path / "gone")


@given(st.sets(st.text("ab12-_ ", min_size=1, max_size=4), min_size=1, max_size=5))
def test_pairs_are_found_whatever_their_stem(tmp_path_factory, stems):
    folder = tmp_path_factory.mktemp("pairs")
    for name in (f"{stem}-{mark}.png" for stem in stems for mark in "AB"):
        (folder / name).touch()
    assert found(folder) == {stem: (f"{stem}-A.png {stem}-B.png", None) for stem in stems}


@pytest.mark.parametrize(
    ("folder", "count", "truths"),
    [("pairs/lytro", 20, 0), ("pairs", 49, 0), ("rendered", 7, 7), ("stacks", 17, 0)],
)
def test_public_data_sets(shared, folder, count, truths):
    dataset = open_dataset(shared / "data" / folder)
    assert (len(dataset.scenes), dataset.problems) == (count, ())
    assert sum(scene.truth is not None for scene in dataset.scenes) == truths


@pytest.mark.parametrize(
    "name", ["cat.png", "CAT-F.tif", "fused_cat.jpg", "cat/result.png", "run/cat.png"]
)
def test_outputs_are_matched_by_whole_words(tmp_path, name):
    outputs = OutputsEntrant.parse(make(tmp_path, f"{name} cats.png cat-2-F.png"))
    assert outputs.find("cat", ["cat", "cat-2"]) == tmp_path / name


def test_a_missing_or_doubtful_output_is_named(tmp_path):
    outputs = OutputsEntrant.parse(f"theirs={make(tmp_path, 'cat-x.png cat-y.png')}")
    assert outputs.label == "theirs"
    with pytest.raises(InputError, match="both fit"):
        outputs.find("cat", ["cat"])
    with pytest.raises(InputError, match="no picture of scene dog"):
        outputs.find("dog", ["dog"])

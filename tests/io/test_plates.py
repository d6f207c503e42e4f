import itertools
import uuid

import numpy as np
import pytest
import tifffile

import allsharp
from allsharp.batch import plates, walk
from allsharp.batch.finding import find
from allsharp.batch.found import Rules, Splitting

LAYOUTS = {
    "opera": "Images/r02c{w:02}f{f:02}p{z:02}-ch{c}sk1fk1fl1.tiff",
    "imagexpress": "TimePoint_1/ZStep_{z}/My plate_B{w:02}_s{f}_w{c}{id}.tif",
    "imagexpress flat": "Plate_B{w:02}_s{f}_w{c}_z{z}.TIF",
    "yokogawa": "Assay_#7_B{w:02}_T0001F{f:03}L01A{c:02}Z{z:02}C{c:02}.tif",
    "micro-manager 2": "B{w}-Site_{f}/img_channel00{c}_position0{w}{f}_time000000000_z00{z}.tif",
    "micro-manager 1": "Pos{w}{f}/img_000000000_Cy_{c}_00{z}.tif",
    "own": "dye{c}/B{w}.{f}.plane{z}.tif",
}
PATTERNS = {"own": "{stain}/{well}.{field}.plane{z}"}
FIELDS = list(itertools.product((2, 10), (1, 2)))


def plate(root, layout, planes=(1, 2, 3)):
    """Each file's value tells its place."""
    for (w, f), c, z in itertools.product(FIELDS, (1, 2), planes):
        value = 1000 * w + 100 * f + 10 * c + z
        path = root / layout.format(w=w, f=f, c=c, z=z, id=uuid.UUID(int=value << 110))
        path.parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(path, np.full((8, 8), value, np.uint16), metadata=None)


def contents(stacks):
    return sorted([frame.read()[0, 0].tolist() for frame in frames] for frames in stacks)


WANTED = [[[1000 * w + 100 * f + c + z for c in (10, 20)] for z in (1, 2, 3)] for w, f in FIELDS]


@pytest.mark.parametrize("vendor", LAYOUTS)
def test_each_field_is_one_stack_with_all_its_channels(vendor, tmp_path):
    plate(tmp_path, LAYOUTS[vendor])
    if vendor == "imagexpress":  # its projections and thumbnails
        plate(tmp_path, LAYOUTS[vendor], planes=[0])
        plate(tmp_path, LAYOUTS[vendor].replace("{id}", "_thumb{id}"))
    reading = {"pattern": PATTERNS.get(vendor)}
    stacks = allsharp.open_stacks(tmp_path, **reading)
    assert contents(stacks) == WANTED
    if vendor != "micro-manager 1":
        assert [frames.calibration.well for frames in stacks] == ["B/2", "B/2", "B/10", "B/10"]
    listed = plates.joined(dict(walk.folders(tmp_path, [], print)), tmp_path, reading["pattern"])
    rules = Rules(2, Splitting(), is_flat=False, is_filling=False)
    found = [stack for item in listed.items() for stack in find(*item, rules, reading).stacks]
    assert contents(allsharp.open(stack.inputs, **reading) for stack in found) == WANTED
    assert len({stack.title for stack in found}) == 4


def test_wells_without_planes_are_not_fused_together(tmp_path):
    plate(tmp_path, "Plate_B{w:02}_s{f}_w{c}.TIF", planes=[1])
    with pytest.raises(allsharp.InputError, match=r"no Z to fuse along; give a z-stack$"):
        allsharp.open_stacks(tmp_path)


def test_a_channel_taken_once_is_used_as_it_is(tmp_path):
    plate(tmp_path, LAYOUTS["opera"])
    for path in tmp_path.glob("Images/*p0[23]-ch2*"):
        path.unlink()
    first = allsharp.open_stacks(tmp_path)[0]
    assert contents([first]) == [[[2111, 2121], [2112, 2121], [2113, 2121]]]
    assert "CH2 at plane 0 only" in first.notices[0]


@pytest.mark.parametrize(
    ("pattern", "words"),
    [("{well}", "put {z}"), ("{plane}", "choose among"), ("[{z}", "its ]"), ("q{z}", "not fit"),
     ("r*p{z}-*", "names the same plane")],
)  # fmt: skip
def test_a_wrong_pattern_is_explained(pattern, words, tmp_path):
    plate(tmp_path, LAYOUTS["opera"])
    with pytest.raises(allsharp.AllsharpError, match=words):
        allsharp.open_stacks(tmp_path, pattern=pattern)

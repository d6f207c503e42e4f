import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from z_stacks import volume

import allsharp

SERIES = np.stack([volume((40, 60), seed) for seed in (0, 2)])  # T, Z, C, Y, X


def fused():
    results = [allsharp.stack(each, axes="ZCYX") for each in SERIES]
    return np.array([np.moveaxis(r.image, 2, 0) for r in results]), [r.height for r in results]


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.permutations(range(5)))
def test_the_other_axes_keep_their_order(places):
    axis, channel_axis = places[:2]
    values = np.moveaxis(SERIES, (1, 2), (axis, channel_axis))
    picture = allsharp.stack_array(values, axis=axis, channel_axis=channel_axis - 5)
    wanted = np.moveaxis(fused()[0][:, None], (1, 2), (axis, channel_axis)).squeeze(axis)
    np.testing.assert_array_equal(picture, wanted)


def test_an_xarray_of_dask_comes_back_lazily_with_its_coordinates(monkeypatch):
    monkeypatch.setitem(sys.modules, "sparse", None)  # or Dask takes the tests' folder for it
    import dask.array
    import xarray

    reads = []
    lazy = dask.array.from_array(SERIES, chunks=(1, 1, 1, -1, -1))
    lazy = lazy.map_blocks(lambda block: reads.append(1) or block, meta=SERIES[:0])
    z = ("z", np.arange(5) / 2, {"units": "um"})
    array = xarray.DataArray(lazy, {"c": ["DAPI", "GFP"], "t": [0, 9], "z": z}, list("tzcyx"))
    picture, height = allsharp.stack_array(array, return_height=True, threads=1)
    assert (picture.dims, height.dims, reads) == (tuple("tcyx"), tuple("tyx"), [])
    assert (list(picture.c), list(height.t)) == (["DAPI", "GFP"], [0, 9])
    pictures, heights = fused()
    np.testing.assert_array_equal(picture.compute(), pictures)
    np.testing.assert_allclose(height.compute(), np.divide(heights, 2), atol=1e-5)


def test_a_result_is_an_array_and_shows_itself():
    result = allsharp.stack(SERIES[0], axis=0, channel_axis=1)
    assert np.asarray(result).shape == (40, 60, 2)
    assert result._repr_png_().startswith(b"\x89PNG")
    assert "60 x 40 px uint16 2-channel from 5 frames" in repr(result)
    assert "5 x 60 x 40 px" in repr(allsharp.open_stacks(SERIES, axis=1, channel_axis=2))


@pytest.mark.parametrize(
    "wrong", [{"axis": 5}, {"axis": 1, "channel_axis": 1}, {"axis": 0, "axes": "TZCYX"}]
)
def test_wrong_axes_are_refused(wrong):
    with pytest.raises(allsharp.OptionError, match="axis"):
        allsharp.stack_array(SERIES, **wrong)

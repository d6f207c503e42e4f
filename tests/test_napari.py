import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from z_stacks import bands, volume

import allsharp
from allsharp.napari.layers import fused

PLANES = volume()[:, 0]


def check(height, picture):
    np.testing.assert_array_equal(picture[0], allsharp.stack(PLANES, axes="ZYX").image)
    np.testing.assert_allclose(np.median(height[0][bands()], axis=0), [0, 2, 4, 6, 8], atol=0.3)


def test_a_layer_gives_its_height_and_picture():
    others = "translate rotate shear affine units axis_labels contrast_limits blending colormap"
    facts = {"name": "a", "ndim": 3, "multiscale": False, "rgb": False, "scale": (2, 0.5, 0.5)}
    layer = SimpleNamespace(data=PLANES, **facts, **dict.fromkeys(others.split()))
    check(*(data for data, _, _ in fused(layer, 0)))
    with pytest.raises(allsharp.OptionError, match="no depth on axis 1"):
        fused(layer, 1)


def test_the_widget_fuses_without_blocking(monkeypatch):
    napari = pytest.importorskip("napari", reason="needs the napari extra")
    monkeypatch.setenv("QT_QPA_PLATFORM", os.environ.get("QT_QPA_PLATFORM", "offscreen"))
    monkeypatch.setitem(sys.modules, "sparse", None)  # or Dask takes the tests' folder for it
    import dask.array
    from npe2 import PluginManifest
    from qtpy.QtWidgets import QApplication

    from allsharp.napari.widget import FocusStack

    manifest = PluginManifest.from_file(Path(allsharp.__file__).parent / "napari/napari.yaml")
    manifest.validate_imports()
    application, viewer = (
        QApplication.instance() or QApplication([]),
        napari.components.ViewerModel(),
    )
    widget = FocusStack(viewer)
    viewer.add_image(dask.array.from_array(PLANES), name="cells", scale=(2, 0.5, 0.5))
    widget["fuse"].native.click()
    assert len(viewer.layers) == 1
    while not widget["fuse"].enabled:
        application.processEvents()
    assert widget["status"].value == "done"
    assert widget["progress"].value == widget["progress"].max > 1
    height, picture = viewer.layers["cells height"], viewer.layers["cells sharp"]
    check(height.data, picture.data)
    assert list(picture.scale) == list(height.scale) == [2, 0.5, 0.5]
    assert viewer.dims.current_step[0] == 0

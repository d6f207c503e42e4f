import base64
import json
import struct

import numpy as np
import pytest
from PIL import Image
from scenes import sweep, texture
from z_stacks import volume

import allsharp
from allsharp import io
from allsharp.options import Extras
from allsharp.output.relief import figures, scale_bar, views


def read_mesh(path):
    data = path.read_bytes()
    if path.suffix == ".gltf":
        document = json.loads(data)
        data = base64.b64decode(document["buffers"][0]["uri"].split(",")[1])
    else:
        magic, version, size, length = struct.unpack_from("<4sIII", data)
        assert (magic, version, size, length % 4) == (b"glTF", 2, len(data), 0)
        document, data = json.loads(data[20 : 20 + length]), data[28 + length :]
    points, _, corners, picture = (
        data[view["byteOffset"] :][: view["byteLength"]] for view in document["bufferViews"]
    )
    points = np.frombuffer(points, "<f4").reshape(-1, 3)
    return points, points[np.frombuffer(corners, "<u4").reshape(-1, 3)], picture


@pytest.mark.parametrize("name", ["surface.glb", "surface.gltf"])
def test_a_mesh_is_in_metres_and_faces_the_viewer(tmp_path, name):
    result = allsharp.stack(volume(), axes="ZCYX", focus_channel=0, z_step=2, pixel_size=0.5)
    result.save(tmp_path / "out.tif", mesh=tmp_path / name)
    points, triangles, picture = read_mesh(tmp_path / name)
    assert 1e6 * np.ptp(points, axis=0) == pytest.approx([80, 48, 8], abs=0.1)
    assert np.corrcoef(points[:, 0], points[:, 2])[0, 1] > 0.9
    assert (np.cross(*np.diff(triangles, axis=1).swapaxes(0, 1))[:, 2] > 0).all()
    assert picture.startswith(b"\xff\xd8")


@pytest.mark.parametrize("angle", [-0.2, 0.2])
def test_a_near_part_moves_against_the_viewer_and_covers_what_is_behind(angle):
    picture, nearness = np.zeros((8, 100, 3), np.uint8), np.zeros((8, 100), np.float32)
    picture[:, 40:60], nearness[:, 40:60] = 255, 10 / np.tan(0.2)
    start = 30 if angle > 0 else 50
    seen = views.view(picture, nearness, angle)[4, :, 0]
    assert seen[start + 1 : start + 19].min() == 255
    assert seen[: start - 11].max() == seen[start + 31 :].max() == 0


@pytest.mark.parametrize("suffix", views.ANIMATIONS)
def test_photographs_get_a_pair_and_an_animation(tmp_path, suffix):
    pair, film = tmp_path / "pair.png", tmp_path / f"film{suffix}"
    allsharp.fuse(sweep(texture())).save(tmp_path / "out.jpg", stereo=pair, rocking=film)
    left, right = np.hsplit(io.read_picture(pair).astype(int), 2)
    # The first frame is the nearest, and the left eye sees its band further to the right.
    misfits = [np.abs(left[:, 10:30] - right[:, 10 - d : 30 - d]).mean() for d in range(-4, 5)]
    assert np.argmin(misfits) - 4 in (2, 3)
    with Image.open(film) as animation:
        assert (animation.size, animation.n_frames) == ((208, 160), 24)


def test_a_flat_or_tiny_height_map_still_gets_its_scale():
    assert figures.height_map(np.zeros((1, 1), np.float32), "height in \u00b5m").shape[1] == 160
    assert scale_bar.drawn(np.zeros((1, 1, 3), np.uint8), 1e-4, None, Extras()).shape == (1, 1, 3)


def test_the_plain_meshes_hold_the_same_surface_in_millimetres(tmp_path):
    result = allsharp.fuse(allsharp.open(sweep(texture((24, 32))), z_step=20, pixel_size=500))
    for kind in ("glb", "ply", "obj", "stl"):
        result.save(tmp_path / f"{kind}.png", mesh=tmp_path / f"a.{kind}")
    expected = 1000 * read_mesh(tmp_path / "a.glb")[1]
    assert np.ptp(expected[..., 0]) == pytest.approx(16)
    lines = [line.split() for line in (tmp_path / "a.obj").read_text().splitlines()]
    points, faces = (np.array([row[1:] for row in lines if row[0] == k], float) for k in "vf")
    np.testing.assert_allclose(points[faces.astype(int) - 1, :3], expected, atol=1e-5)
    np.testing.assert_allclose(255 * points[:, 3:], result.image.reshape(-1, 3), atol=0.5)
    stl = np.frombuffer((tmp_path / "a.stl").read_bytes()[84:], "3<f4,(3,3)<f4,<u2")
    np.testing.assert_allclose(stl["f1"], expected, atol=1e-5)
    body = (tmp_path / "a.ply").read_bytes().partition(b"end_header\n")[2]
    corners = np.frombuffer(body, "u1,3<i4", offset=15 * len(points))["f1"]
    points = np.frombuffer(body, "3<f4,3u1", len(points))["f0"]
    np.testing.assert_allclose(points[corners], expected, atol=1e-5)

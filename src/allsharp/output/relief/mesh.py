"""The surface as a mesh: glTF 2.0 with its texture, or a plainer format."""

import base64
import json
import struct
from typing import Any

import cv2
import numpy as np

from allsharp import io
from allsharp.base.pixels import Floats, Pixels
from allsharp.output.relief import plain_meshes
from allsharp.version import __version__

_MOST_VERTICES = 512  # along the longer side
_FLOAT, _UNSIGNED, _VERTICES, _INDICES, _CLAMP = 5126, 5125, 34962, 34963, 33071


def encode(
    picture: Pixels, nearness: Floats, pixel: tuple[float, float], suffix: str, rights: str
) -> bytes:
    """In the format that `suffix` names. X is right, Y is up and Z faces the viewer.

    `picture` is sRGB, `nearness` is in pixel widths, and `pixel` is height and width in metres.
    """
    points, places, triangles = _grid(nearness, pixel)
    if plain := plain_meshes.ENCODERS.get(suffix):
        colours = cv2.resize(picture, points.shape[1::-1], interpolation=cv2.INTER_AREA)
        return plain(1000 * points.reshape(-1, 3), triangles.reshape(-1, 3), colours.reshape(-1, 3))
    grid = points.reshape(-1, 3), places, triangles
    return _gltf(*grid, picture, rights, binary=suffix == ".glb")


def _gltf(
    points: Pixels, places: Pixels, triangles: Pixels, picture: Pixels, rights: str, *, binary: bool
) -> bytes:
    """A .glb, or a .gltf that holds its own data."""
    parts = [array.tobytes() for array in (points, places, triangles)]
    parts.append(io.encode_picture(picture, ".jpg"))
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    targets = [{"target": _VERTICES}] * 2 + [{"target": _INDICES}, {}]
    data = _padded(b"".join(parts), b"\0")
    buffer: dict[str, Any] = {"byteLength": len(data)}
    if not binary:
        buffer["uri"] = "data:application/octet-stream;base64," + base64.b64encode(data).decode()
    bounds = {"min": points.min(axis=0).tolist(), "max": points.max(axis=0).tolist()}
    surface = {"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "indices": 2, "material": 0}
    document = {
        "asset": {"version": "2.0", "generator": f"allsharp {__version__}"}
        | ({"copyright": rights} if rights else {}),
        "extensionsUsed": ["KHR_materials_unlit"],
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [surface]}],
        "materials": [
            {
                "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0},
                "doubleSided": True,
                "extensions": {"KHR_materials_unlit": {}},  # the picture has its own lighting
            }
        ],
        "textures": [{"source": 0, "sampler": 0}],
        "samplers": [{"wrapS": _CLAMP, "wrapT": _CLAMP}],
        "images": [{"bufferView": 3, "mimeType": "image/jpeg"}],
        "accessors": [
            _accessor(0, _FLOAT, len(points), "VEC3") | bounds,
            _accessor(1, _FLOAT, len(places), "VEC2"),
            _accessor(2, _UNSIGNED, triangles.size, "SCALAR"),
        ],
        "bufferViews": [
            {"buffer": 0, "byteOffset": start, "byteLength": len(part), **target}
            for start, part, target in zip(starts, parts, targets, strict=False)
        ],
        "buffers": [buffer],
    }
    text = _padded(json.dumps(document, allow_nan=False).encode(), b" ")
    if not binary:
        return text
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(data), b"BIN") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def _grid(nearness: Floats, pixel: tuple[float, float]) -> tuple[Pixels, Pixels, Pixels]:
    """(rows, columns, 3) vertices, their places on the texture, and anticlockwise triangles."""
    height, width = nearness.shape
    share = min(_MOST_VERTICES / max(height, width), 1)
    rows, columns = (max(round(side * share), 2) for side in (height, width))
    z = cv2.resize(nearness, (columns, rows), interpolation=cv2.INTER_AREA)
    u, v = np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows))
    points = np.dstack(((u - 0.5) * width * pixel[1], (0.5 - v) * height * pixel[0], z * pixel[1]))
    corners = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    triangles = corners + np.array([0, columns, 1, 1, columns, columns + 1])
    places = np.dstack((u, v)).reshape(-1, 2)
    return points.astype("<f4"), places.astype("<f4"), triangles.astype("<u4")


def _accessor(view: int, component: int, count: int, kind: str) -> dict[str, Any]:
    return {"bufferView": view, "componentType": component, "count": count, "type": kind}


def _padded(data: bytes, filler: bytes) -> bytes:
    return data + filler * (-len(data) % 4)

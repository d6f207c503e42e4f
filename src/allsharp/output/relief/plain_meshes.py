"""The surface as PLY, OBJ or STL, which name no unit. Most programs take them for millimetres."""

from io import BytesIO

import numpy as np

from allsharp.base.pixels import Pixels
from allsharp.io.exif import SOFTWARE


def ply(points: Pixels, triangles: Pixels, colours: Pixels) -> bytes:
    vertices = np.empty(len(points), [("place", "<f4", 3), ("colour", "u1", 3)])
    vertices["place"], vertices["colour"] = points, colours
    faces = np.empty(len(triangles), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, triangles
    lines = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment {SOFTWARE}",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {colour}" for colour in ("red", "green", "blue")),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    return "\n".join(lines).encode() + vertices.tobytes() + faces.tobytes()


def obj(points: Pixels, triangles: Pixels, colours: Pixels) -> bytes:
    """Its colours are those of the vertices, so that it is one file."""
    file = BytesIO()
    vertices = np.hstack((points, colours / 255))
    np.savetxt(file, vertices, "v %.7g %.7g %.7g %.3f %.3f %.3f", header=SOFTWARE)
    np.savetxt(file, triangles + 1, "f %d %d %d")
    return file.getvalue()


def stl(points: Pixels, triangles: Pixels, colours: Pixels) -> bytes:
    faces = np.zeros(len(triangles), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("", "u2")])
    corners = faces["corners"] = points[triangles].astype(float)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    faces["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    return SOFTWARE.encode().ljust(80) + len(faces).to_bytes(4, "little") + faces.tobytes()


ENCODERS = {".ply": ply, ".obj": obj, ".stl": stl}

"""Small RAW files, videos and microscope files for the tests."""

import cv2
import numpy as np
import tifffile
from czi_samples import write_tiles

from allsharp.base.pixels import to_linear

XYZ_TO_SRGB = np.array(
    [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]]
)
SENSITIVITY = (0.5, 1, 0.8)
RGGB = ((0, 1), (1, 2))


def write_dng(
    path,
    picture,
    *,
    neutral=SENSITIVITY,
    orientation=1,
    taken=None,
    cell=RGGB,
    model="Body",
    tags=(),
):
    """A sensor with sRGB primaries that saw `picture`, behind a black preview.

    `cell` has the colours of its filters, and `tags` are further ones for its values.
    """
    light = to_linear(picture / np.float32(255)) * SENSITIVITY
    rows, columns = np.indices(picture.shape[:2])
    filters = np.array(cell)[rows % len(cell), columns % len(cell)]
    mosaic = np.rint(light[rows, columns, filters].clip(0, 1) * 16383).astype(np.uint16)

    def fractions(values):
        return [part for value in np.ravel(values) for part in (round(value * 10000), 10000)]

    camera = [
        (271, "s", 0, "Maker"), (272, "s", 0, model), (274, "H", 1, orientation),
        (33434, "2I", 1, (1, 8)), (50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "Maker Body"),
        (50721, "2i", 9, fractions(np.diag(SENSITIVITY) @ XYZ_TO_SRGB)),
        (50728, "2I", 3, fractions(neutral)), (50778, "H", 1, 21),
    ]  # fmt: skip
    camera += [(36867, "s", 0, taken)] if taken else []
    sensor = [(33421, "H", 2, np.shape(cell)), (33422, "B", np.size(cell), np.ravel(cell).tolist())]
    sensor += [(50717, "I", 1, 16383), *tags]
    with tifffile.TiffWriter(path) as file:
        preview = np.zeros((8, 12, 3), np.uint8)
        file.write(preview, subfiletype=1, subifds=1, extratags=camera, metadata=None)
        file.write(mosaic, photometric="cfa", extratags=sensor, metadata=None)
    return path


def write_video(path, frames):
    codec = cv2.VideoWriter_fourcc(*"mp4v")
    video = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, 30, frames[0].shape[1::-1])
    for frame in frames:
        video.write(np.ascontiguousarray(frame[..., ::-1]))
    video.release()
    return path


def write_ome_zarr(path, data, names, zarr_format, chunks=(1, 1, 1, 16, 32)):
    """TZCYX data, with voxels of 2 x 0.5 x 0.25 micrometres."""
    import zarr

    group = zarr.create_group(path, zarr_format=zarr_format)
    group.create_array("0", data=data.swapaxes(1, 2), chunks=chunks)
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    scale = [{"type": "scale", "scale": [1, 1, 2000, 500, 250]}]
    notes = {
        "multiscales": [
            {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": scale}]}
        ],
        "omero": {"channels": [{"label": name, "color": "0080FF"} for name in names]},
    }
    group.attrs.update(notes if zarr_format == 2 else {"ome": {"version": "0.5", **notes}})
    return path


def write_czi(path, data, names):
    """As `write_ome_zarr`."""
    sizes = zip("XYZ", (0.25e-6, 0.5e-6, 2e-6), strict=True)
    distances = "".join(f'<Distance Id="{a}"><Value>{size}</Value></Distance>' for a, size in sizes)
    channels = "".join(f'<Channel Id="{n}" Name="{name}"/>' for n, name in enumerate(names))
    tiles = [
        (data[t, z, c, ..., None], {"X": -7, "Y": 5, "T": t, "Z": z, "C": c})
        for t, z, c in np.ndindex(data.shape[:3])
    ]
    image = f"<Image><Dimensions><Channels>{channels}</Channels></Dimensions></Image>"
    metadata = f"<Information>{image}</Information><Scaling><Items>{distances}</Items></Scaling>"
    write_tiles(path, tiles, metadata)
    return path

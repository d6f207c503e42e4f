"""BMP."""

from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin

from allsharp.base.pixels import Pixels
from allsharp.io.frames import Frame, check_size
from allsharp.io.guards import check_length


def frames(path: Path) -> list[Frame]:
    with BmpImagePlugin.BmpImageFile(path) as image:
        mode = "L" if image.mode in ("1", "L") else "RGBA" if image.mode == "RGBA" else "RGB"
        shape = image.height, image.width
        codec, _, start, layout = image.tile[0]
        check_size(shape, path)
        if codec == "raw" and isinstance(layout, tuple):
            check_length(path, start + layout[1] * image.height)
        else:  # a run covers at most 255 pixels
            check_length(path, image.height * image.width / 255)

    def decode(scale: int) -> Pixels:
        with BmpImagePlugin.BmpImageFile(path) as image:
            return np.asarray(image.convert(mode))

    return [Frame(str(path), shape, len(mode), np.dtype(np.uint8), decode)]

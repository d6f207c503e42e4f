"""Printing inks as RGB."""

from io import BytesIO

import numpy as np
from PIL import Image

from allsharp.base.pixels import Pixels


def cmyk_to_rgb(image: Image.Image, icc: bytes | None) -> Pixels:
    """sRGB pixels, through the file's own profile if it has one."""
    if icc is None:
        return np.asarray(image.convert("RGB"))
    from PIL import ImageCms

    srgb = ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(image, BytesIO(icc), srgb, outputMode="RGB"))

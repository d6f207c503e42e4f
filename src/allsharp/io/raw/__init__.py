"""Camera RAW: unpacked by LibRaw, fused in the camera's own colours, and developed last."""

from allsharp.io.raw.libraw import open_raw
from allsharp.io.raw.opening import frames

__all__ = ["frames", "open_raw"]

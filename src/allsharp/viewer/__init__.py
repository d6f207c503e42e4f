"""The page that `allsharp view` serves. It shows what the library makes, and fuses nothing."""

from allsharp.viewer.server import serve
from allsharp.viewer.session import Session
from allsharp.viewer.start import Start

__all__ = ["Session", "Start", "serve"]

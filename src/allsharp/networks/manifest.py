"""What an exported network says about itself, inside its ONNX file."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any

KEY = "allsharp"
VERSION = 1
_BLANK = b"sha256:" + b"0" * 64


@dataclass(frozen=True)
class Manifest:
    kind: str
    """The job that the network does, so that one is never run in place of another."""
    channels: int
    """Planes of its input, which is (batch, channels, height, width) at any size."""
    tile: int
    """The side, in pixels, of the largest piece that it is given at once."""
    overlap: int
    """Pixels that neighbouring tiles share. Tiles start on multiples of `tile - overlap`."""
    settings: dict[str, Any] = field(default_factory=dict)
    """How it was trained, and whatever else its kind needs to know."""

    def __post_init__(self) -> None:
        if not (self.channels > 0 and 0 <= 2 * self.overlap <= self.tile and self.tile > 0):
            raise ValueError("impossible channels, tile or overlap")

    def to_json(self) -> str:
        """The text to store under `KEY`, with a blank that `sealed` fills in."""
        return json.dumps({"version": VERSION, "digest": _BLANK.decode(), **asdict(self)})

    @classmethod
    def from_json(cls, text: str, model: bytes) -> Manifest:
        """Raises ValueError, KeyError or TypeError unless `model` is as it was exported."""
        stored = dict(json.loads(text))
        if stored.pop("version") != VERSION:
            raise ValueError("they are for another version of allsharp")
        if sealed(model.replace(str(stored.pop("digest")).encode(), _BLANK)) != model:
            raise ValueError("their checksum is wrong")
        return cls(**stored)


def sealed(model: bytes) -> bytes:
    """A serialised model with its own checksum inside: ONNX would not notice a changed weight."""
    return model.replace(_BLANK, b"sha256:" + hashlib.sha256(model).hexdigest().encode())

"""Finding, reading and writing pictures."""

from functools import partial

from allsharp.base.files import check_output, encode_json, replacing, write_bytes, write_json
from allsharp.base.lazy import submodule
from allsharp.io.discovery import is_picture, list_pictures
from allsharp.io.opening import Source, open_frames, open_stacks, read_picture
from allsharp.io.writing import check_picture_format, encode_for, encode_picture, write_picture

__all__ = [
    "Source",
    "check_output",
    "check_picture_format",
    "encode_for",
    "encode_json",
    "encode_picture",
    "is_picture",
    "list_pictures",
    "open_frames",
    "open_stacks",
    "read_picture",
    "replacing",
    "write_bytes",
    "write_json",
    "write_picture",
]

__getattr__ = partial(submodule, __name__)

"""Writes uncompressed CZI files, as Zeiss's libCZI documents them."""

import struct

PIXEL_TYPES = {("uint8", 1): 0, ("uint16", 1): 1, ("float32", 1): 2, ("uint8", 3): 3}
FIRST_POSITION = 32 + 512  # after the file's header


def segment(name, content):
    room = -(-len(content) // 32) * 32
    return struct.pack("<16sqq", name, room, len(content)) + content.ljust(room, b"\0")


def entry(pixels, place, position):
    height, width, samples = pixels.shape
    starts, sizes = {"X": 0, "Y": 0, "C": 0} | place, {"X": width, "Y": height}
    kind = PIXEL_TYPES[pixels.dtype.name, samples]
    packed = struct.pack("<2siq14xi", b"DV", kind, position, len(starts))
    for axis, start in starts.items():
        size = sizes.get(axis, 1)
        packed += struct.pack("<4siifi", axis.encode(), start, size, 0, size)
    return packed


def write_tiles(path, tiles, metadata=""):
    """Each tile is (H, W, samples) pixels, blue first, and its first index along each axis."""
    body, entries = bytearray(), []
    for pixels, place in tiles:
        entries.append(entry(pixels, place, FIRST_POSITION + len(body)))
        head = struct.pack("<8xq", pixels.nbytes) + entries[-1]
        body += segment(b"ZISRAWSUBBLOCK", head.ljust(256, b"\0") + pixels.tobytes())
    xml = f"<ImageDocument><Metadata>{metadata}</Metadata></ImageDocument>".encode()
    metadata_at = FIRST_POSITION + len(body)
    body += segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml)
    directory_at = FIRST_POSITION + len(body)
    body += segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    header = struct.pack("<i48xqq444x", 1, directory_at, metadata_at)
    path.write_bytes(segment(b"ZISRAWFILE", header) + body)
    return path

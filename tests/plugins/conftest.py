import pytest
from io_samples import write_dng
from scenes import sweep, texture


@pytest.fixture
def frames(tmp_path):
    """RAW files whose names a shell would take for commands."""
    folder = tmp_path / 'Zoë\'s "fly" & $(touch hacked) 100%'
    folder.mkdir()
    shots = enumerate(sweep(texture((96, 128)), 3))
    return [write_dng(folder / f"é `{index}`.dng", frame) for index, frame in shots]

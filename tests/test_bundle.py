import re
from importlib.util import find_spec
from pathlib import Path

SPEC = Path(__file__).resolve().parents[1] / "packaging/allsharp.spec"


def test_every_codec_that_the_bundle_names_exists():
    """PyInstaller only logs a missing one, and builds a program that cannot read such files."""
    codecs = re.search(r'CODECS = """(.*?)"""', SPEC.read_text(), re.DOTALL)[1].split()
    assert "jpeg" in codecs
    assert [name for name in codecs if not find_spec(f"imagecodecs._{name}")] == []

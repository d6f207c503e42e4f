from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from allsharp.errors import InputError, OutputError
from allsharp.sparse import Dictionaries, dct_dictionary

ATOMS = np.stack([dct_dictionary(4, 30).reshape(30, 4, 4)] * 6)


def test_saving_and_loading(tmp_path):
    path = tmp_path / "atoms.dict"
    Dictionaries(ATOMS, "db2").save(path)
    loaded = Dictionaries.load(path)
    assert loaded.wavelet == "db2"
    np.testing.assert_array_equal(loaded.atoms, ATOMS)
    with pytest.raises(OutputError, match="exists"):
        loaded.save(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer allsharp"),
        ({"atoms": ATOMS[0]}, "shape"),
        ({"atoms": ATOMS.reshape(6, 30, 2, 8)}, "shape"),
        ({"atoms": ATOMS[:0]}, "shape"),
        ({"atoms": ATOMS.astype(str)}, "not floats"),
        ({"atoms": ATOMS * np.nan}, "unit length"),
        ({"wavelet": ["a", "b"]}, "not a dictionary file"),
    ],
)
def test_wrong_contents_are_refused(tmp_path, change, message):
    path = tmp_path / "wrong.npz"
    np.savez(path, **{"version": 1, "wavelet": "db2", "atoms": ATOMS, **change})
    with pytest.raises(InputError, match=message) as refusal:
        Dictionaries.load(path)
    assert "wrong.npz" in str(refusal.value)


def test_a_pickle_is_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.savez(tmp_path / "a.npz", version=1, wavelet="", atoms=np.array([Touch()]))
    with pytest.raises(InputError, match="not a dictionary file"):
        Dictionaries.load(tmp_path / "a.npz")
    assert not (tmp_path / "ran").exists()


@given(share=st.floats(0, 0.99))
def test_a_truncated_file_is_refused(tmp_path_factory, share):
    path = tmp_path_factory.mktemp("cut") / "a.npz"
    Dictionaries(ATOMS).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError):
        Dictionaries.load(path)


def test_the_picture_shows_each_atom_in_its_place():
    atoms = ATOMS.copy()
    atoms[4, 0] *= -1
    changed = Dictionaries(atoms).draw() != Dictionaries(ATOMS).draw()
    rows, columns = np.nonzero(changed)
    assert changed.sum() == 24 * 24
    # The first atom of the middle panel of the second row.
    assert (rows.min(), columns.min()) == (changed.shape[0] // 2 + 5, changed.shape[1] // 3 + 5)

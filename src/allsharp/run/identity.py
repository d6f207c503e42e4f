"""Whether inputs are those of an earlier run. Names, sizes and places only say where to look.

Content decides. Equal bytes make the same file; see `fingerprint` for the same photograph.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple


def digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()[:32]


class Identity(NamedTuple):
    """Of the inputs of one stack. The default matches nothing."""

    content: str = ""
    """A digest of the hashes of all its files, in their order."""
    hashes: Sequence[str] = ()
    """Of each file or, where the stack is a part of its files, of some of its planes."""

    def continues(self, earlier: Identity) -> bool:
        """Whether this is the same stack, to which frames may have been added or mended.

        One file in common is too few: a black frame or a scale may be copied into every stack.
        """
        now, then = set(self.hashes), set(earlier.hashes)
        mostly_shared = 2 * len(now & then) >= min(len(now), len(then)) > 0
        return mostly_shared or self.content == earlier.content != ""

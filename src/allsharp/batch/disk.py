"""A full disk, which the runner and the workers must both tell from other failures."""

import errno

from allsharp.errors import OutputError


class DiskFull(OutputError):
    """It would fail every other stack too, so it ends the run."""

    def __str__(self) -> str:
        return f"{self.args[0]}: the disk is full; make room and run the same command again"


def is_disk_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)

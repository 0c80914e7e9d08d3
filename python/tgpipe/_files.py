"""Paths and temporary folders."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import TypeAlias

from ._library import Error, encode

PathLike: TypeAlias = str | os.PathLike[str]


def absolute(path: PathLike) -> Path:
    return Path(os.path.expanduser(os.fsdecode(encode(path)))).absolute()


class TemporaryFolder:
    """It lasts as long as this object, unless it is kept. A forked process leaves it alone."""

    def __init__(self, what: str, comm: object) -> None:
        if comm is not None:
            raise Error(f"with `comm`, {what} needs a place that the ranks share: give `output`")
        self.path = Path(tempfile.mkdtemp(prefix="tgpipe-"))
        self._removal = weakref.finalize(self, self._remove, self.path, os.getpid())

    @staticmethod
    def _remove(path: Path, owner: int) -> None:
        if os.getpid() == owner:
            shutil.rmtree(path, ignore_errors=True)

    def keep(self) -> None:
        self._removal.detach()

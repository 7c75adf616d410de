"""Watch a memory-mapped file. To read it once it has been cut short would kill the process."""

import os
import signal
import sys
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np


@contextmanager
def _lease(descriptor: int) -> Iterator[None]:
    """Make writers of the file wait. Raises BlockingIOError if one has it open already."""
    if sys.platform != "linux":
        raise OSError("Only Linux has leases.")
    import fcntl

    own = os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY)  # Threads cannot share a lease.
    try:
        fcntl.fcntl(own, fcntl.F_SETSIG, signal.SIGURG)  # The usual signal of a writer is fatal.
        fcntl.fcntl(own, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        yield
    finally:
        with suppress(OSError):  # Closing is not enough if the process has forked meanwhile.
            fcntl.fcntl(own, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        os.close(own)


def without_file_names(state: dict[str, Any]) -> dict[str, Any]:
    """joblib sends a mapped array as its file's name, which may now mean other content."""
    return {k: np.asarray(v.data) if isinstance(v, np.ndarray) else v for k, v in state.items()}


class WatchedFile:
    """The content that a path has now. Deleting, renaming or replacing the file leaves it whole."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path, self._descriptor = path, os.dup(descriptor)
        weakref.finalize(self, os.close, self._descriptor)
        self._status, self._has_leases = os.fstat(descriptor), False
        with suppress(OSError), _lease(descriptor):
            self._has_leases = True

    @classmethod
    def behind(cls, state: Any) -> "WatchedFile | None":
        """The file of the first array in some stored state that joblib has just mapped."""
        if isinstance(state, np.memmap) and state.filename:
            with suppress(OSError), open(state.filename, "rb") as file:
                return cls(Path(state.filename), file.fileno())
        if not isinstance(state, dict | list | tuple):
            return None
        members = state.values() if isinstance(state, dict) else state
        return next(filter(None, map(cls.behind, members)), None)

    def is_at(self, path: Path) -> bool:
        try:
            return os.path.samestat(self._status, path.stat())
        except OSError:
            return False

    def _overwritten(self) -> ValueError:
        return ValueError(
            f"{self.path} was overwritten while it was in use, memory-mapped. Load it again. To "
            "update such a file safely, write a new one and rename it, as WordVectors.save does."
        )

    def check(self) -> int:
        """Raise if it was written to. The result changes even if its date was put back."""
        now, then = os.fstat(self._descriptor), self._status
        if (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
            raise self._overwritten()
        return now.st_ctime_ns

    @contextmanager
    def reading(self) -> Iterator[int]:
        """For a short block that runs no code of the user's. It yields what `check` returns."""
        lease: AbstractContextManager[None]
        lease = _lease(self._descriptor) if self._has_leases else nullcontext()
        try:
            with lease:
                yield self.check()
                self.check()
        except BlockingIOError:
            raise self._overwritten() from None

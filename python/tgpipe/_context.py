"""The library's client: its log, its progress, and Ctrl-C."""

import contextlib
import json
import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from ctypes import addressof, byref, c_void_p, create_string_buffer
from typing import Any, TypeAlias, TypeVar

from tqdm import tqdm

from ._library import LOG_FATAL, STOPPED, Client, Error, OnCancel, OnEpoch, OnLog, OnProgress, check, library

Communicator: TypeAlias = Any  # of mpi4py
EpochCallback: TypeAlias = Callable[[dict[str, Any]], object]

T = TypeVar("T")

logger = logging.getLogger("tgpipe")
_CAUSE = create_string_buffer(b"by an exception")


def _address_of(comm: Communicator) -> int:
    mpi = sys.modules.get("mpi4py.MPI")
    if not mpi or not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
        raise Error(f"`comm` must be an intracommunicator of mpi4py, and not {comm!r}")
    return int(mpi._addressof(comm))


class Context:
    """A tgpipe_context, for one call at a time. An exception can't pass through the library. One that is
    raised in a callback, as Ctrl-C's is, therefore cancels the call, and is raised again after it."""

    def __init__(
        self, comm: Communicator, shown: object = False, on_epoch: EpochCallback | None = None
    ) -> None:
        self.handle = c_void_p()
        self.comm = comm
        self.is_shown = bool(shown) and shown != "none"
        self.was_stopped = False  # whether its latest call was
        self._on_epoch = on_epoch
        self._bar: Any = None
        self._raised: BaseException | None = None
        self._client = Client(
            log=OnLog(self._guarded(self._log)),
            progress=OnProgress(self._guarded(self._progress)) if self.is_shown else OnProgress(),
            cancel=OnCancel(self._guarded(self._cancel)),
            epoch=OnEpoch(self._guarded(self._epoch)),
        )
        address = None if comm is None else _address_of(comm)
        check(library.tgpipe_context_create(byref(self.handle), self._client, address))
        self.rank: int = library.tgpipe_context_rank(self.handle)

    def close(self) -> None:
        library.tgpipe_context_destroy(self.handle)
        self.handle = c_void_p()
        del self._client  # whose callbacks refer to this

    def call(self, function: Callable[..., int], *arguments: object) -> None:
        with self._deferring_interrupts():
            status = function(*arguments)
        self.was_stopped = status == STOPPED
        raised, self._raised = self._raised, None
        if raised:
            raise raised
        check(status)

    def on_rank_0(self, work: Callable[[], T]) -> T | None:
        """Its result there. Every rank raises its Error."""
        if self.comm is None:
            return work()
        result = fault = None
        try:
            result = None if self.rank else work()
        except Error as error:
            fault = error
        if fault := self.comm.bcast(fault):
            raise fault
        return result

    def _guarded(self, callback: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(*arguments: object) -> Any:
            try:
                return callback(*arguments)
            except BaseException as raised:
                self._raised = self._raised or raised

        return guarded

    @contextlib.contextmanager
    def _deferring_interrupts(self) -> Iterator[None]:
        handler = signal.getsignal(signal.SIGINT)
        if not callable(handler) or threading.current_thread() is not threading.main_thread():
            yield
            return
        signal.signal(signal.SIGINT, self._guarded(handler))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, handler)

    # ---- Callbacks ----

    def _log(self, user: None, level: int, text: bytes) -> None:
        line = text.decode(errors="replace")
        if level == LOG_FATAL or line.startswith("warning: "):
            logger.log(logging.CRITICAL if level == LOG_FATAL else logging.WARNING, "%s", line)
        elif self.is_shown:
            tqdm.write(line, file=sys.stderr)
        else:
            logger.info("%s", line)

    def _progress(self, user: None, pointer: Any) -> None:
        work = pointer.contents if pointer and not self.rank else None
        label = work and work.label.decode(errors="replace")
        if self._bar is not None and self._bar.desc != label:
            self._bar.close()
            self._bar = None
        if not work or (not work.is_pass and work.seconds < 1):
            return
        if self._bar is None:
            total, unit = work.total if work.total >= work.done else None, f" {work.items.decode()}"
            self._bar = tqdm(
                desc=label, initial=work.done, total=total, unit=unit, unit_scale=True, leave=False
            )
        self._bar.update(work.done - self._bar.n)

    def _cancel(self, user: None, checkpoint: bool) -> int | None:
        return addressof(_CAUSE) if self._raised else None

    def _epoch(self, user: None, text: bytes) -> None:
        if self._on_epoch:
            self._on_epoch(json.loads(text))

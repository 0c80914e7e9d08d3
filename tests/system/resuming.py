"""Runs that are broken off and resumed, and what it means for one to equal an unbroken run."""

import contextlib
import ctypes
import os
import signal

import h5py

from harness import tgpipe
from runs import Run, arrays, assert_same, train_words
from streams import noise

STOPPED = 75
PIDFD_SEND_SIGNAL, PIDFD_OPEN = 424, 434
AT_ONCE = "1e-9"  # a --time-limit that lets each job take two steps
ENDLESS = {"epochs": 10**9, "patience": 0}
STREAM = noise()
STEPS = 9  # in an epoch of it


def noting_ids(place):
    """A wrapper with which `signal_rank` can find each rank."""
    return ["sh", "-c", 'echo $$ >"$0/rank${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}}"; exec "$@"', place]


def system_call(number, *arguments):
    """For those of process handles, which conda's Python lacks."""
    result = ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, (number, *arguments)))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@contextlib.contextmanager
def signal_rank(place, rank):
    """Gives a function that signals the rank, which is killed afterwards if it is still there."""
    handle = system_call(PIDFD_OPEN, int((place / f"rank{rank}").read_text()), 0)
    try:
        yield lambda number: system_call(PIDFD_SEND_SIGNAL, handle, number, 0, 0)
    finally:
        with contextlib.suppress(ProcessLookupError):
            system_call(PIDFD_SEND_SIGNAL, handle, signal.SIGKILL, 0, 0)
        os.close(handle)


def words(data, folder, **flags):
    return train_words(data, folder, **{"resume": True, "save_scores": True} | flags)


def resume(data, folder, ranks=None, env=None, **flags):
    """Takes the run to its end."""
    return Run(folder, tgpipe(*words(data, folder, **flags), ranks=ranks, env=env))


def stop(data, folder, ranks=None, env=None, **flags):
    """Takes the run two steps further, or to the end of the training split."""
    return tgpipe(*words(data, folder, time_limit=AT_ONCE, **flags), ranks=ranks, env=env, status=STOPPED)


def standing(path):
    with h5py.File(path) as file:
        return tuple(int(file.attrs[name]) for name in ("epoch", "steps", "position"))


def everything(run):
    """The arrays of the last and the best checkpoint, and the scores."""
    found = dict(run.scores)
    for name in ("last.h5", "best.h5"):
        with h5py.File(run.folder / name) as file:
            moments = [f"optimizer/{moment}" for moment in file.get("optimizer", [])]
            groups = [group for group in ("model", "memory", *moments) if group in file]
        for group in groups:
            found |= {
                f"{name}/{group}/{key}": value for key, value in arrays(run.folder / name, group).items()
            }
    return found


def figures(run):
    """All of the summary that doesn't depend on timing."""
    epochs = [
        {key: epoch[key] for key in ("epoch", "steps", "loss", "val")} for epoch in run.summary["epochs"]
    ]
    keys = ("state", "best_epoch", "test", "steps", "staleness", "data")
    return {key: run.summary[key] for key in keys} | {"epochs": epochs}


def assert_unbroken(run, unbroken):
    assert_same(everything(run), everything(unbroken))
    assert figures(run) == figures(unbroken)

"""Stopping and resuming with --device cuda, through the emulator."""

import pytest

from harness import disturbed, refusal
from resuming import assert_unbroken, everything, resume, stop, words
from runs import ROUNDING, SGD, arrays, assert_same, train
from streams import noise, write

FLAGS = SGD | {"staleness": 3, "epochs": 1, "batch_size": 20, "fanout": 2, "threads": None}


@pytest.fixture
def data(tmp_path):
    return write(tmp_path / "a.h5", noise(200, 60))


@pytest.mark.parametrize(("ranks", "transport"), [(None, None), (2, "nccl"), (2, "mpi")])
def test_a_resumed_run_has_the_same_bits(tmp_path, data, ranks, transport):
    flags = FLAGS | {"ranks": ranks, "transport": transport, "env": {"TGPIPE_EMULATOR_ORDER": "reverse"}}
    stop(data, tmp_path / "run", **flags)
    assert_unbroken(
        resume(data, tmp_path / "run", checkpoint_steps=2, **flags), train(tmp_path, data, **flags)
    )


def test_it_does_within_a_tie_too(tmp_path):
    data = write(tmp_path / "a.h5", noise(200, 60) | {"events/time": [0] * 100 + list(range(1, 101))})
    resume(data, tmp_path / "run", **FLAGS, max_steps=3)
    assert arrays(tmp_path / "run" / "last.h5", "buffered")
    assert_unbroken(resume(data, tmp_path / "run", **FLAGS), train(tmp_path, data, **FLAGS))


def test_a_run_changes_its_backend(tmp_path, data):
    for device in ("cuda", "cpu"):
        stop(data, tmp_path / "run", **FLAGS, device=device)
    run = resume(data, tmp_path / "run", **FLAGS)
    assert_same(everything(run), everything(train(tmp_path, data, **FLAGS, device="cpu")), ROUNDING)


def test_nccl_that_cannot_connect(tmp_path, data):
    command = words(data, tmp_path / "run", timeout=2)
    message = refusal(*command, ranks=2, wrapper=disturbed(hang="MPI_Comm_dup"), status=1)
    assert "for NCCL to connect the ranks; check NCCL_SOCKET_IFNAME" in message

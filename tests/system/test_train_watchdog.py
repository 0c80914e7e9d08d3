"""Ranks that hang or die, what each then says of itself, and two jobs in one folder."""

import os
import re
import shutil
import signal
import socket
import threading
import time

import pytest

from harness import TIMEOUT, disturbed, refusal, started, wait_until
from resuming import ENDLESS, STOPPED, STREAM, noting_ids, resume, signal_rank, stop, words
from runs import assert_same, cpu_only, files_in, train, train_words
from streams import noise, write

STATUS = re.compile(r"^status of rank (\d) on (\S+) \((.*)\): (.*): has (.*)$", re.MULTILINE)


@pytest.mark.parametrize(
    ("call", "place", "cause"),
    [
        ("MPI_Init_thread", "start-up", "MPI to connect the ranks; .* OMPI_MCA_btl_tcp_if_include"),
        ("MPI_File_sync", "checkpoint, step 9", "all ranks to (sync|close) a file"),  # MPICH syncs alone
    ],
)
def test_each_rank_says_where_it_hangs(tmp_path, call, place, cause):
    command = train_words(write(tmp_path / "a.h5", STREAM), tmp_path / "run", timeout=2)
    with started(*command, ranks=2, wrapper=disturbed(hang=call)) as job:
        stderr = job.communicate(timeout=TIMEOUT)[1]
    assert job.returncode == 1
    assert sorted((rank, at) for rank, _, _, at, _ in STATUS.findall(stderr)) == [("0", place), ("1", place)]
    assert stderr.count("tgpipe: error:") == 1
    assert re.search(rf"error: gave up after waiting 2 s \(--timeout\) for {cause}", stderr)


@cpu_only
def test_sigusr2_and_then_a_rank_dies(tmp_path):
    """The epoch is far too long to end. Each rank is signalled, since MPICH's launcher would die of it."""
    folder, log = tmp_path / "run", tmp_path / "log"
    data = write(tmp_path / "a.h5", noise(100_000))
    command = train_words(data, folder, batch_size=2, dim=100, checkpoint_steps=20)
    with log.open("w") as sink, started(*command, ranks=2, wrapper=noting_ids(tmp_path), stderr=sink) as job:
        wait_until((folder / "last.h5").exists, job)
        for rank in range(2):
            os.kill(int((tmp_path / f"rank{rank}").read_text()), signal.SIGUSR2)
        wait_until(lambda: len(STATUS.findall(log.read_text())) == 2, job)
        for number, (rank, host, device, place, doing) in enumerate(sorted(STATUS.findall(log.read_text()))):
            assert (int(rank), host) == (number, socket.gethostname())
            assert "CPU thread" in device
            assert re.fullmatch(r"(epoch 1|checkpoint), step \d+", place)
            assert re.fullmatch(r"waited [\d.]+ s for .+|been busy [\d.]+ s", doing)
        with signal_rank(tmp_path, 1) as send:
            send(signal.SIGKILL)
        assert job.wait(TIMEOUT) not in (0, STOPPED)  # long before --timeout


def test_the_lowest_thread_level_with_random_delays(tmp_path):
    flags = {"ranks": 2, "staleness": 1, "epochs": 1}
    lowest = train(
        tmp_path, STREAM, **flags, checkpoint_steps=4, wrapper=disturbed(single=1, jitter="0.001,3")
    )
    assert_same(lowest.outcome(), train(tmp_path, STREAM, **flags).outcome())


def test_two_jobs_cannot_share_a_folder(tmp_path):
    data, folder = write(tmp_path / "a.h5", STREAM), tmp_path / "run"
    with started(*words(data, folder, **ENDLESS)) as job:
        wait_until((folder / "best.h5").exists, job)
        message = refusal(*words(data, folder, **ENDLESS))
        assert f"{folder} is in use by process {job.pid} on {socket.gethostname()}" in message
        message = refusal(*words(data, folder, resume=None))
        assert f"may be in use by process {job.pid}" in message and "remove" not in message
        assert job.poll() is None
        job.kill()
    assert ".lock" in files_in(folder)
    stop(data, folder, **ENDLESS)
    assert ".lock" not in files_in(folder)


@cpu_only
@pytest.mark.parametrize("replaced", [False, True])
def test_a_job_that_loses_its_lock(tmp_path, replaced):
    """The epoch is far too long to end, so the checkpoint is the job's next write."""
    data, folder = write(tmp_path / "a.h5", noise(100_000)), tmp_path / "run"

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    with started(*train_words(data, folder, batch_size=1, dim=400, log_steps=1)) as job:
        wait_until(lambda: any(b"loss" in path.read_bytes() for path in folder.glob("tensorboard/*")), job)
        (folder / ".lock").unlink()
        if replaced:
            shutil.rmtree(folder)
            train(tmp_path, STREAM, folder, model="jodie")
            before = contents()
        job.send_signal(signal.SIGUSR1)
        stderr = job.communicate(timeout=TIMEOUT)[1]
    assert job.returncode == (1 if replaced else STOPPED)
    assert not replaced or ("was removed or taken over" in stderr and contents() == before)


@cpu_only
def test_a_suspension_is_no_hang(tmp_path):
    """Rank 1 stops first, so that rank 0 is waiting for it; and wakes last."""
    data, folder = write(tmp_path / "a.h5", noise(100_000)), tmp_path / "run"
    command = train_words(data, folder, batch_size=2, checkpoint_steps=20, timeout=5)
    with started(*command, ranks=2, wrapper=noting_ids(tmp_path)) as job:
        wait_until((folder / "last.h5").exists, job)
        with signal_rank(tmp_path, 0) as first, signal_rank(tmp_path, 1) as second:
            for send, number, seconds in [
                (second, signal.SIGSTOP, 0.2),
                (first, signal.SIGSTOP, 7),
                (first, signal.SIGCONT, 0.2),
                (second, signal.SIGCONT, 0),
            ]:
                send(number)
                time.sleep(seconds)
            first(signal.SIGUSR1)
            assert job.wait(TIMEOUT) == STOPPED


def test_a_claim_from_a_host_whose_locks_are_its_own(tmp_path):
    """Such a job is known to live by its touching the file. test_train_many_kills.py has one that died."""
    data, folder = write(tmp_path / "a.h5", STREAM), tmp_path / "run"
    resume(data, folder, max_steps=1)
    (folder / ".lock").write_text("process 1 on elsewhere\n")
    ended = threading.Event()

    def pulse():
        while not ended.wait(0.05):
            os.utime(folder / ".lock")

    thread = threading.Thread(target=pulse)
    thread.start()
    try:
        assert "is in use by process 1 on elsewhere" in refusal(*words(data, folder))
    finally:
        ended.set()
        thread.join()

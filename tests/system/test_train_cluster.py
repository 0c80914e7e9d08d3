"""What clusters do to a job: launchers, binding, shared file systems, and ranks that stop answering."""

import os
import re
import signal
import subprocess
from pathlib import Path

import h5py
import pytest

from harness import TIMEOUT, disturbed, refusal, started, tgpipe, wait_until
from resuming import noting_ids, signal_rank
from runs import arrays, assert_same, cpu_only, files_in, summary_of, train, train_words
from streams import noise, write

ENDLESS = {"epochs": 10**9, "patience": 0}
CORES = sorted(os.sched_getaffinity(0))[:2]


def test_srun_without_pmix(tmp_path):
    words = train_words(write(tmp_path / "a.h5", noise()), tmp_path / "run")
    tasks = {"SLURM_STEP_NUM_TASKS": "2"}
    assert "srun --mpi=pmix" in refusal(*words, env=tasks | {"SLURM_PROCID": "0"})
    assert tgpipe(*words, env=tasks | {"SLURM_PROCID": "1"}, status=2).stderr == ""
    assert files_in(tmp_path) == ["a.h5"]


def test_one_process_in_a_larger_allocation(tmp_path):
    assert train(tmp_path, noise(), env={"SLURM_NTASKS": "8", "SLURM_PROCID": "0"}).summary["ranks"] == 1


def has_two_cores():
    quota = Path("/sys/fs/cgroup/cpu.max")
    allowed, period = quota.read_text().split() if quota.exists() else ("max", 1)
    return len(CORES) == 2 and (allowed == "max" or int(allowed) >= 2 * int(period))


@cpu_only
@pytest.mark.skipif(not has_two_cores(), reason="needs two cores")
@pytest.mark.parametrize(
    ("cores", "ranks", "variable", "flag", "threads"),
    [
        (2, None, None, None, [2]),
        (1, None, None, None, [1]),
        (2, 2, None, None, [1, 1]),
        (2, 3, None, None, [1, 1, 1]),
        (2, None, "1", None, [1]),
        (1, None, "1", 2, [2]),
    ],
)
def test_threads_default_to_a_fair_share_of_the_mask(tmp_path, cores, ranks, variable, flag, threads):
    mask = ["taskset", "-c", ",".join(map(str, CORES[:cores]))]
    launch = {"ranks": ranks, "wrapper": mask, "env": {"OMP_NUM_THREADS": variable}}
    log = train(tmp_path, noise(), threads=flag, max_steps=1, **launch).stderr
    found = re.findall(r"^rank (\d) on .*: (\d+) CPU thread", log, re.MULTILINE)
    assert [(int(rank), int(count)) for rank, count in found] == list(enumerate(threads))
    assert ("threads will share" in log) == (threads[0] > cores)


@pytest.mark.parametrize("ranks", [None, 2])
def test_checkpoints_go_on_while_an_old_one_is_open(tmp_path, ranks):
    folder = tmp_path / "run"
    with started(*train_words(write(tmp_path / "a.h5", noise()), folder, **ENDLESS), ranks=ranks) as job:
        wait_until((folder / "best.h5").exists, job)
        with h5py.File(folder / "last.h5") as old, h5py.File(folder / "results.h5"):
            epoch = old.attrs["epoch"]
            wait_until(lambda: len(summary_of(folder)["epochs"]) > epoch + 1, job)
            with h5py.File(folder / "last.h5") as new:
                assert new.attrs["epoch"] > epoch
            held = {name: array[()] for name, array in old["model"].items()}
    assert_same(held, train(tmp_path, noise(), epochs=epoch, patience=0, ranks=ranks).weights)


def test_a_killed_run_leaves_whole_files(tmp_path):
    folder = tmp_path / "run"
    with started(*train_words(write(tmp_path / "a.h5", noise()), folder, **ENDLESS)) as job:
        wait_until((folder / "best.h5").exists, job)
        job.kill()
    assert summary_of(folder)["state"] == "running"
    for name in ("best.h5", "last.h5"):
        assert arrays(folder / name, "memory")["state"].any()


@pytest.mark.parametrize("ranks", [None, 2])
def test_closed_input_and_a_read_only_data_folder(tmp_path, ranks):
    archive = tmp_path / "archive"
    archive.mkdir()
    data = write(archive / "a.h5", noise())
    data.chmod(0o444)
    archive.chmod(0o555)
    as_a_user = [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override"]
    attempt = subprocess.run([*as_a_user, "touch", archive / "x"], capture_output=True, env={"LC_ALL": "C"})
    if b"Permission denied" not in attempt.stderr:
        pytest.skip("no folder is read-only for this user")

    wrapper = [*as_a_user, "sh", "-c", 'exec "$@" <&-', "sh"]
    assert train(tmp_path, data, ranks=ranks, wrapper=wrapper, cwd=archive).summary["state"] == "finished"
    assert "Permission denied" in refusal(*train_words(data, archive / "run"), ranks=ranks, wrapper=wrapper)


def test_a_stopped_rank_ends_the_job(tmp_path):
    """The epoch is far too long to end, so the rank is stopped in a step."""
    folder = tmp_path / "run"
    words = train_words(write(tmp_path / "a.h5", noise(500_000)), folder, batch_size=2, dim=100, timeout=3)
    with started(*words, ranks=2, wrapper=noting_ids(tmp_path)) as job:
        wait_until((folder / "summary.json").exists, job)
        with signal_rank(tmp_path, 1) as send:
            send(signal.SIGSTOP)
            stderr = job.communicate(timeout=TIMEOUT)[1]
    assert job.returncode == 1
    assert re.search(r"error: rank 0 on .*: gave up after waiting 3 s for .*--timeout", stderr), stderr
    assert files_in(folder) == [".lock", "results.h5", "summary.json"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [("MPI_Comm_set_name", "the other ranks"), ("MPI_File_open", "all ranks to open"),
     ("MPI_File_close", "all ranks to close")],
)  # fmt: skip
def test_a_hang_in_a_call_that_cannot_be_polled(tmp_path, call, cause):
    """A rank that hangs in naming one of the pipeline's communicators leaves the other making the next."""
    words = train_words(write(tmp_path / "a.h5", noise()), tmp_path / "run", timeout=2)
    stderr = tgpipe(*words, ranks=2, wrapper=disturbed(hang=call), status=1).stderr
    assert f"gave up after waiting 2 s (--timeout) for {cause}" in stderr


@pytest.mark.parametrize(
    "flags", [{"time_encoding": "learned"}, {"model": "gat", "fanout": "2,2"}, {"model": "pair"}]
)
def test_a_team_that_runs_on_fewer_threads_gives_the_same_bits(tmp_path, flags):
    """As it does while other processes have its cores."""
    flags = flags | {"threads": 3, "epochs": 1, "batch_size": 400, "dim": 24}
    stream = noise(1200)
    whole, *fewer = (
        train(tmp_path, stream, env={"OMP_THREAD_LIMIT": limit}, **flags).outcome() for limit in "321"
    )
    for outcome in fewer:
        assert_same(outcome, whole)

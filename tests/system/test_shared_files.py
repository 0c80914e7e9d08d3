"""Files that several processes and hosts share: temporary files, cached names, missing locks, MPI-IO."""

import os
import shutil
import signal
import time

import pytest

from harness import TIMEOUT, disturbed, refusal, started, tgpipe, wait_until
from resuming import STREAM, assert_unbroken, resume, stop, words
from runs import cpu_only, files_in, train
from streams import noise, write

EVENTS = "src,dst,time\n" + "a,b,1\n" * 200_000
SLOWLY = {"TGPIPE_CHUNK_BYTES": "1"}
DAY = 24 * 3600


def temp_files(folder):
    return sorted(path.name for path in folder.glob("*.partial-*"))


@pytest.mark.parametrize(
    "name", ["out.h5", "12:00.h5", "a" + "é" * 125 + ".h5"], ids=["plain", "colon", "long"]
)
def test_the_next_import_removes_a_killed_one_s_file(imported, name):
    folder = imported.folder
    command = "import", imported.write("in.csv", EVENTS), "-o", name, "--force"
    with started(*command, env=SLOWLY, cwd=folder) as first:
        wait_until(lambda: temp_files(folder), first)
        first.send_signal(signal.SIGSTOP)
        try:
            [living] = temp_files(folder)
            os.utime(folder / living, (0, 0))
            tgpipe(*command, cwd=folder)
            with started(*command, env=SLOWLY, cwd=folder) as second:
                wait_until(lambda: len(temp_files(folder)) == 2, second)
            assert (second.returncode, temp_files(folder)) == (-signal.SIGTERM, [living])
        finally:
            first.kill()
    tgpipe(*command, cwd=folder)
    assert files_in(folder) == sorted(["in.csv", name])


def test_another_host_s_file_stays_for_a_week(imported):
    """No process here has this id. Release 0.1 didn't name the host."""
    dead = 2**22 + 1
    kept = {f"out.h5.partial-0123abcd-{dead}-00000000": 6, f"out.h5.partial-{dead}": 6}
    kept |= {"out.h5.partial-results": 8, "other.h5.partial-7": 8}
    removed = {f"out.h5.partial-0123abcd-{dead}-00000001": 8, "out.h5.partial-7": 8}
    for name, days in (kept | removed).items():
        os.utime(imported.write(name, ""), (time.time() - days * DAY,) * 2)
    tgpipe("import", imported.write("in.csv", EVENTS), "-o", imported.output)
    assert temp_files(imported.folder) == sorted(kept)


def test_a_name_that_is_too_long_is_refused_at_the_start(imported):
    assert "too long" in refusal(
        "import", imported.write("in.csv", EVENTS), "-o", imported.folder / ("a" * 256)
    )


def test_a_host_that_trusts_cached_names_spoils_no_checkpoint(tmp_path):
    data, cache = write(tmp_path / "a.h5", STREAM), tmp_path / "cache"
    cache.mkdir()
    run = train(tmp_path, data, ranks=2, epochs=3, wrapper=disturbed(name_cache=cache))
    assert_unbroken(run, train(tmp_path, data, ranks=2, epochs=3))
    assert len(list(cache.glob("last.h5*"))) >= 3


@cpu_only
@pytest.mark.parametrize("ended", [False, True], ids=["the other runs", "the other has ended"])
def test_without_locks_a_job_that_was_taken_over_writes_nothing(tmp_path, ended):
    """The epoch is far too long to end, so the first job's next write is the checkpoint of its signal."""
    data, folder = write(tmp_path / "a.h5", noise(100_000)), tmp_path / "run"
    command = words(data, folder, batch_size=1, dim=400, log_steps=1)
    launch, lock = {"wrapper": disturbed(no_flock=1)}, folder / ".lock"
    with started(*command, **launch) as first:
        wait_until(lambda: any(b"loss" in path.read_bytes() for path in folder.glob("tensorboard/*")), first)
        first.send_signal(signal.SIGSTOP)
        with started(*command, **launch) as second:
            try:
                wait_until(lambda: lock.read_text().startswith(f"process {second.pid} "), second)
                if ended:
                    second.send_signal(signal.SIGUSR1)
                    second.communicate(timeout=TIMEOUT)
                before = [path.stat().st_ino for path in folder.glob("last.h5")]
                first.send_signal(signal.SIGUSR1)
            finally:
                first.send_signal(signal.SIGCONT)
            stderr = first.communicate(timeout=TIMEOUT)[1]
            assert (first.returncode, "was removed or taken over" in stderr) == (1, True)
            assert [path.stat().st_ino for path in folder.glob("last.h5")] == before
            assert lock.exists() != ended


@pytest.mark.parametrize("mpi_io", [None, "^ompio"], ids=["default", "ROMIO"])
@pytest.mark.parametrize("part", ["2025-01-01T12:00", "x" * 240], ids=["colon", "long"])
def test_any_path_serves_several_ranks(tmp_path, part, mpi_io):
    plain, folder = write(tmp_path / "a.h5", STREAM), tmp_path / part / "run"
    data = shutil.copy(plain, tmp_path / f"{part}.h5")
    launch = {"ranks": 2, "env": {"OMPI_MCA_io": mpi_io}}
    stop(data, folder, **launch)
    run = resume(data, folder, **launch)
    assert_unbroken(run, resume(data, tmp_path / "usual", **launch))
    assert files_in(folder) == files_in(tmp_path / "usual")

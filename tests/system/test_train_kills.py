"""Jobs that are killed without warning."""

import contextlib
import random
import signal
import time

from harness import TIMEOUT, started, wait_until
from resuming import STREAM, assert_unbroken, noting_ids, resume, signal_rank, words
from runs import files_in, train
from streams import write

FLAGS = {"staleness": 2, "epochs": 3, "patience": 0, "schedule": "plateau", "plateau_patience": 0}


def drafts(folder):
    return list(folder.glob("last.h5.partial-*"))


def kill_one_job(place, data, folder, rng, seconds, ranks):
    """At a moment up to `seconds` after set-up, or in the next checkpoint. Returns whether it was in time."""
    with started(
        *words(data, folder, checkpoint_steps=2, **FLAGS), ranks=ranks, wrapper=noting_ids(place)
    ) as job:
        claim = folder / ".lock"
        wait_until(lambda: (place / "rank0").exists() and (place / "rank0").read_text(), job)
        holder = f"process {(place / 'rank0').read_text().strip()} "
        wait_until(lambda: claim.exists() and claim.read_text().startswith(holder), job)
        with signal_rank(place, rng.randrange(ranks or 1)) as send:
            time.sleep(rng.uniform(0, seconds))
            in_checkpoint = rng.random() < 0.5
            while in_checkpoint and not drafts(folder) and job.poll() is None:
                pass
            with contextlib.suppress(ProcessLookupError):
                send(signal.SIGKILL)
        job.communicate(timeout=TIMEOUT)
    (place / "rank0").unlink()
    return job.returncode != 0


def survive(place, kills, seed, ranks=None):
    """Runs until that many kills have struck, up to three a run. Returns how many were in a checkpoint."""
    rng, data = random.Random(seed), write(place / "a.h5", STREAM)
    unbroken = train(place, data, ranks=ranks, **FLAGS)
    began = time.monotonic()
    timed = resume(data, place / "timed", ranks=ranks, checkpoint_steps=2, **FLAGS)
    seconds = (time.monotonic() - began) / (6 if ranks else 3)
    assert_unbroken(timed, unbroken)
    in_checkpoints = 0
    for run in range(20 * kills):
        folder = place / f"run{run}"
        for _ in range(min(kills, 3)):
            if (folder / "scores.h5").exists() or not kill_one_job(place, data, folder, rng, seconds, ranks):
                break
            kills -= 1
            in_checkpoints += bool(drafts(folder))
        assert_unbroken(resume(data, folder, ranks=ranks, **FLAGS), unbroken)
        assert not [name for name in files_in(folder) if "partial" in name or "damaged" in name]
        if not kills:
            return in_checkpoints
    raise AssertionError("the jobs kept ending before they were killed")


def test_three_kills(tmp_path):
    survive(tmp_path, 3, seed=0)


def test_a_kill_before_the_first_results(tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    for name in ("results.h5.partial-7", "theirs.h5.partial-7"):
        (folder / name).touch()
    resume(write(tmp_path / "a.h5", STREAM), folder, max_steps=1)
    assert files_in(folder) == ["last.h5", "results.h5", "summary.json", "theirs.h5.partial-7"]

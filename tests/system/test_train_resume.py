"""A run that stops and is resumed ends bit for bit like an unbroken one."""

import signal

import h5py
import numpy as np
import pytest

import oracle
from harness import TIMEOUT, disturbed, refusal, started, tgpipe, wait_until
from resuming import (
    AT_ONCE,
    ENDLESS,
    STEPS,
    STOPPED,
    STREAM,
    assert_unbroken,
    everything,
    resume,
    standing,
    stop,
    words,
)  # fmt: skip
from runs import ROUNDING, SGD, assert_same, files_in, summary_of, train
from streams import noise, write


@pytest.fixture
def data(tmp_path):
    return write(tmp_path / "a.h5", STREAM)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.mark.parametrize(
    "flags",
    [
        {"staleness": 1, "chunks": 5, "keep_ties": True, "sampling": "uniform"},
        {"staleness": 3, "mitigate": 0.5, "features_on_disk": True, "epochs": 1},
        {"staleness": 100, "optimizer": "rmsprop", "schedule": "cosine", "epochs": 1},
    ],
    ids=str,
)
def test_a_run_in_jobs_of_two_steps(tmp_path, data, folder, flags):
    """With more staleness than that, a job hands on writes that it has only inherited."""
    unbroken = train(tmp_path, data, **flags)
    steps = [0]
    while steps[-1] < unbroken.summary["steps"]:
        message = stop(data, folder, **flags).stderr
        steps.append(standing(folder / "last.h5")[1])
        assert 0 < steps[-1] - steps[-2] <= 2
        assert f"stopped ahead of the time limit, with a checkpoint after step {steps[-1]};" in message
        assert "error" not in message
        assert (summary_of(folder)["state"], summary_of(folder)["steps"]) == ("stopped", steps[-1])
    assert_unbroken(resume(data, folder, time_limit=AT_ONCE, **flags), unbroken)
    assert files_in(folder) == files_in(unbroken.folder)


@pytest.mark.parametrize(
    ("flags", "before"),
    [({}, (1, STEPS)), ({"checkpoint_steps": 4}, (2, 12)), ({"checkpoint_minutes": 1e-9}, (2, 13))],
    ids=str,
)
def test_when_checkpoints_are_written(tmp_path, data, flags, before):
    run = train(tmp_path, data, max_steps=14, staleness=2, **flags)
    assert standing(run.folder / "previous.h5")[:2] == before
    assert standing(run.folder / "last.h5") == (
        2,
        14,
        oracle.steps(STREAM, 0, run.ends[0], 50, keep_ties=True)[14 - STEPS].start,
    )
    assert_same(run.outcome(), train(tmp_path, data, max_steps=14, staleness=2).outcome())


@pytest.mark.parametrize("steps", [1, STEPS, STEPS + 2])
def test_going_on_after_max_steps(tmp_path, data, folder, steps):
    resume(data, folder, staleness=2, max_steps=steps)
    assert_unbroken(resume(data, folder, staleness=2), train(tmp_path, data, staleness=2))


def test_three_ranks_then_two(tmp_path, data, folder):
    flags = SGD | {"staleness": 2, "batch_size": None}
    resume(data, folder, ranks=3, max_steps=4, batch_per_rank=20, partition="fennel", **flags)
    with h5py.File(folder / "last.h5") as file:
        keys = [tuple(key) for key in file["pending/key"]]
    assert keys == sorted(set(keys))
    assert {step for step, _ in keys} == {-1, 2, 3}
    run = resume(data, folder, ranks=2, batch_per_rank=20, **flags)
    assert "the run keeps its steps of 60 events" in run.stderr
    assert_same(everything(run), everything(train(tmp_path, data, **flags | {"batch_size": 60})), ROUNDING)


def test_auto_keeps_its_staleness(tmp_path, data, folder):
    resume(data, folder, staleness=2, max_steps=4)
    assert_unbroken(resume(data, folder, staleness="auto"), train(tmp_path, data, staleness=2))


def test_auto_keeps_its_account(data, folder):
    chosen = resume(data, folder, staleness="auto", max_steps=4).summary["pipeline"]
    assert chosen["auto"]
    assert resume(data, folder, staleness="auto").summary["pipeline"] == chosen


def test_a_finished_run(tmp_path, data, folder):
    flags = {"schedule": "plateau", "lr": 0.3, "trace": tmp_path / "trace.json", "patience": 0}
    resume(data, folder, epochs=4, **flags)
    before = {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.glob("*.*")}
    assert "has finished: nothing to do" in resume(data, folder, epochs=4, **flags).stderr
    assert {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.glob("*.*")} == before
    unbroken = train(tmp_path, data, epochs=9, **flags | {"trace": None})
    assert_unbroken(resume(data, folder, epochs=9, **flags), unbroken)
    assert_unbroken(resume(data, folder, epochs=1, **flags), unbroken)


def test_patience_is_counted_across_jobs(tmp_path, data, folder):
    unbroken = train(tmp_path, data, epochs=50, patience=2)
    epochs = len(unbroken.summary["epochs"])
    assert epochs == unbroken.summary["best_epoch"] + 2
    resume(data, folder, epochs=50, patience=2, max_steps=STEPS * (epochs - 1) + 1)
    assert_unbroken(resume(data, folder, epochs=50, patience=2), unbroken)
    assert_unbroken(resume(data, folder, epochs=60, patience=2), unbroken)


def test_starting_weights_are_not_needed_again(tmp_path, data, folder):
    init = train(tmp_path, data, seed=3).folder / "last.h5"
    unbroken = train(tmp_path, data, init=init)
    stop(data, folder, init=init)
    init.unlink()
    run = resume(data, folder, init=init)
    assert_unbroken(run, unbroken)
    assert run.summary["settings"] == unbroken.summary["settings"]


def test_an_appended_data_set(tmp_path, data, folder):
    unbroken = train(tmp_path, data, staleness=1)
    stop(data, folder, staleness=1)
    more = noise(300, 50, seed=1)
    more["events/time"] += 600
    more["nodes/features"] = more["nodes/features"][:10]
    longer = {name: np.concatenate([STREAM[name], more[name]]) for name in STREAM if "/" in name}
    run = resume(write(tmp_path / "b.h5", longer | {"train_end": 800}), folder, staleness=1)
    assert "leaves out the 300 events that were added" in run.stderr
    assert_unbroken(run, unbroken)


def test_sigterm(tmp_path, data, folder):
    flags = {"staleness": 2, "patience": 0}
    with started(*words(data, folder, **flags | ENDLESS)) as job:
        wait_until((folder / "best.h5").exists, job)
        job.terminate()
        stderr = job.communicate(timeout=TIMEOUT)[1]
    epoch, steps, _ = standing(folder / "last.h5")
    assert job.returncode == STOPPED
    assert f"stopped on SIGTERM, with a checkpoint after step {steps};" in stderr
    flags |= {"epochs": epoch + 1}
    assert_unbroken(resume(data, folder, **flags), train(tmp_path, data, **flags))


def test_a_signal_to_one_rank_stops_all_in_any_pass(tmp_path, folder):
    """The passes have 10, 13 and 13 steps, and there is a vote in every fourth but the last."""
    data = write(tmp_path / "a.h5", noise(700) | {"train_end": 200, "val_end": 450})
    flags = {"staleness": 2, "epochs": 1, "batch_size": 20, "ties": "cut"}
    unbroken = train(tmp_path, data, ranks=2, **flags)
    for vote, place, steps in [(1, "epoch 1", 6), (2, "validation", 10), (4, "test", 10)]:
        wrapper = disturbed(signal=f"{signal.SIGUSR1:d},{vote}", jitter="0.001,1")
        stderr = tgpipe(*words(data, folder, **flags), ranks=2, wrapper=wrapper, status=STOPPED).stderr
        assert (
            stderr.count(f"tgpipe: {place}: stopped on SIGUSR1, with a checkpoint after step {steps};") == 1
        )
    assert_unbroken(resume(data, folder, ranks=2, **flags), unbroken)


def test_checksummed_writes_in_tiny_chunks_with_an_empty_rank(tmp_path, folder):
    data = write(tmp_path / "a.h5", noise(200, 2))
    launch = {"ranks": 3, "env": {"TGPIPE_CHUNK_BYTES": "64"}}
    flags = SGD | {"staleness": 1, "epochs": 1}
    stop(data, folder, **launch, **flags)
    with h5py.File(folder / "last.h5") as file:
        found = []
        file.visititems(lambda _, item: found.append(item))
        for item in found:
            assert not isinstance(item, h5py.Dataset) or {"checksum", "layout"} <= item.attrs.keys()
            assert not any(
                item.attrs.get_id(name).dtype.kind == "O" for name in item.attrs
            )  # variable length
    run = resume(data, folder, **flags)
    assert "warning" not in run.stderr
    assert_same(everything(run), everything(train(tmp_path, data, **flags)), ROUNDING)


def test_a_time_limit_that_is_no_time(data, folder):
    assert "--time-limit: 'noon' is not a time" in refusal(*words(data, folder, time_limit="noon"))
    assert not folder.exists()


def test_the_rate_of_mspipe_holds_on_other_ranks_and_may_not_change(tmp_path):
    data, folder = write(tmp_path / "a.h5", STREAM), tmp_path / "run"
    resume(data, folder, ranks=2, protocol="mspipe", epochs=1)
    assert "this command has --lr 0.5" in refusal(*words(data, folder, protocol="mspipe", lr=0.5))
    run = resume(data, folder, protocol="mspipe")
    assert run.summary["settings"]["lr"] == pytest.approx(0.01 * 2**0.5)
    assert "which this --lr gives on 2 ranks" in run.stderr


def test_a_run_on_a_text_that_is_gone(tmp_path):
    text, folder = tmp_path / "a.csv", tmp_path / "run"
    text.write_text("src,dst,time\n" + "".join(f"{i % 7},{i % 5},{i}\n" for i in range(300)))
    unbroken = resume(text, tmp_path / "unbroken")
    stop(text, folder)
    text.unlink()
    assert "b.csv: No such file" in refusal(*words(tmp_path / "b.csv", folder))
    assert_unbroken(resume(text, folder), unbroken)


def test_lists_in_another_spelling(tmp_path):
    data, folder = write(tmp_path / "a.h5", STREAM), tmp_path / "run"
    stop(data, folder, model="graphsage", aggregator="add,max", fanout="3,2")
    assert "--aggregator sum,max" in refusal(
        *words(data, folder, model="graphsage", aggregator="max", fanout="3,2")
    )
    assert (
        resume(data, folder, model="graphsage", aggregator="Sum, max", fanout="3, 2").summary["state"]
        == "finished"
    )

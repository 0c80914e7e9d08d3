"""Runs of many epochs or increments: what they write, and that their figures stay whole."""

import shutil

import h5py
import numpy as np
import pytest

from events import scalars
from harness import refusal, tgpipe
from resuming import assert_unbroken, resume, words
from runs import assert_same, summary_of, train_words
from streaming import beginning, stream, stream_words
from streams import noise, write

TINY = {"patience": 0, "dim": 4, "schedule": "constant"}
EPOCH = noise(40, 10)
NIGHTS = noise(3000, 10) | {"events/time": np.arange(3000), "train_end": 20, "val_end": 40}
NIGHTLY = {"increment": 5, "dim": 4, "resume": True, "save_scores": None, "retain": 100}


def written(place, *command):
    """The bytes that a job passes to write(2) and its like. A shell's count includes its children's."""
    counting = ["sh", "-c", '"$@" >/dev/null 2>&1 && cat /proc/$$/io >"$0"', place / "io"]
    tgpipe(*command, wrapper=counting)
    return int(dict(line.split(": ") for line in (place / "io").read_text().splitlines())["wchar"])


def test_later_epochs_write_no_more_than_early_ones(tmp_path):
    data = write(tmp_path / "a.h5", EPOCH)
    each = [
        written(tmp_path, *train_words(data, tmp_path / str(n), epochs=n, **TINY)) / n for n in (100, 400)
    ]
    assert each[1] < 1.1 * each[0]
    assert [epoch["epoch"] for epoch in summary_of(tmp_path / "400")["epochs"]] == list(range(1, 401))
    assert list(scalars(tmp_path / "400")["epoch/loss"]) == list(range(1, 401))


@pytest.fixture(scope="module")
def archived(tmp_path_factory):
    """Stopped after epoch 130. Its last.h5 is the first checkpoint that needs the archive."""
    data = write(tmp_path_factory.mktemp("archived") / "a.h5", EPOCH)
    return data, resume(data, data.parent / "run", epochs=140, max_steps=130, **TINY).folder


@pytest.fixture(scope="module")
def unbroken(archived):
    return resume(archived[0], archived[0].parent / "unbroken", epochs=140, **TINY)


@pytest.mark.parametrize("lost", ["summary.json", "last.h5"])
def test_a_run_goes_on_with_its_archive(tmp_path, archived, unbroken, lost):
    folder = shutil.copytree(archived[1], tmp_path / "run")
    assert [path.name for path in (folder / "archive").iterdir()] == ["000001.h5"]
    (folder / lost).unlink()
    assert_unbroken(resume(archived[0], folder, epochs=140, **TINY), unbroken)
    assert scalars(folder)["val/ap"] == scalars(unbroken.folder)["val/ap"]


def test_the_archive_suits_any_ranks(tmp_path):
    jobs = [(700, 2), (1400, None), (1405, 2)]
    data, folder, listed = tmp_path / "a.h5", tmp_path / "run", []
    for events, ranks in jobs:
        run = stream(tmp_path, write(data, beginning(NIGHTS, events)), folder, ranks=ranks, **NIGHTLY)
        assert run.increments[: len(listed)] == listed
        listed = run.increments
        if events == 700:
            (folder / "archive/000133.h5.partial-7").touch()
    assert len(listed) == 273
    assert sorted(path.name for path in (folder / "archive").iterdir()) == ["000001.h5", "000133.h5"]


@pytest.mark.parametrize("missing", [False, True])
def test_a_damaged_archive_is_named(tmp_path, archived, missing):
    path = shutil.copytree(archived[1], tmp_path / "run") / "archive/000001.h5"
    with h5py.File(path, "r+") as file:
        file["progress/epochs"][5, 2] += 1
    if missing:
        path.unlink()
    assert str(path) in refusal(*words(archived[0], tmp_path / "run", epochs=140, **TINY))


@pytest.fixture(scope="module")
def long_stream(tmp_path_factory):
    """Has taken 590 increments, and two more have come."""
    place = tmp_path_factory.mktemp("stream")
    folder = stream(place, write(place / "a.h5", beginning(NIGHTS, 2990)), **NIGHTLY).folder
    return write(place / "a.h5", NIGHTS), folder


def test_a_night_writes_only_the_results_whole_and_those_once(tmp_path, long_stream):
    data, folder = long_stream[0], shutil.copytree(long_stream[1], tmp_path / "run")
    count = written(tmp_path, *stream_words(data, folder, **NIGHTLY))
    names = ("summary.json", "results.h5", "report.html", "last.h5")
    assert count < 1.3 * sum((folder / name).stat().st_size for name in names)
    with h5py.File(folder / "last.h5") as file:
        assert len(file["progress/increments"]) == 2
    assert list(scalars(folder)["increment/ap"]) == list(range(1, 593))


def test_a_night_that_was_killed_before_its_results(tmp_path, long_stream):
    data, folder = long_stream[0], shutil.copytree(long_stream[1], tmp_path / "run")
    stream(tmp_path, data, folder, **NIGHTLY)
    shutil.copy(long_stream[1] / "summary.json", folder)
    again, whole = stream(tmp_path, data, folder, **NIGHTLY), stream(tmp_path, data, **NIGHTLY)
    assert again.figures() == whole.figures()
    assert_same(again.outcome(), whole.outcome())


def test_a_checkpoint_predicts_without_its_archive(tmp_path):
    """The batches and the retained events at an earlier time depend on where the increments began."""
    data, pairs = write(tmp_path / "a.h5", beginning(NIGHTS, 1500)), tmp_path / "pairs.csv"
    pairs.write_text("src,dst,time\n1,2,333\n0,3,401\n")
    short = stream(
        tmp_path, write(tmp_path / "b.h5", beginning(NIGHTS, 500)), **NIGHTLY, tune_epochs=0
    ).folder
    long = stream(tmp_path, data, **NIGHTLY, tune_epochs=0).folder
    shutil.rmtree(long / "archive")
    assert (
        tgpipe("predict", long, "--pairs", pairs).stdout == tgpipe("predict", short, "--pairs", pairs).stdout
    )

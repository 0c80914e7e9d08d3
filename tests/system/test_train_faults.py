"""Bad input and failures: one message with cause and place, the right status, nothing half-written."""

import numpy as np
import pytest

from harness import refusal, tgpipe
from runs import arrays, files_in, stored_partition, summary_of, train_words
from streams import altered, noise, write

alone_and_on_ranks = pytest.mark.parametrize("ranks", [None, 3])
GOOD = noise()


def refuse(tmp_path, data, ranks=None, **flags):
    before = files_in(tmp_path)
    message = refusal(*train_words(data, tmp_path / "new" / "run", **flags), ranks=ranks)
    assert files_in(tmp_path) == before
    return message


# Faults are late in their arrays, where the last rank alone reads them, or where two ranks' slices meet.
FAULTS = {
    "there is no /events/dst": GOOD | {"events/dst": None},
    "there are no events": {name: np.zeros(0) for name in ("events/src", "events/dst", "events/time")},
    "/events/time has 599 rows": GOOD | {"events/time": GOOD["events/time"][1:]},
    "/events/features has 3 dimensions": GOOD | {"events/features": np.zeros((600, 2, 2))},
    "/nodes/features has 39 rows": GOOD | {"nodes/features": np.zeros((39, 2))},
    "/events/src[590] is 40": altered(GOOD, "events/src", 590, 40),
    "/events/dst[599] is -1": altered(GOOD, "events/dst", 599, -1),
    "/events/negative[598] is 40": altered(GOOD, "events/negative", 598, 40),
    "/events/negative has 10 rows": GOOD | {"events/negative": np.zeros(10)},
    "has no /events/negative": GOOD | {"events/negative": None},
    "/events/time[200] is 3, before": altered(GOOD, "events/time", 200, 3),
    "/events/time[597] is NaN": altered(GOOD, "events/time", 597, np.nan),
    "/events/features[595, 2] is NaN": altered(GOOD, "events/features", (595, 2), np.nan),
    "/nodes/features[39, 1] is infinite": altered(GOOD, "nodes/features", (39, 1), np.inf),
    "leaves nothing to train on": GOOD | {"train_end": 0},
}


@alone_and_on_ranks
@pytest.mark.parametrize("cause", FAULTS)
def test_faults_in_the_data(tmp_path, cause, ranks):
    path = write(tmp_path / "a.h5", FAULTS[cause])
    message = refuse(tmp_path, path, ranks, negatives="stored")
    assert cause in message
    assert str(path) in message


@alone_and_on_ranks
def test_files_that_cannot_be_read(tmp_path, ranks):
    path = tmp_path / "a.h5"
    assert f"{path}: No such file" in refuse(tmp_path, path, ranks)
    path.write_bytes(write(path, GOOD).read_bytes()[:-100])
    assert f"{path}: the file is truncated" in refuse(tmp_path, path, ranks)
    path.write_text("src,dst,time\n")
    assert "tgpipe import" in refuse(tmp_path, path, ranks)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"epocs": 3}, "unknown flag --epocs; did you mean --epochs?"),
        ({"epocs": 3, "ranks": 3}, "unknown flag --epocs"),
        ({"model": "tgnn"}, "tgnn"),
        ({"epochs": 0}, "--epochs: 0 is out of range"),
        ({"lr": "nan"}, "--lr: 'nan' is not a number"),
        ({"dropout": 1}, "--dropout: 1 is out of range"),
        ({"staleness": -1}, "--staleness: '-1' is neither auto nor a whole number of at least 0"),
        ({"staleness": "1.5", "ranks": 2}, "--staleness: '1.5'"),
        ({"max_staleness": -1}, "--max-staleness: -1 is out of range"),
        ({"mitigate": 1.5}, "--mitigate: 1.5 is out of range"),
        ({"edge_cache_ratio": 1.5}, "--edge-cache-ratio: 1.5 is out of range"),
        ({"node_cache_ratio": -0.5}, "--node-cache-ratio: -0.5 is out of range"),
        ({"cache": "lur"}, "lur"),
        ({"chunks": 51}, "--chunks 51 is more than a batch has events"),
        ({"partition": "fenel", "ranks": 2}, "did you mean fennel?"),
        ({"trace": "/nonexistent/t.json", "ranks": 2}, "/nonexistent/t.json: No such file"),
        ({"window": -1}, "--window: -1 is out of range"),
        ({"dim": 7, "ranks": 2}, "--dim 7"),
        ({"fanout": "10,"}, "--fanout: '10,'"),
        ({"batch_per_rank": 10}, "not both"),
        ({"split": "0.7"}, "--split: '0.7'"),
        ({"split": "0.7,0.6", "ranks": 2}, "add up to more than 1"),
        ({"split": "400,300"}, "validation would end before training"),
        ({"split": "-9,300"}, "nothing to train on"),
        ({"init": "/nonexistent/a.h5", "ranks": 2}, "/nonexistent/a.h5: No such file"),
    ],
    ids=str,
)
def test_bad_flags(tmp_path, flags, cause):
    assert cause in refuse(tmp_path, write(tmp_path / "a.h5", GOOD), **flags)


@pytest.mark.parametrize(
    ("made_for", "parts", "cause"),
    [
        (GOOD, 3, "was made for 3 ranks, and this job has 2"),
        (noise(500), 2, "was made for another data set, of 500 events"),
        (noise(seed=1), 2, "was made for another data set, of this size"),
    ],
)
def test_a_partition_table_that_does_not_fit(tmp_path, made_for, parts, cause):
    table, _ = stored_partition(write(tmp_path / "other.h5", made_for), parts, "fennel")
    assert f"{table} {cause}" in refuse(tmp_path, write(tmp_path / "a.h5", GOOD), 2, partition=table)


@pytest.mark.parametrize(
    ("trace", "cause"),
    [("a.h5", "exists"), ("run/last.h5", "the run's own"), ("./run/last.h5", "the run's own"),
     ("run/../run/summary.json", "the run's own")],
)  # fmt: skip
def test_a_trace_replaces_no_file(tmp_path, trace, cause):
    (tmp_path / "run").mkdir()
    data = write(tmp_path / "a.h5", GOOD)
    assert cause in refusal(*train_words(data, "run", trace=trace), cwd=tmp_path)
    assert files_in(tmp_path / "run") == []


@alone_and_on_ranks
def test_nothing_is_overwritten(tmp_path, ranks):
    data, folder = write(tmp_path / "a.h5", GOOD), tmp_path / "run"
    folder.mkdir()
    (folder / "last.h5").write_text("precious")
    assert f"{folder} exists" in refusal(*train_words(data, folder), ranks=ranks)
    assert "Not a directory" in refusal(*train_words(data, folder / "last.h5"), ranks=ranks)
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"last.h5": "precious"}


@alone_and_on_ranks
def test_a_loss_that_turns_nan(tmp_path, ranks):
    data, folder = write(tmp_path / "a.h5", GOOD), tmp_path / "run"
    message = refusal(*train_words(data, folder, optimizer="sgd", lr=1e30), ranks=ranks, status=1)
    assert "epoch 1: the loss became NaN or infinite at step 2, which begins with event 50" in message
    assert files_in(folder) == ["results.h5", "summary.json"]
    assert summary_of(folder)["state"] == "failed"
    assert summary_of(folder)["error"] in message


@alone_and_on_ranks
def test_a_score_that_turns_nan_spares_the_checkpoint(tmp_path, ranks):
    stream = noise(edge_dim=200) | {"train_end": 400, "val_end": 500}
    stream["events/features"][500:] = np.copysign(3e38, stream["events/features"][500:])
    data, folder = write(tmp_path / "a.h5", stream), tmp_path / "run"
    message = refusal(
        *train_words(data, folder, save_scores=True, feature_scaling="none"), ranks=ranks, status=1
    )
    assert "test: the " in message
    assert "event 5" in message
    assert files_in(folder) == ["best.h5", "last.h5", "previous.h5", "results.h5", "summary.json"]
    assert all(np.isfinite(values).all() for values in arrays(folder / "best.h5", "model").values())


@alone_and_on_ranks
def test_a_file_size_limit(tmp_path, ranks):
    """The limit leaves room for MPI's shared memory, but not for the weights and the optimizer."""
    data, folder = write(tmp_path / "a.h5", noise(100)), tmp_path / "run"
    limit = ["prlimit", f"--fsize={20 << 20}"]
    message = refusal(*train_words(data, folder, dim=300), ranks=ranks, wrapper=limit, status=1)
    assert f"{folder / 'last.h5'}: File too large" in message
    assert files_in(folder) == ["results.h5", "summary.json"]
    assert summary_of(folder)["state"] == "failed"


def test_a_trace_may_lie_in_the_run_folder_under_another_spelling(tmp_path):
    data = write(tmp_path / "data.h5", noise(100, 10))
    assert "is a folder" in refusal(*train_words(data, "run", trace="./run"), cwd=tmp_path)
    tgpipe(*train_words(data, "run/", trace=tmp_path / "run" / "trace.json"), cwd=tmp_path)
    assert (tmp_path / "run" / "trace.json").stat().st_size > 0

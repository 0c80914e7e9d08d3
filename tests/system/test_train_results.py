"""Splits, metrics, the choice of the best epoch, and the files of a run."""

import h5py
import numpy as np
import pytest

from runs import arrays, assert_same, auc, average_precision, files_in, train
from streams import noise


@pytest.mark.parametrize("tied", [False, True])
def test_metrics_match_numpy(tmp_path, tied):
    stream = noise(1500)
    if tied:
        stream["events/negative"][::2] = stream["events/dst"][::2]
    run = train(tmp_path, stream, split="0.5,0.65", negatives="stored", ranks=2)
    positive, negative = run.scores["positive"], run.scores["negative"]
    count = 1500 - run.ends[1]
    assert (positive.shape, negative.shape) == ((count,), (count, 1))
    assert not tied or np.any(positive == negative[:, 0])
    groups = [average_precision(positive[i : i + 200], negative[i : i + 200]) for i in range(0, count, 200)]
    wanted = {"ap": average_precision(positive, negative), "auc": auc(positive, negative)}
    assert run.summary["test"] == pytest.approx(wanted | {"ap_per_200": np.mean(groups)}, abs=1e-12)


@pytest.mark.parametrize("events", [11, 21, 101, 600, 1201])
@pytest.mark.parametrize("split", [None, "0.5,0.9", "0.29,0.58"])
def test_shares_are_quantiles_of_time(tmp_path, events, split):
    stream = noise(events, seed=events)
    time = stream["events/time"]
    shares = [float(share) for share in (split or "0.7,0.85").split(",")]
    cuts = np.round(np.quantile(time, shares), 9)  # NumPy's 0.29 * 100 falls short of 29
    assert train(tmp_path, stream, split=split, max_steps=1).ends == [np.sum(time <= cut) for cut in cuts]


@pytest.mark.parametrize(
    ("split", "stored", "ends"),
    [
        ("300,450.5", {}, [301, 451]),
        ("time:0,1", {}, [1, 2]),
        ("0.6,0.2", {}, [360, 480]),
        (None, {"train_end": 123, "val_end": 456}, [123, 456]),
        ("0.5,0.75", {"train_end": 123, "val_end": 456}, [300, 450]),
    ],
)
def test_other_ways_to_split(tmp_path, split, stored, ends):
    stream = noise() | {"events/time": np.arange(600)} | stored
    assert train(tmp_path, stream, split=split, max_steps=1).ends == ends


@pytest.mark.parametrize("flags", [{}, {"ranks": 2, "staleness": 2}], ids=str)
def test_validation_leaves_no_trace_in_training(tmp_path, flags):
    validated = train(tmp_path, noise(), split="0.6,0.9", epochs=3, **flags)
    blind = train(tmp_path, noise(), split="0.6,0.6", epochs=3, **flags)
    assert_same(validated.weights | validated.memory, blind.weights | blind.memory)
    assert [epoch["val"] for epoch in blind.summary["epochs"]] == [None] * 3
    assert blind.summary["best_epoch"] == 3
    assert len(blind.scores["positive"]) == 600 - blind.ends[0]
    assert "no validation events" in blind.stderr


@pytest.mark.parametrize("ranks", [None, 3])
def test_test_figures_are_those_of_the_best_epoch(tmp_path, ranks):
    longer = train(tmp_path, noise(), negatives="stored", epochs=50, patience=2, ranks=ranks)
    best, figures = longer.summary["best_epoch"], [epoch["val"]["ap"] for epoch in longer.summary["epochs"]]
    assert (best, len(figures)) == (np.argmax(figures) + 1, best + 2)
    assert "stopped early" in longer.stderr

    stopped = train(tmp_path, noise(), negatives="stored", epochs=best, ranks=ranks)
    assert longer.summary["test"] == stopped.summary["test"]
    assert_same(longer.scores, stopped.scores)
    assert_same(arrays(longer.folder / "best.h5", "model"), stopped.weights)
    assert_same(arrays(longer.folder / "best.h5", "memory"), stopped.memory)


@pytest.mark.parametrize("split", ["0.8,1", "1,1"])
def test_no_test_events(tmp_path, split):
    run = train(tmp_path, noise(), split=split, ranks=2)
    assert (run.summary["state"], run.summary["test"]) == ("finished", None)
    assert files_in(run.folder) == ["best.h5", "last.h5", "results.h5", "summary.json"]
    assert "no scores are saved" in run.stderr


def test_the_run_folder(tmp_path):
    run = train(tmp_path, noise(), ranks=2, staleness=1)
    summary = run.summary
    assert files_in(run.folder) == ["best.h5", "last.h5", "results.h5", "scores.h5", "summary.json"]
    assert (summary["ranks"], summary["staleness"], len(summary["peak_rss_bytes"])) == (2, 1, 2)
    assert [line.split()[0] for line in run.stdout.splitlines()][:4] == ["epoch", "epoch", "best", "baseline"]
    assert f"test AP {summary['test']['ap']:.4f}" in run.stdout
    assert {values.dtype for values in run.weights.values()} == {np.dtype("f4")}

    for name, kind, version in [
        ("last", "checkpoint", 2),
        ("results", "results", 1),
        ("scores", "scores", 1),
    ]:
        with h5py.File(run.folder / f"{name}.h5") as file:
            assert (file.attrs["format"].decode(), file.attrs["format_version"]) == (
                f"tgpipe {kind}",
                version,
            )
    with h5py.File(run.folder / "results.h5") as file:
        assert list(file["epochs/loss"]) == [epoch["loss"] for epoch in summary["epochs"]]
        assert list(file["epochs/val/ap"]) == [epoch["val"]["ap"] for epoch in summary["epochs"]]
        assert dict(file["test"].attrs) == summary["test"]

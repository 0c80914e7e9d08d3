"""Nothing depends on the unit of time, or on the scale of a feature."""

import h5py
import numpy as np
import pytest

from harness import refusal, tgpipe
from runs import ROUNDING, SGD, arrays, assert_same, train, train_words
from streaming import beginning, stream
from streams import altered, noise, write
from using import lines, pair_scores

STREAM = noise()
MODELS = ["tgn", "jodie", "apan", "tgat", "dysat", "graphsage", "gat", "pair"]


def results(run):
    """But for the memory's times."""
    return run.weights | run.scores


def in_unit(data, factor):
    return data | {"events/time": (1_700_000_000 + data["events/time"]) * factor}


@pytest.mark.parametrize("model", MODELS)
def test_the_unit_of_time_changes_nothing(tmp_path, model):
    flags = {"model": model, "sampling": "uniform", **SGD, "lr": 0.005}
    seconds, nanoseconds, hours = (train(tmp_path, in_unit(STREAM, f), **flags) for f in (1, 10**9, 1 / 3600))
    assert_same(results(nanoseconds), results(seconds), 1e-6 if model == "pair" else 0)
    assert_same(results(hours), results(seconds), 1e-3)
    assert nanoseconds.summary["scaling"] == pytest.approx(
        {n: v * 1e9 for n, v in seconds.summary["scaling"].items()}
    )


def test_a_given_unit_counts_and_the_protocols_have_none(tmp_path):
    usual, given = train(tmp_path, STREAM), train(tmp_path, STREAM, time_unit=50)
    assert (usual.summary["settings"]["time_unit"], given.summary["scaling"]["time_unit"]) == ("auto", 50)
    assert np.abs(given.scores["positive"] - usual.scores["positive"]).max() > 1e-3
    assert_same(results(train(tmp_path, in_unit(STREAM, 8), time_unit=400)), results(given))
    for protocol in ("plain", "mspipe", "tgl", "dyglib"):
        run = train(tmp_path, in_unit(STREAM, 8), protocol=protocol, max_steps=1)
        assert run.summary["scaling"] == {"time_unit": 1}


def test_the_window_covers_most_gaps_between_a_node_s_events(tmp_path):
    data = noise(6000)
    run = train(tmp_path, data, model="graphsage", ranks=2, max_steps=1)
    source, destination, time = (data[f"events/{name}"][: run.ends[0]] for name in ("src", "dst", "time"))
    gaps = np.concatenate([np.diff(np.unique(time[(source == v) | (destination == v)])) for v in range(40)])
    assert run.summary["scaling"]["window"] == 1.25 * np.quantile(gaps, 0.95, method="lower")
    assert (
        "window" not in train(tmp_path, STREAM, model="graphsage", window=0, max_steps=1).summary["scaling"]
    )


def rescaled(data, factor, shift):
    return data | {name: data[name] * factor + shift for name in ("events/features", "nodes/features")}


@pytest.mark.parametrize("model", ["tgn", "tgat", "pair"])
def test_the_scale_of_features_changes_nothing(tmp_path, model):
    usual = train(tmp_path, STREAM, model=model, **SGD)
    factors = np.float32(2.0**40), np.float32(2.0**-40)
    for factor in factors:
        assert_same(
            train(tmp_path, rescaled(STREAM, factor, 0), model=model, **SGD).outcome(), usual.outcome()
        )
    frozen, shifted = (
        train(tmp_path, data, model=model, lr=0) for data in (STREAM, rescaled(STREAM, 1e7, 1e9))
    )
    assert_same(shifted.outcome(), frozen.outcome(), 1e-4)


@pytest.mark.parametrize("column", ["near 1e9", "heavy tail", "overflowing"])
def test_a_column_of_noise_does_no_harm(tmp_path, column):
    tgpipe("generate", "-o", tmp_path / "a.h5", "--events", 8000, "--nodes", 300, "--edge-dim", 2)
    data = {f"events/{name}": values for name, values in arrays(tmp_path / "a.h5", "events").items()}
    draws = np.random.default_rng(0).standard_normal((8000, 1))
    added = {
        "near 1e9": 1e9 + 1e7 * draws,
        "heavy tail": np.exp(4 * draws),
        "overflowing": 3e38 * np.sign(draws),
    }
    noisy = data | {"events/features": np.hstack([data["events/features"], added[column]])}
    clean, got = (
        train(tmp_path, each, dim=16, lr=0.003, epochs=3).summary["test"]["ap"] for each in (data, noisy)
    )
    assert got > clean - 0.02 > 0.7


def test_statistics_come_from_the_training_split_and_stand_in_the_checkpoint(tmp_path):
    features = STREAM["events/features"].copy()
    features[:, 1] = np.arange(600) % 10 == 0  # sparse
    features[:, 2] = 7
    features[450:] *= 1000
    data = STREAM | {"events/features": features, "num_nodes": 41}
    data["nodes/features"] = np.vstack([STREAM["nodes/features"], [1e6, 1e6]])
    run = train(tmp_path, data, ranks=2)
    scaling, trained = arrays(run.folder / "best.h5", "scaling"), features[: run.ends[0], 0]
    median = np.quantile(trained, 0.5, method="lower")
    distance = np.quantile(np.abs(trained - median)[trained != median], 0.5, method="lower")
    np.testing.assert_allclose(
        scaling["edge_features"], [[median, 0, 7], [1.4826 * distance, 1.4826, 0]], 1e-6
    )
    assert scaling["node_features"][0, 0] == np.quantile(STREAM["nodes/features"][:, 0], 0.5, method="lower")

    before = pair_scores(run, [(1, 2), (3, 4)])
    with h5py.File(run.folder / "best.h5", "r+") as file:
        file["scaling/edge_features"][1, 0] *= 10
    tgpipe("checksum", run.folder / "best.h5")
    assert np.abs(pair_scores(run, [(1, 2), (3, 4)]) - before).max() > 1e-4


@pytest.mark.parametrize("kind", [np.uint8, np.float16])
def test_packed_features_and_those_on_disk_are_scaled_alike(tmp_path, kind):
    packed = STREAM | {
        name: (np.abs(STREAM[name]) * 60).astype(kind) for name in ("events/features", "nodes/features")
    }
    floats = packed | {
        name: packed[name].astype(np.float32) for name in ("events/features", "nodes/features")
    }
    usual = train(tmp_path, floats)
    unknown = pair_scores(usual, [("stranger", 2)])
    for data, on_disk in ((packed, None), (packed, True), (floats, True)):
        run = train(tmp_path, data, features_on_disk=on_disk)
        assert_same(run.outcome(), usual.outcome())
        assert pair_scores(run, [("stranger", 2)], *["--features-on-disk"] * bool(on_disk)) == unknown


def test_an_unknown_node_has_typical_features(tmp_path):
    scores = [
        pair_scores(train(tmp_path, rescaled(STREAM, 1, shift), lr=0), [("stranger", 2)])
        for shift in (0, 100)
    ]
    assert scores[1] == pytest.approx(scores[0], abs=1e-3)


def test_a_stream_keeps_the_statistics_of_its_first_share(tmp_path):
    flags = {"folder": tmp_path / "run", "resume": True, "first": 0.5}
    stream(tmp_path, beginning(STREAM, 400), **flags)
    run = stream(tmp_path, STREAM, **flags)
    assert_same(arrays(run.folder / "last.h5", "scaling"), arrays(run.folder / "first/best.h5", "scaling"))


def test_init_brings_the_statistics_of_the_same_stream_only(tmp_path):
    first = train(tmp_path, STREAM, split="0.3,0.4")
    same, other = (
        train(tmp_path, data, init=first.folder, max_steps=1) for data in (STREAM, in_unit(STREAM, 60))
    )
    assert_same(arrays(same.folder / "last.h5", "scaling"), arrays(first.folder / "best.h5", "scaling"))
    assert other.summary["scaling"]["time_unit"] == 60


@pytest.mark.parametrize("flags", [{}, {"protocol": "plain"}, {"features_on_disk": True, "ranks": 2}])
def test_a_dropped_feature_has_no_effect(tmp_path, flags):
    other = altered(STREAM, "events/features", (slice(None), 1), np.float32(5))
    first, second = (train(tmp_path, data, drop_features=1, **flags) for data in (STREAM, other))
    assert_same(first.outcome(), second.outcome())
    assert np.abs(first.memory["mail"][:, -3:]).max(0).astype(bool).tolist() == [True, False, True]


@pytest.mark.parametrize("names", ["3", "0,amount", "0,,1"])
def test_an_unknown_feature_cannot_be_dropped(tmp_path, names):
    words = train_words(write(tmp_path / "a.h5", STREAM), tmp_path / "run", drop_features=names)
    assert "is not the name or number of one of the 3 edge features" in refusal(*words)


@pytest.mark.parametrize("flags", [[], ["--normalize"]], ids=str)
def test_an_offset_beyond_float32_s_digits_loses_nothing(tmp_path, flags):
    ends = [STREAM[f"events/{name}"] for name in ("src", "dst", "time")]
    amounts, runs = np.random.default_rng(0).integers(0, 30, len(ends[0])), []
    for offset in (0, 1_700_000_000):
        data, rows = tmp_path / f"{offset}.h5", list(zip(*ends, offset + amounts, strict=True))
        tgpipe(
            "import", "-", "--columns", "src,dst,time,feature", *flags, "-o", data, input=lines(rows[:500])
        )
        tgpipe("append", data, "-", input=lines(rows[500:]))
        runs.append(train(tmp_path, data, **SGD))
    assert_same(runs[1].outcome(), runs[0].outcome(), ROUNDING)


def test_init_brings_what_was_dropped(tmp_path):
    first = train(tmp_path, STREAM, drop_features="1,node:0")
    assert train(tmp_path, STREAM, init=first.folder).summary["settings"]["drop_features"] == "1,node:0"


def test_init_brings_no_units_to_another_stream_that_begins_at_zero(tmp_path):
    time = STREAM["events/time"] - STREAM["events/time"][0]
    first = train(tmp_path, STREAM | {"events/time": time})
    other = train(tmp_path, STREAM | {"events/time": 10**9 * time}, init=first.folder)
    assert other.summary["scaling"]["time_unit"] == 10**9 * first.summary["scaling"]["time_unit"]

"""Data sets as users write them: any numeric type, any clock, any path."""

import os

import numpy as np
import pytest

from runs import assert_same, train
from streams import noise, write


def whole_numbers():
    """A stream that every type below holds exactly."""
    stream = noise(120)
    return stream | {name: (stream[name] > 0).astype("f4") for name in ("events/features", "nodes/features")}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return train(tmp_path_factory.mktemp("plain"), whole_numbers(), negatives="stored", ranks=3)


@pytest.mark.parametrize(
    ("numbers", "features", "storage"),
    [
        ("f2", "f2", {}),
        ("u1", "?", {"chunks": True}),
        ("u8", "i1", {"compression": "gzip", "shuffle": True, "fletcher32": True}),
        (">i4", ">f8", {}),
        (">f4", ">u2", {"compression": "gzip"}),
    ],
    ids=str,
)
def test_any_numeric_type_and_storage(tmp_path, plain, numbers, features, storage):
    stream = {
        name: values.astype(features if "features" in name else numbers)
        for name, values in whole_numbers().items()
        if "/" in name
    }
    run = train(tmp_path, write(tmp_path / "a.h5", stream, **storage), negatives="stored", ranks=3)
    assert_same(run.outcome(), plain.outcome())


def test_three_arrays_are_enough(tmp_path):
    stream = {name: noise()[name] for name in ("events/src", "events/dst", "events/time")}
    assert train(tmp_path, stream, ranks=2).memory["mail"].shape == (40, 16)


@pytest.mark.parametrize("shift", [1_700_000_000, 1.7e9, 1_700_000_000_000_000_000, -300, -300.25, 1 - 2**63])
def test_shifting_every_time_changes_nothing(tmp_path, shift):
    stream = noise()
    flags = {"window": 40, "time_encoding": "learned"}
    shifted = train(tmp_path, stream | {"events/time": stream["events/time"] + shift}, **flags)
    original = train(tmp_path, stream, **flags)
    assert_same(shifted.weights | shifted.scores, original.weights | original.scores)
    assert np.array_equal(shifted.memory["time"], original.memory["time"] + shift)


@pytest.mark.parametrize(
    ("origin", "tick"), [(1.7e9, 1.0), (1.7e9, 2.0**-20), (17 * 10**17, 1), (-1.0, 1e-9)]
)
def test_close_times_stay_distinct(tmp_path, origin, tick):
    """Within one step, an event's features reach the next event's score only if it is strictly earlier."""

    def scores(feature, ticks):
        stream = {"events/src": [0, 2, 2], "events/dst": [1, 3, 3], "events/negative": [0, 0, 0]}
        stream |= {"events/time": [origin + tick * n for n in ticks], "train_end": 1, "val_end": 1}
        stream |= {"events/features": [[0], [feature], [0]]}
        return train(tmp_path, stream, negatives="stored").scores["positive"][1]

    assert scores(5, [0, 1, 2]) != scores(-5, [0, 1, 2])
    assert scores(5, [0, 1, 1]) == scores(-5, [0, 1, 1])


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize("name", ["a b", "ufs:12:30", "100%s é", os.fsdecode(b"caf\xe9")], ids=ascii)
def test_odd_paths(tmp_path, name, ranks):
    write(tmp_path / f"{name}.h5", noise())
    run = train(
        tmp_path, f"{name}.h5", folder=f"{name}/run/", cwd=tmp_path, ranks=ranks, patience=1, epochs=50
    )
    assert run.summary["best_epoch"] < len(run.summary["epochs"])  # so a checkpoint was read back
    assert run.summary["settings"]["data"] == f"{tmp_path}/{name}.h5".replace("\udce9", "?")

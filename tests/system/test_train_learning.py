"""The model learns what can be learned, with each of its parts, and nothing that can't."""

import numpy as np
import pytest

from harness import tgpipe
from runs import assert_same, auc, train
from streams import RIDDLE_BATCH, noise, riddles


@pytest.mark.parametrize("ranks", [None, 2])
def test_scores_ignore_the_future_and_their_own_events_features(tmp_path, ranks):
    cut, first_test = 527, 450  # in the middle of a step
    stream = noise() | {"train_end": 400, "val_end": first_test}
    rewritten = dict(stream)
    for name, values in noise(seed=1).items():
        if name.startswith("events/"):
            keep = cut - 1 if name == "events/features" else cut
            later = values + stream[name][cut - 1] - values[cut] if name == "events/time" else values
            rewritten[name] = np.concatenate([stream[name][:keep], later[keep:]])

    one, other = (train(tmp_path, s, negatives="stored", epochs=1, ranks=ranks) for s in (stream, rewritten))
    assert_same(one.weights, other.weights)
    for name, scores in one.scores.items():
        change = np.abs(scores - other.scores[name])
        assert change[: cut - first_test].max() < 1e-6
        assert change[cut - first_test :].max() > 1e-3


@pytest.mark.parametrize("flags", [{}, {"ranks": 2, "staleness": 1, "fanout": "3,3"}], ids=str)
def test_random_destinations_give_chance(tmp_path, flags):
    stream = noise(10000, 300)
    stream["events/dst"] = np.random.default_rng(2).integers(0, 300, 10000)
    run = train(tmp_path, stream, split="0.6,0.7", epochs=3, batch_size=100, **flags)
    assert run.summary["test"]["auc"] == pytest.approx(0.5, abs=0.03)  # four standard errors


def solve(tmp_path, stream, questions, **flags):
    flags |= {"negatives": "stored", "batch_size": RIDDLE_BATCH, "dim": 16, "epochs": 8, "lr": 0.003}
    run = train(tmp_path, stream, **flags, schedule="constant")
    asked = questions[run.ends[1] :]
    return auc(run.scores["positive"][asked], run.scores["negative"][asked])


NO_NEIGHBOURS = {"window": 0.5}
NO_MEMORY = {"staleness": 1000}


@pytest.mark.parametrize(
    ("clue", "flags", "crippling_flags", "crippling_data"),
    [
        pytest.param("partner", {}, NO_NEIGHBOURS, {}, id="neighbours"),
        pytest.param("event", NO_NEIGHBOURS, NO_MEMORY, {}, id="memory"),
        pytest.param("event", {}, {}, {"events/features": None}, id="edge features"),
        pytest.param("node", {}, {}, {"nodes/features": None}, id="node features"),
    ],
)
def test_a_task_that_needs_one_part(tmp_path, clue, flags, crippling_flags, crippling_data):
    stream, questions = riddles(clue)
    assert solve(tmp_path, stream, questions, **flags) > 0.95
    assert solve(tmp_path, stream | crippling_data, questions, **flags, **crippling_flags) < 0.6


@pytest.mark.parametrize("flags", [{}, NO_NEIGHBOURS], ids=str)
def test_a_task_that_needs_time(tmp_path, flags):
    stream, questions = riddles("time")
    assert solve(tmp_path, stream, questions, **flags) > 0.95
    assert solve(tmp_path, stream, questions, time_unit=1e15, **flags) < 0.6  # the same order, in no time


@pytest.mark.parametrize("time_encoding", ["fixed", "learned"])
@pytest.mark.parametrize(("edge_dim", "node_dim", "fanout"), [(3, 2, "4,3"), (0, 0, "10"), (0, 8, "10")])
def test_every_weight_moves(tmp_path, time_encoding, edge_dim, node_dim, fanout):
    stream = noise(edge_dim=edge_dim, node_dim=node_dim)
    flags = {"time_encoding": time_encoding, "fanout": fanout, "optimizer": "sgd"}
    before, after = (train(tmp_path, stream, lr=lr, **flags).weights for lr in (0, 0.1))
    still = {name for name in before if np.array_equal(before[name], after[name])}
    assert still == {name for name in before if ".time." in name and time_encoding == "fixed"}


def test_a_generated_stream_is_learned(tmp_path):
    tgpipe("generate", "-o", tmp_path / "a.h5", "--events", 10000, "--nodes", 300)
    summary = train(tmp_path, tmp_path / "a.h5", ranks=2, dim=16, batch_size=200, epochs=4).summary
    assert summary["epochs"][-1]["loss"] < summary["epochs"][0]["loss"]
    assert summary["test"]["ap"] > 0.75

"""What must hold for every model."""

import numpy as np
import pytest

from runs import ROUNDING, SGD, assert_same, train
from streams import noise

MODELS = {
    "jodie": {"staleness": 1},
    "apan": {"staleness": 1, "mailbox": 3, "mitigate": 0.5},
    "tgat": {"fanout": "3,2"},
    "dysat": {"fanout": "3,2", "window": 60},
    "graphsage": {"fanout": "3,2", "aggregator": "pool,lstm,std"},
    "gat": {"fanout": "3,2", "heads": 3},
    "pair": {"schedule": "constant"},
    "tgn": {"pair_history": True, "directed": True, "train_negatives": 3, "loss": "both"},
}
each_model = pytest.mark.parametrize(
    "flags", [{"model": m} | more for m, more in MODELS.items()], ids=list(MODELS)
)


@each_model
def test_three_ranks_give_the_result_of_one(tmp_path, flags):
    flags = flags | SGD | {"epochs": 1, "lr": 0.02, "holdout_nodes": 0.1}
    stream = noise(301, node_dim=0 if flags["model"] == "gat" else 2)
    alone, three = (train(tmp_path, stream, ranks=ranks, **flags) for ranks in (None, 3))
    assert_same(three.outcome(), alone.outcome(), ROUNDING)


@each_model
@pytest.mark.parametrize("cut", [500, 527], ids=["at a step's border", "within a step"])
def test_scores_ignore_the_future_and_their_own_time(tmp_path, flags, cut):
    """The two events before the cut share their time with the three after it."""
    first_test = 450
    stream = noise() | {"train_end": 400, "val_end": first_test}
    stream["events/time"][cut - 2 : cut + 3] = stream["events/time"][cut - 2]
    rewritten = dict(stream)
    for name in ("events/src", "events/dst", "events/features"):
        keep = cut - 1 if name == "events/features" else cut
        rewritten[name] = np.concatenate([stream[name][:keep], noise(seed=1)[name][keep:]])

    one, other = (train(tmp_path, s, negatives="stored", epochs=1, **flags) for s in (stream, rewritten))
    assert_same(one.weights, other.weights)
    change = np.abs(one.scores["positive"] - other.scores["positive"])
    assert change[: cut - first_test].max() < 1e-5
    assert change[cut - first_test :].max() > 1e-4


@each_model
def test_random_destinations_give_chance(tmp_path, flags):
    stream = noise(6000, 200)
    stream["events/time"] //= 3
    stream["events/dst"] = np.random.default_rng(2).integers(0, 200, 6000)
    run = train(tmp_path, stream, split="0.5,0.5", batch_size=100, **flags)
    assert run.summary["test"]["auc"] == pytest.approx(0.5, abs=0.03)  # four standard errors


@each_model
def test_every_weight_moves(tmp_path, flags):
    flags = flags | {"optimizer": "sgd", "time_encoding": "learned", "epochs": 1}
    before, after = (train(tmp_path, noise(), lr=lr, **flags).weights for lr in (0, 0.02))
    assert {name for name in before if np.array_equal(before[name], after[name])} == set()


def test_random_features_depend_on_the_node_alone(tmp_path):
    stream = noise(node_dim=0)
    frozen = {"model": "graphsage", "lr": 0, "epochs": 1, "negatives": "stored", "sampling": "recent"}
    first = train(tmp_path, stream, **frozen)
    again = train(tmp_path, stream, **frozen, init=first.folder / "last.h5", seed=5, batch_size=33)
    assert "8 fixed pseudo-random" in first.stderr
    assert np.ptp(first.scores["positive"]) > 1e-3
    assert_same(again.scores, first.scores, 1e-6)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm(rows, weights):
    state = cell = np.zeros(rows.shape[1])
    for row in rows:
        gates = weights["layers.0.lstm.weight_ih"] @ row + weights["layers.0.lstm.bias_ih"]
        gates = gates + weights["layers.0.lstm.weight_hh"] @ state + weights["layers.0.lstm.bias_hh"]
        enter, forget, fresh, leave = np.split(gates, 4)
        cell = sigmoid(forget) * cell + sigmoid(enter) * np.tanh(fresh)
        state = sigmoid(leave) * np.tanh(cell)
    return state


def graphsage_logit(stream, weights, aggregators, directed, event):
    """With one layer, of up to 40 recent neighbours, and an RMS norm."""

    def linear(name, x):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    reductions = {
        "mean": lambda x: x.mean(0),
        "add": lambda x: x.sum(0),
        "max": lambda x: x.max(0),
        "min": lambda x: x.min(0),
        "std": lambda x: np.sqrt(x.var(0) + 1e-5),
        "pool": lambda x: np.maximum(linear("layers.0.pool", x), 0).max(0),
        "lstm": lambda x: lstm(x, weights),
    }
    source, destination, time, features = (
        stream[name] for name in ("events/src", "events/dst", "events/time", "nodes/features")
    )

    def embed(node):
        involved = (source == node) | (destination == node) & (not directed)
        events = np.flatnonzero(involved & (time < time[event]))[-40:]
        own, rows = features[node], features[source[events] + destination[events] - node]
        if aggregators == ["gcn"]:
            y = linear("layers.0.others", np.vstack([own, rows]).mean(0))
        else:
            parts = [reductions[name](rows) if len(rows) else 0 * own for name in aggregators]
            y = linear("layers.0.own", own) + linear("layers.0.others", np.concatenate(parts))
        return y / np.sqrt(np.mean(y**2) + 1e-5) * weights["layers.0.norm.weight"]

    hidden = np.maximum(linear("predictor.first", embed(source[event]) * embed(destination[event])), 0)
    return linear("predictor.out", np.maximum(linear("predictor.second", hidden), 0))[0]


@pytest.mark.parametrize(
    ("aggregators", "directed"), [("gcn", None), ("lstm,mean,add,max,min,std,pool", True)]
)
def test_aggregators_against_numpy(tmp_path, aggregators, directed):
    stream = noise(nodes=150) | {"train_end": 501, "val_end": 501}  # the end of a tie
    flags = {"fanout": 40, "sampling": "recent", "norm": "RMSNorm", "directed": directed, "epochs": 1}
    flags |= {"window": 0, "feature_scaling": "none"}
    run = train(tmp_path, stream, model="GraphSAGE", aggregator=aggregators, **flags)
    wanted = [
        graphsage_logit(stream, run.weights, aggregators.split(","), directed, e) for e in range(501, 600)
    ]
    assert np.ptp(wanted) > 0.01
    np.testing.assert_allclose(run.scores["positive"], wanted, atol=1e-5)

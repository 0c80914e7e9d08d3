"""A model's flags change it, are reported as not applying, or are refused."""

import random

import numpy as np
import pytest

from harness import refusal
from option_pairs import CHOICES, STREAM, fault_with
from runs import assert_same, train, train_words
from streams import write

SHORT = {"epochs": 1}


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        ("tgn", "heads", 4),
        ("tgn", "directed", True),
        ("tgn", "activation", "LeakyReLU"),
        ("tgn", "norm", "rms"),
        ("tgn", "pair_history", True),
        ("tgn", "train_negatives", 4),
        ("tgn", "loss", "softmax"),
        ("tgn", "holdout_nodes", 0.2),
        ("jodie", "norm", "none"),
        ("apan", "mailbox", 2),
        ("apan", "fanout", 1),
        ("apan", "window", 3),
        ("apan", "activation", "swish"),
        ("dysat", "snapshots", 2),
        ("graphsage", "aggregator", "sum"),
        ("gat", "heads", 2),
        ("gat", "activation", "tanh"),
        ("pair", "directed", True),
    ],
)
def test_flags_that_change_the_scores(tmp_path, model, name, value):
    usual, changed = (train(tmp_path, STREAM, model=model, **SHORT, **more) for more in ({}, {name: value}))
    assert "does not apply" not in changed.stderr
    assert not np.allclose(changed.scores["positive"], usual.scores["positive"], rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ("jodie", {"fanout": "5,5", "heads": 4, "dropout": 0.5, "window": 3, "activation": "gelu"}),
        ("tgat", {"staleness": "auto", "mitigate": 0.9, "mailbox": 3, "snapshots": 2, "aggregator": "max"}),
        ("gat", {"time_encoding": "learned", "class_weights": "none", "encoder": "frozen"}),
    ],
)
def test_flags_that_do_not_apply(tmp_path, model, flags):
    usual, noted = (train(tmp_path, STREAM, model=model, **SHORT, **more) for more in ({}, flags))
    assert [noted.stderr.count(f"--{name.replace('_', '-')} does not apply") for name in flags] == [1] * len(
        flags
    )
    assert_same(noted.outcome(), usual.outcome())
    assert noted.summary["settings"] == usual.summary["settings"] | {
        "data": noted.summary["settings"]["data"]
    }


@pytest.mark.parametrize(
    ("base", "flags"),
    [
        ({"model": "graphsage", "fanout": 3}, {"activation": "tanh"}),
        ({"model": "gat", "fanout": 3}, {"activation": "tanh", "heads": 2}),
        ({"model": "edgebank"}, {"weight_decay": 0.1, "clip_norm": 1, "epochs": 3, "schedule": "cosine"}),
        ({"model": "edgebank"}, {"seed": 1, "log_steps": 1, "checkpoint_steps": 1, "summary": "a:max"}),
        ({"model": "edgebank", "split": "0.8,0.8"}, {"schedule": "plateau", "warmup": 5, "patience": 1}),
    ],
)
def test_flags_that_one_hop_or_edgebank_has_no_use_for(tmp_path, base, flags):
    usual, noted = (train(tmp_path, STREAM, **base | {"epochs": 1} | more) for more in ({}, flags))
    for name in flags:
        assert f"--{name.replace('_', '-')} does not apply to --model {base['model']}" in noted.stderr
    assert_same(noted.scores, usual.scores)


@pytest.mark.parametrize("model", ["pair", "tgn", "graphsage"])
def test_a_softmax_leaves_the_bias_that_it_cancels(tmp_path, model):
    start, softmax, both = (
        train(tmp_path, STREAM, model=model, **SHORT, **flags).weights
        for flags in ({"lr": 0}, {"loss": "softmax"}, {"loss": "both"})
    )
    out = "pair.out." if model == "pair" else "predictor.out."
    assert start[out + "bias"] == softmax[out + "bias"] != both[out + "bias"]
    assert not np.array_equal(start[out + "weight"], softmax[out + "weight"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"model": "graphsage", "aggregator": "mean,gcn"}, "can't be in a list"),
        ({"model": "graphsage", "aggregator": "max,MAX"}, "max is listed twice"),
        ({"model": "graphsage", "aggregator": "mean,"}, "--aggregator"),
        ({"model": "graphsage", "aggregator": "lstn"}, "lstm"),
        ({"model": "graphsage", "aggregator": "lstm", "fanout": "200,200"}, "may add up to 256"),
        ({"model": "apan", "fanout": "5,5"}, "one hop"),
        ({"model": "dysat", "snapshots": 17}, "their product may be 32"),
        ({"model": "tgat", "heads": 3}, "--dim 8 can't be divided among 3"),
        ({"model": "edgebank", "task": "node"}, "only scores links"),
        ({"model": "gatt"}, "gat"),
    ],
)
def test_refusals(tmp_path, flags, cause):
    assert cause in refusal(*train_words(write(tmp_path / "a.h5", STREAM), tmp_path / "run", **flags))


@pytest.mark.parametrize(
    "flags",
    [
        {"model": "dysat", "snapshots": 8, "fanout": "1,1,1,1", "activation": "gelu", "pair_history": True},
        {"model": "graphsage", "aggregator": "lstm,pool,std", "fanout": "253,1,1,1", "batch_size": 5},
    ],
    ids=lambda flags: flags["model"],
)
def test_the_largest_graphs_fit(tmp_path, flags):
    assert train(tmp_path, STREAM, max_steps=1, **flags).summary["steps"] == 1


def test_a_window_wider_than_the_data(tmp_path):
    span = np.ptp(STREAM["events/time"])
    assert "wider than" not in train(tmp_path, STREAM, window=span, **SHORT).stderr
    assert (
        f"wider than the data's whole span of time, {span}"
        in train(tmp_path, STREAM, window=span + 1, **SHORT).stderr
    )
    assert (
        "--window 10000 is wider" in train(tmp_path, STREAM, model="dysat", protocol="plain", **SHORT).stderr
    )


def test_several_flags_at_once(tmp_path):
    """test_every_pair_of_options.py has all pairs."""
    rng, data = random.Random(0), write(tmp_path / "a.h5", STREAM)
    draws = [dict([rng.choice(CHOICES[:8]), *rng.sample(CHOICES[8:], 5)]) for _ in range(40)]
    faults = [fault_with(data, tmp_path / str(i), flags) for i, flags in enumerate(draws)]
    assert [fault for fault in faults if fault] == []

"""`--protocol`: the conventions of the models' papers, and of other systems."""

import numpy as np
import pytest

from runs import NO_NOISE, assert_same, train
from streams import noise
from using import Verdict

STREAM = noise(300)
UNSET = {"batch_size": None, "lr": None, "epochs": None}
CONVENTIONS = {"time_unit": 1, "time_scale": "linear", "time_jitter": 1, "feature_scaling": "none"}
CONVENTIONS |= {"ties": "cut", "collisions": "keep", "schedule": "constant"}


@pytest.mark.parametrize(
    ("protocol", "wanted"),
    [
        ("plain", {"negatives": "random", "batch_size": 600, "time_encoding": "fixed", "chunks": 1}),
        ("mspipe", {"negatives": "nodes", "batch_size": 1200, "lr": 0.01 * 2**0.5, "chunks": 8}),
        ("TGL", {"negatives": "nodes", "batch_size": 600}),
        ("dyglib", {"negatives": "random", "batch_size": 200, "holdout_nodes": 0.1, "patience": 20}),
    ],
)
def test_their_settings(tmp_path, protocol, wanted):
    run = train(tmp_path, STREAM, protocol=protocol, batch_size=None, epochs=1, ranks=2)
    wanted = CONVENTIONS | {"time_encoding": "learned", "lr": 0.01, "holdout_nodes": None} | wanted
    assert run.summary["settings"].items() >= wanted.items()
    shown = "negatives {negatives}, time encoding {time_encoding}, steps of {batch_size} events"
    assert shown.format(**wanted) in run.stderr


@pytest.mark.parametrize("protocol", ["plain", "mspipe"])
@pytest.mark.parametrize(
    ("model", "wanted"),
    [
        ("jodie", {"batch_size": 600}),
        ("tgat", {"batch_size": 600, "sampling": "uniform", "window": None}),
        ("dysat", {"batch_size": 4000, "sampling": "uniform", "window": 10000}),
        ("graphsage", {"batch_size": 1200, "sampling": "uniform", "window": 0, "fanout": "15,10"}),
    ],
)
def test_each_network_has_its_paper_s_settings(tmp_path, protocol, model, wanted):
    settings = train(tmp_path, STREAM, **UNSET, protocol=protocol, model=model, max_steps=1).summary[
        "settings"
    ]
    assert settings.items() >= (wanted | {"lr": 1e-4, "epochs": 50, "chunks": 1}).items()


def test_flags_override_a_protocol(tmp_path):
    given = {"negatives": "stored", "time_encoding": "fixed", "holdout_nodes": 0}
    assert_same(
        train(tmp_path, STREAM, protocol="dyglib", **given).outcome(),
        train(tmp_path, STREAM, **given | CONVENTIONS).outcome(),
    )


def test_mspipe_tests_with_one_rank_s_batch(tmp_path):
    flags = {"batch_size": None, "batch_per_rank": 10, "cache": "GNNLabStaticCache"}
    run = train(tmp_path, STREAM, protocol="mspipe", ranks=2, **flags)
    assert run.summary["settings"].items() >= {"batch_size": 20, "eval_batch_size": 10}.items()
    assert run.summary["pipeline"]["cache"] == "static"
    small, large = (Verdict(run, "--batch-size", size, ranks=2).scores for size in (10, 20))
    assert_same(small, run.scores)
    assert not np.allclose(large["positive"], run.scores["positive"])


@pytest.mark.parametrize(("negative_nodes", "met"), [(None, False), ("all", True)])
def test_mspipe_trains_against_the_training_split_s_nodes(tmp_path, negative_nodes, met):
    """The features of nodes without events can reach the weights only through negatives."""
    flags = NO_NOISE | {"protocol": "mspipe", "negative_nodes": negative_nodes, "epochs": 1}
    one, other = (
        train(tmp_path, STREAM | {"num_nodes": 60, "nodes/features": features}, **flags).weights
        for features in (np.r_[STREAM["nodes/features"], np.full((20, 2), value)] for value in (0, 1))
    )
    assert np.array_equal(one["features.weight"], other["features.weight"]) != met

"""With no flags every model learns, also where the stream slows down, and then stops."""

import h5py
import numpy as np
import pytest

from harness import tgpipe
from runs import arrays, train
from streams import noise
from using import use

UNSET = {"batch_size": None, "lr": None, "epochs": None}


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    """Nodes come in bursts, so that recent events tell the next destinations."""
    path = tmp_path_factory.mktemp("steady") / "a.h5"
    tgpipe("generate", "-o", path, "--events", 20000, "--nodes", 1500, "--edge-dim", 0, "--node-dim", 0)
    with h5py.File(path) as file:
        return {f"events/{name}": file["events"][name][:] for name in ("src", "dst", "time")}


def slowing(stream):
    """After the training split, events are twenty times as far apart."""
    time, last = stream["events/time"], stream["events/time"][len(stream["events/time"]) * 7 // 10 - 1]
    return stream | {"events/time": time + 19 * np.maximum(0, time - last)}


@pytest.mark.parametrize("model", ["tgn", "jodie", "apan", "tgat", "dysat", "graphsage", "gat", "pair"])
def test_every_model_learns(tmp_path, steady, model):
    run = train(tmp_path, steady, **UNSET | {"epochs": 4}, dim=16, model=model)
    assert run.summary["test"]["auc"] > 0.7


@pytest.mark.parametrize("model", ["jodie", "apan"])
def test_a_stream_may_slow_down(tmp_path, steady, model):
    flags = UNSET | {"epochs": 6, "dim": 48, "model": model}
    usual, slow = (
        train(tmp_path, data, **flags).summary["test"]["auc"] for data in (steady, slowing(steady))
    )
    assert slow > usual - 0.1 > 0.7


@pytest.mark.parametrize(
    ("flags", "epochs"),
    [
        ({"model": "pair"}, 8),
        ({"model": "pair", "warmup": 0.2}, 10),
        ({"model": "jodie"}, 24),
        ({"schedule": "constant"}, 50),
    ],
    ids=str,
)
def test_training_ends_when_the_rate_has_decayed(tmp_path, flags, epochs):
    assert len(train(tmp_path, noise(100), **UNSET, **flags, patience=0).summary["epochs"]) == epochs


@pytest.mark.parametrize(("residual", "distinct"), [(None, 40), ("none", 1)])
def test_gat_tells_nodes_apart_that_have_no_recent_neighbour(tmp_path, residual, distinct):
    run = train(tmp_path, noise(), model="gat", residual=residual, epochs=1)
    use("embed", run, "--at", 3000, "-o", tmp_path / "z.h5")
    assert len(np.unique(arrays(tmp_path / "z.h5", "/")["vector"].round(5), axis=0)) == distinct

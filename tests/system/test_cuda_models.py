"""Every model and task with --device cuda against the CPU: emulated if TGPIPE_CUDA_MODULE says so."""

import h5py
import numpy as np
import pytest

from harness import tgpipe
from runs import ROUNDING, SGD, assert_same, summary_of, train_words
from streams import noise, write

# More nodes than a step touches, so that every kind of row gets padded. On 3 ranks, two have no event in the
# last training step.
EVENTS = 120
BARE = noise(EVENTS, 60, edge_dim=0, node_dim=0) | {"train_end": 93, "val_end": 106}
STREAM = BARE | noise(EVENTS, 60) | {"events/label": np.resize(np.float32([0, 1, 2, np.nan, 0]), EVENTS)}
TIED = STREAM | {"events/time": np.repeat([0, 10, 20, 30, 40], [8, 60, 25, 13, 14])}
PACKED = STREAM | {
    "events/features": (100 * STREAM["events/features"]).astype("f2"),
    "nodes/features": np.resize(np.uint8([0, 7, 255]), (60, 2)),
}
COMMON = SGD | {"epochs": 1, "batch_size": 23, "save_scores": True}
DEEP = {"fanout": "3,2"}
CASES = {
    "jodie": (STREAM, {"model": "jodie", "norm": "rms"}),
    "apan": (STREAM, {"model": "apan", "fanout": 3, "mailbox": 3, "staleness": 1, "activation": "silu"}),
    # Its plans leave so much of their room unused that they are uploaded in pieces.
    "tgat": (STREAM, {"model": "tgat", "fanout": "3,500", "activation": "gelu"}),
    "dysat": (BARE, DEEP | {"model": "dysat", "snapshots": 2, "window": 20}),
    "graphsage": (BARE, DEEP | {"model": "graphsage", "aggregator": "mean,std,pool,lstm"}),
    "gcn": (STREAM, DEEP | {"model": "graphsage", "aggregator": "gcn", "directed": True}),
    "gat": (STREAM, DEEP | {"model": "gat", "heads": 2}),
    "ties": (TIED, {"fanout": 3, "batch_size": 10, "eval_batch_size": 4, "staleness": 1}),
    "tied mail": (TIED, {"model": "apan", "fanout": 3, "mailbox": 3, "batch_size": 10, "activation": "silu"}),
    "packed": (PACKED, {"fanout": 3, "drop_features": 1}),
    "plain": (STREAM, {"fanout": 3, "protocol": "plain"}),
    "pair": (STREAM, {"model": "pair"}),
    "edgebank": (STREAM, {"model": "edgebank", "optimizer": None, "lr": None, "dim": None}),
    "nodes": (STREAM, {"model": "jodie", "task": "node"}),
    "events": (STREAM, {"fanout": 3, "task": "event"}),
    "ranking": (STREAM, {"fanout": 3, "pair_history": True, "negatives": "all", "loss": "softmax"}),
}
ALSO_ON_THREE_RANKS = ["apan", "dysat", "events", "ranking", "ties"]


def outcome(data, folder, ranks=None, **flags):
    """All the weights, memory and scores that a run has. A candidate that doesn't count is stored as NaN."""
    tgpipe(*train_words(data, folder, **COMMON | flags), ranks=ranks)
    assert ("GPU" in summary_of(folder)["hardware"]) == (flags["device"] == "cuda")
    with h5py.File(folder / "last.h5") as last, h5py.File(folder / "scores.h5") as scores:
        groups = [last.get("model", {}), last.get("memory", {}), scores["test"]]
        return {name: np.nan_to_num(array[()], nan=-1e9) for group in groups for name, array in group.items()}


@pytest.mark.parametrize("case", CASES)
def test_a_gpu_equals_the_cpu(tmp_path, case):
    stream, flags = CASES[case]
    data = write(tmp_path / "data.h5", stream)
    wanted = outcome(data, tmp_path / "cpu", **flags, device="cpu")
    assert wanted
    for ranks in [None, 3] if case in ALSO_ON_THREE_RANKS else [None]:
        got = outcome(data, tmp_path / f"gpu-{ranks}", ranks, **flags, device="cuda", threads=None)
        assert_same(got, wanted, ROUNDING)

"""`tgpipe stream` with every model, task and kind of negatives: stopped, and resumed on other ranks."""

import numpy as np
import pytest

from runs import ROUNDING, assert_same
from streaming import GENTLE, STREAM, beginning, stream

LABELLED = STREAM | {"events/label": STREAM["events/src"] % 3}
MODELS = ["tgn", "jodie", "tgat", "dysat", "graphsage", "gat", "pair"]
CASES = [
    *({"model": model} for model in MODELS),
    {"model": "apan", "activation": "tanh"},  # under relu, one ulp in a feature grows past the tolerance
    {"model": "edgebank", "dim": None, "lr": None, "optimizer": None},
    *({"task": task} for task in ("node", "event")),
    *({"negatives": kind} for kind in ("stored", "historical", "inductive", "all")),
    {"directed": True, "partition": "fennel"},
    {"features_on_disk": True, "cache": "lru"},
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case.values())))
def test_two_jobs_on_other_ranks_equal_one(tmp_path, case):
    flags = GENTLE | {"replay": 0.7, "retain": 250, "tune_epochs": 2, "resume": True} | case
    whole = stream(tmp_path, LABELLED, **flags)
    stream(
        tmp_path,
        beginning(LABELLED, 240) | {name: STREAM[name] for name in ("num_nodes", "nodes/features")},
        tmp_path / "run",
        ranks=3,
        **flags,
    )
    run = stream(tmp_path, LABELLED, tmp_path / "run", ranks=2, **flags)
    assert len(run.scores) == 4
    assert all(np.nanstd(a) > 0 for scores in run.scores for name, a in scores.items() if name == "positive")
    assert_same(run.outcome(), whole.outcome(), ROUNDING)

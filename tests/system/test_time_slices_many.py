"""Time slices with every model, and where a rank can't copy all of the past."""

import numpy as np
import pytest

from runs import assert_same, train
from slicing import ROUNDING, SLICED, STREAM, TIED
from streams import noise

MODELS = [
    {"model": "tgn", "fanout": "3,2", "window": 40},
    {"model": "tgn", "pair_history": True, "directed": True},
    {"model": "jodie", "mitigate": 0.5, "task": "node"},
    {"model": "apan", "directed": True, "keep_ties": True},
    {"model": "tgat", "fanout": "3,2", "sampling": "uniform"},
    {"model": "dysat", "fanout": "3,2", "window": 20},
    {"model": "dysat", "fanout": "3,2", "window": 20, "sampling": "uniform"},
    {"model": "graphsage", "fanout": "3,2", "cache": "static"},
    {"model": "gat", "fanout": "3,2", "staleness": None},
    {"model": "pair"},
]


@pytest.mark.parametrize("flags", MODELS, ids=lambda flags: "-".join(map(str, flags.values())))
@pytest.mark.parametrize("data", [STREAM, TIED], ids=["short-ties", "long-ties"])
def test_every_model_gives_the_same_on_any_ranks(tmp_path, data, flags):
    alone = train(tmp_path, data, **SLICED | flags)
    for ranks in (3, 4, 6):
        assert_same(train(tmp_path, data, ranks=ranks, **SLICED | flags).outcome(), alone.outcome(), ROUNDING)


def test_ranks_share_the_slices_of_a_graph_with_more_nodes_than_events(tmp_path):
    sparse = noise(nodes=900)
    shared = train(tmp_path, sparse, ranks=4, **SLICED)
    assert "each on 4 ranks" in shared.stderr
    assert_same(shared.outcome(), train(tmp_path, sparse, **SLICED).outcome(), ROUNDING)


def test_packed_features_come_from_their_owners(tmp_path):
    packed = STREAM | {"events/features": np.abs(40 * STREAM["events/features"]).astype(np.uint8)}
    shared = train(tmp_path, packed, ranks=2, env={"TGPIPE_CHUNK_BYTES": "300"}, **SLICED)
    assert shared.summary["epochs"][0]["stage_bytes"]["fetch_features"]
    assert_same(shared.outcome(), train(tmp_path, packed, **SLICED).outcome(), ROUNDING)

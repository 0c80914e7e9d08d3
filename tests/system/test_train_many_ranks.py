"""Far more ranks than cores, most of them with next to nothing to do."""

from runs import ROUNDING, SGD, assert_same, train
from streams import noise


def test_32_ranks(tmp_path):
    stream = noise(400, 70)
    flags = SGD | {"staleness": 1, "mitigate": 0.5, "keep_ties": True, "epochs": 1}
    spread = train(tmp_path, stream, **flags, ranks=32)
    assert len(spread.summary["peak_rss_bytes"]) == 32
    assert_same(spread.outcome(), train(tmp_path, stream, **flags).outcome(), ROUNDING)

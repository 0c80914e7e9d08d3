"""`tgpipe stream --device cuda`, through the emulator."""

import pytest

from runs import ROUNDING, assert_same
from streaming import GENTLE, STREAM, beginning, stream

FLAGS = GENTLE | {"replay": 0.5, "retain": 120, "fanout": 2, "threads": None, "staleness": 1}


@pytest.mark.parametrize(
    ("ranks", "flags"), [(None, {"model": "apan", "mailbox": 2, "placement": "pinned"}), (2, {})]
)
def test_it_equals_the_cpu(tmp_path, ranks, flags):
    data = beginning(STREAM, 240) | {"train_end": 40, "val_end": 140}
    run = stream(tmp_path, data, ranks=ranks, env={"TGPIPE_EMULATOR_ORDER": "reverse"}, **FLAGS | flags)
    assert_same(run.outcome(), stream(tmp_path, data, **FLAGS | flags, device="cpu").outcome(), ROUNDING)

"""Fifty kills, hundreds of flipped bits, and a lost host."""

import random
import shutil

import pytest

from resuming import STREAM, assert_unbroken, resume
from runs import train
from streams import write
from test_train_kills import survive


@pytest.mark.parametrize(("kills", "ranks"), [(30, None), (20, 2)])
def test_fifty_kills(tmp_path, kills, ranks):
    in_checkpoints = survive(tmp_path, kills, seed=kills, ranks=ranks)
    print(f"{in_checkpoints} of {kills} kills left a checkpoint half written")
    assert in_checkpoints


def test_no_flipped_bit_changes_the_result(tmp_path):
    """A bit is either noticed, and the previous checkpoint taken, or lies where the file holds nothing."""
    data, flags = write(tmp_path / "a.h5", STREAM), {"staleness": 2, "epochs": 1}
    unbroken = train(tmp_path, data, **flags)
    whole = resume(data, tmp_path / "whole", max_steps=7, checkpoint_steps=4, **flags).folder
    rng, noticed = random.Random(0), 0
    for trial in range(300):
        folder = shutil.copytree(whole, tmp_path / str(trial))
        content = bytearray((folder / "last.h5").read_bytes())
        content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        (folder / "last.h5").write_bytes(content)
        run = resume(data, folder, **flags)
        assert_unbroken(run, unbroken)
        noticed += "last.h5 is damaged" in run.stderr
        shutil.rmtree(folder)
    print(f"{noticed} of 300 flipped bits were noticed")
    assert noticed


def test_a_lost_hosts_claim_lapses(tmp_path):
    data, folder = write(tmp_path / "a.h5", STREAM), tmp_path / "run"
    resume(data, folder, max_steps=1)
    (folder / ".lock").write_text("process 1 on elsewhere\n")
    assert_unbroken(resume(data, folder), train(tmp_path, data))

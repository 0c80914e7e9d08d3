"""Every weight and score against the PyTorch reference in ../reference.

TGPIPE_REFERENCE_PYTHON names an interpreter that has torch.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from harness import TIMEOUT, command_line, disturbed, environment
from runs import DEVICE

PYTHON = os.environ.get("TGPIPE_REFERENCE_PYTHON", sys.executable)
CASES = "tgn,stale,deep,jodie,apan,tgat,dysat,graphsage,gat,slices"
LIMIT = 600  # seconds, for all the cases of one call


def conform(cases, ranks, *flags, wrapper=()):
    """`cases` lists the beginnings of their names."""
    script = Path(__file__).parents[1] / "reference" / "conform.py"
    if subprocess.run([PYTHON, "-c", "import torch"], capture_output=True, timeout=TIMEOUT).returncode:
        pytest.skip(f"{PYTHON} has no torch; set TGPIPE_REFERENCE_PYTHON")
    trainer = shlex.join(command_line("train", ranks=ranks, wrapper=wrapper))
    command = [PYTHON, "-B", script, "--run", trainer, "--only", cases, "--", "--device", DEVICE, *flags]
    result = subprocess.run(command, capture_output=True, text=True, env=environment(ranks), timeout=LIMIT)
    if "built without METIS" in result.stdout:
        pytest.skip("built without METIS")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_model(ranks):
    conform(CASES, ranks)


@pytest.mark.parametrize("ranks", [4, 6])
def test_time_slices_on_as_many_ranks_and_on_more(ranks):
    conform("slices", ranks)


@pytest.mark.parametrize(
    ("ranks", "cache", "partition", "on_disk"),
    [
        (1, "lookahead", "fennel", True),
        (2, "none", "hash", False),
        (3, "lru", "roundrobin", False),
        (2, "lfu", "edgecount", False),
        (3, "fifo", "timestampsum", False),
        (2, "static", "timestampavg", False),
        (3, "lookahead", "fennel", False),
        (2, "lookahead", "fennel-edge", True),
        (3, "static", "metis", False),
    ],
)
def test_every_cache_and_partitioner_under_jitter(ranks, cache, partition, on_disk):
    flags = ["--cache", cache, "--partition", partition] + ["--features-on-disk"] * on_disk
    conform("tgn,stale", ranks, *flags, wrapper=disturbed(jitter=f"0.002,{ranks}"))

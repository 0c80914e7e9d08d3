"""Every weight and score against the PyTorch reference under TGPIPE_SHARED.

TGPIPE_REFERENCE_PYTHON names an interpreter that has torch.
"""

import os
import shlex
import subprocess
import sys

import pytest

from harness import TIMEOUT, command_line, environment, shared
from runs import DEVICE

PYTHON = os.environ.get("TGPIPE_REFERENCE_PYTHON", sys.executable)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_conformance(ranks):
    script = shared("reference/conform.py")
    if subprocess.run([PYTHON, "-c", "import torch"], capture_output=True, timeout=TIMEOUT).returncode:
        pytest.skip(f"{PYTHON} has no torch; set TGPIPE_REFERENCE_PYTHON")
    trainer = shlex.join(command_line("train", ranks=ranks))
    command = [PYTHON, "-B", script, "--run", trainer, "--only", "tgn,stale,deep", "--", "--device", DEVICE]
    result = subprocess.run(command, capture_output=True, text=True, env=environment(ranks), timeout=TIMEOUT)
    assert result.returncode == 0, result.stdout + result.stderr

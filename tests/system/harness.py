"""Runs the program as a user would. CTest sets TGPIPE and TGPIPE_MPIEXEC."""

import os
import subprocess
from pathlib import Path

import pytest

PROGRAM = os.environ.get("TGPIPE", str(Path(__file__).resolve().parents[2] / "build" / "tgpipe"))
MPIEXEC = os.environ.get("TGPIPE_MPIEXEC", "mpirun")
TIMEOUT = 240


def command_line(*words, ranks=None):
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks else []
    return [*launcher, PROGRAM, *map(str, words)]


def tgpipe(*words, ranks=None, status=0, env=None, **options):
    """Runs alone, or under mpirun with `ranks`, with closed input, and checks the exit status."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    if ranks:
        env = {"LSAN_OPTIONS": "detect_leaks=0"} | (env or {})  # Open MPI itself leaks
    result = subprocess.run(
        command_line(*words, ranks=ranks),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT,
        env=os.environ | (env or {}),
        check=False,
        **options,
    )
    assert result.returncode == status, result.stderr
    return result


def refusal(*words, status=2, **options):
    """Runs a command that must fail with exactly one message, and returns that message."""
    stderr = tgpipe(*words, status=status, **options).stderr
    assert stderr.count("tgpipe: error:") == 1, stderr
    return stderr[stderr.index("tgpipe: error:") :]


def shared(relative):
    """A path under the folder that TGPIPE_SHARED names; skips the test without it."""
    if not os.environ.get("TGPIPE_SHARED"):
        pytest.skip("TGPIPE_SHARED is not set")
    return Path(os.environ["TGPIPE_SHARED"]) / relative

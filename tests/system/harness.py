"""Runs the program as a user would. CTest sets TGPIPE, TGPIPE_MPIEXEC and TGPIPE_DELAY_LAYER."""

import contextlib
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

PROGRAM = os.environ.get("TGPIPE", str(Path(__file__).resolve().parents[2] / "build" / "tgpipe"))
MPIEXEC = os.environ.get("TGPIPE_MPIEXEC", "mpirun")
DELAY_LAYER = Path(
    os.environ.get("TGPIPE_DELAY_LAYER", Path(PROGRAM).parent / "tests" / "libtgpipe_delay.so")
)
UNSPELLED_OPTION = re.compile(r"(?<!%)\{[a-z][a-z-]*\}")
TIMEOUT = 240

# Open MPI itself leaks, and waits a second before it ends the other ranks of a failed job.
MPI_ENVIRONMENT = {"LSAN_OPTIONS": "detect_leaks=0", "OMPI_MCA_odls_base_sigkill_timeout": "0"}
# Tests run side by side, and one mpirun may remove the folder that another is about to use.
SESSIONS = tempfile.TemporaryDirectory(prefix="tgpipe-", ignore_cleanup_errors=True)
MPI_ENVIRONMENT |= dict.fromkeys(["OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base"], SESSIONS.name)


def command_line(*words, ranks=None, wrapper=()):
    """`wrapper` is a command that each rank is started through."""
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks else []
    return [*launcher, *map(str, wrapper), PROGRAM, *map(str, words)]


def disturbed(**settings):
    """A wrapper that preloads tests/delay/delay.c into the ranks: `jitter` sets TGPIPE_JITTER, and so on."""
    assert DELAY_LAYER.exists()  # the loader would only warn
    return ["env", f"LD_PRELOAD={DELAY_LAYER}", *(f"TGPIPE_{n.upper()}={v}" for n, v in settings.items())]


def environment(ranks, changes=None):
    """A change to None unsets the variable."""
    merged = os.environ | (MPI_ENVIRONMENT if ranks else {}) | (changes or {})
    return {name: value for name, value in merged.items() if value is not None}


@contextlib.contextmanager
def started(*words, ranks=None, wrapper=(), env=None, **options):
    """Gives the running process, and ends it afterwards: with SIGTERM, which mpirun passes on."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    command = command_line(*words, ranks=ranks, wrapper=wrapper)
    with subprocess.Popen(command, env=environment(ranks, env), errors="replace", **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(TIMEOUT)
            finally:
                process.kill()


def wait_until(condition, process):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert process.poll() is None, "the program ended first"
        assert time.monotonic() < deadline
        time.sleep(0.01)


def tgpipe(*words, status=0, **options):
    """Runs alone, or under mpirun with `ranks`, with closed input, and checks the exit status."""
    given = options.pop("input", None)
    if given is not None:
        options["stdin"] = subprocess.PIPE
    with started(*words, **options) as process:
        stdout, stderr = process.communicate(given, timeout=TIMEOUT)
    result = subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
    assert result.returncode == status, result.stderr
    assert not UNSPELLED_OPTION.search(str(result.stderr)), result.stderr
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

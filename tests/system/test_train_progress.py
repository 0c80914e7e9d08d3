"""A bar on a terminal, and plain lines in a log."""

import contextlib
import os
import pty
import re
import select

import numpy as np
import pytest

from harness import TIMEOUT, started, wait_until
from runs import train, train_words
from streams import noise, write
from using import RUNNING

FIGURES = r" +\d+%  [\d,]+ events/s  .+? left"
BAR = r"\repoch 1 \[[# ]{20}\]" + FIGURES


def on_a_terminal(tmp_path, ranks=None, **flags):
    words = train_words(write(tmp_path / "a.h5", noise()), tmp_path / "run", **flags)
    screen, terminal = pty.openpty()
    shown = b""
    with started(*words, ranks=ranks, stdout=terminal, stderr=terminal) as job:
        os.close(terminal)
        with contextlib.suppress(OSError):  # how Linux says that the other side is closed
            while select.select([screen], [], [], TIMEOUT)[0] and (more := os.read(screen, 4096)):
                shown += more
        assert job.wait(TIMEOUT) == 0
    os.close(screen)
    return shown.decode()


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_terminal_gets_a_bar(tmp_path, ranks):
    shown = on_a_terminal(tmp_path, ranks)
    assert re.search(BAR, shown), shown
    assert shown.count("\rtest [") >= 1
    assert "\r\033[K" in shown[shown.rindex("events/s") :]


@pytest.mark.parametrize("style", ["none", "lines"])
def test_a_terminal_can_do_without(tmp_path, style):
    shown = on_a_terminal(tmp_path, progress=style)
    assert "best epoch" in shown
    assert "\033" not in shown


def test_a_pipe_can_have_a_bar(tmp_path):
    assert re.search(BAR.removeprefix(r"\r"), train(tmp_path, noise(), progress="bar").stderr)


def test_a_log_gets_plain_lines(tmp_path):
    """The epoch is far too long to end before its first line is due."""
    words = train_words(write(tmp_path / "a.h5", noise(500_000)), tmp_path / "run", batch_size=2, dim=200)
    log = tmp_path / "log"
    with log.open("w") as file, started(*words, ranks=2, stdout=file, stderr=file) as job:
        wait_until(lambda: b" left\n" in log.read_bytes(), job)
        text = log.read_bytes().decode()
    assert re.search(f"^epoch 1{FIGURES}$", text, re.MULTILINE)
    assert text.replace("\n", "").isprintable()


def first_line(tmp_path, *words, **launch):
    """Of progress, from work that is far too long to end before one is due."""
    log = tmp_path / "log"
    with log.open("w") as file, started(*words, stderr=file, **launch) as job:
        wait_until(lambda: b"/s" in log.read_bytes(), job)
        return next(line for line in log.read_text().splitlines() if "/s" in line)


def test_so_does_a_long_prediction(tmp_path):
    """All of its work lies within one batch."""
    nodes = np.arange(100_000)
    stream = {"events/src": nodes, "events/dst": nodes[::-1], "events/time": nodes}
    run = train(tmp_path, stream, model="jodie", batch_size=5000, epochs=1)
    line = first_line(tmp_path, "predict", run.folder, "--top", 1, "-o", tmp_path / "top.csv", *RUNNING)
    assert re.search(r"\d+%  [\d,]+ \w+/s  .+ left", line)

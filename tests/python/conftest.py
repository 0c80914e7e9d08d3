"""Tests of the installed package. `tests/python/run.sh` builds and installs it."""

import pytest

import tgpipe
from sample import COLUMNS, QUICK, purchases


@pytest.fixture(scope="session")
def frame():
    return purchases()


@pytest.fixture(scope="session")
def data(frame):
    return tgpipe.Dataset(frame, **COLUMNS, progress=False)


@pytest.fixture(scope="session")
def run(data):
    return tgpipe.train(data, **QUICK)

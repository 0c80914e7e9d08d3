"""Fixtures that several test files use."""

import pytest

from importing import Importer


@pytest.fixture
def imported(tmp_path):
    return Importer(tmp_path)

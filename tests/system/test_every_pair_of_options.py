"""Any two flags work together, or are refused at the start with the reason."""

import shutil

from option_pairs import PAIRS, STREAM, fault_with
from streams import write


def test_every_pair(tmp_path):
    data, faults = write(tmp_path / "a.h5", STREAM), []
    for flags in PAIRS:
        faults.append(fault_with(data, tmp_path / "run", flags))
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
    assert [fault for fault in faults if fault] == []

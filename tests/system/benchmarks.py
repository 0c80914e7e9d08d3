"""Runs bench/speed.py on the program under test, and reads its tables."""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from harness import PROGRAM, TIMEOUT, environment

SCRIPT = Path(__file__).resolve().parents[2] / "bench" / "speed.py"


def speed(*words, status=0):
    command = [sys.executable, "-B", SCRIPT, "--rounds", "1", *map(str, words)]
    variables = environment(
        True, {"TGPIPE_BUILD": str(Path(PROGRAM).parent), "TGPIPE_REFERENCE_PYTHON": "false"}
    )
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=TIMEOUT)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def tables_of(text):
    """For each section, the rows of its tables by their headers."""
    tables, section = defaultdict(list), None
    for block in text.strip().split("\n\n"):
        if block.startswith("## "):
            section = block[3:].lower()
        elif block.startswith("|"):
            header, _, *rows = (
                [cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines()
            )
            tables[section] += [dict(zip(header, row, strict=True)) for row in rows]
    return dict(tables)


def number(cell):
    return float(cell.replace(",", ""))

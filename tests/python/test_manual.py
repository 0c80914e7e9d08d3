import re
import subprocess
import sys
from pathlib import Path

from sample import TIMEOUT

TUTORIAL = Path(__file__).resolve().parents[2] / "docs/tutorials/python.md"


def test_the_tutorial_runs(tmp_path):
    program = "".join(re.findall(r"```python\n(.*?)```", TUTORIAL.read_text(), re.DOTALL))
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, timeout=TIMEOUT
    )
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[0]) > 0.9 and "item 22" in done.stdout
